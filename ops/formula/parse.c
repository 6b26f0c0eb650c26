// Reads a formula's text, by recursive descent, into the calls that build it. After the first fault nothing more is
// read, so no step needs checking.
#include <stdio.h>

#include "ops/formula/formula.h"

enum { MAX_NESTING = 100, MAX_LETS = 64 };

typedef struct {
  char name[NAME_SIZE];
  kry_expression value;
} Let;

typedef struct {
  kry_formula formula;
  const char *text, *at;
  kry_status status;
  int nesting, let_count;
  int open_brackets; // each '(' or '?' that awaits its ')' or ':'
  Let lets[MAX_LETS];
} Parser;

typedef struct {
  const char *text;
  kry_operator op;
  int precedence;
  bool swaps, negates;
} Spelling;

// Longer ones first.
static const Spelling infixes[] = {{"||", KRY_OP_OR, 1},         {"&&", KRY_OP_AND, 2},
                                   {"==", KRY_OP_EQUAL, 3},      {"!=", KRY_OP_EQUAL, 3, .negates = true},
                                   {"<=", KRY_OP_LESS_EQUAL, 4}, {">=", KRY_OP_LESS_EQUAL, 4, .swaps = true},
                                   {"<", KRY_OP_LESS, 4},        {">", KRY_OP_LESS, 4, .swaps = true},
                                   {"+", KRY_OP_ADD, 5},         {"-", KRY_OP_SUB, 5},
                                   {"*", KRY_OP_MUL, 6},         {"/", KRY_OP_DIV, 6}};

static const Spelling functions[] = {{"conj", KRY_OP_CONJ},      {"abs", KRY_OP_ABS},   {"real", KRY_OP_REAL_PART},
                                     {"imag", KRY_OP_IMAG_PART}, {"sqrt", KRY_OP_SQRT}, {"exp", KRY_OP_EXP},
                                     {"log", KRY_OP_LOG},        {"sin", KRY_OP_SIN},   {"cos", KRY_OP_COS},
                                     {"tanh", KRY_OP_TANH},      {"pow", KRY_OP_POW},   {"min", KRY_OP_MIN},
                                     {"max", KRY_OP_MAX}};

// In the order of kry_reduction.
static const char *const reductions[] = {"sum", "norm", "min", "max"};

static kry_expression fail(Parser *parser, const char *cause) {
  if (parser->status != KRY_OK) return (kry_expression){0};
  int line = 1;
  const char *line_start = parser->text;
  for (const char *at = parser->text; at < parser->at; at++) {
    line += *at == '\n';
    if (*at == '\n') line_start = at + 1;
  }
  parser->status = kry_error(KRY_ERR_ARGUMENT, "kry_formula_create: line %d, column %d: %s", line,
                             (int)(parser->at - line_start) + 1, cause);
  return (kry_expression){0};
}

static kry_expression checked(Parser *parser, kry_expression expression) {
  return expression.number != 0 && parser->status == KRY_OK ? expression : fail(parser, kry_error_message());
}

static const char *next(Parser *parser) {
  parser->at += strspn(parser->at, " \t\r\n");
  return parser->status == KRY_OK ? parser->at : "";
}

static bool accept(Parser *parser, const char *token) {
  if (strncmp(next(parser), token, strlen(token)) != 0) return false;
  parser->at += strlen(token);
  return true;
}

// Asked where the statement could be complete.
static bool line_ends_statement(const Parser *parser) {
  return parser->open_brackets == 0 && parser->at[strspn(parser->at, " \t\r")] == '\n';
}

static bool accept_sequel(Parser *parser, const char *token) {
  return !line_ends_statement(parser) && accept(parser, token);
}

static void expect(Parser *parser, const char *token) {
  char cause[32];
  snprintf(cause, sizeof cause, "expected '%s'", token);
  if (!accept(parser, token)) fail(parser, cause);
}

static bool accept_name(Parser *parser, char name[NAME_SIZE]) {
  size_t length = name_length(next(parser));
  if (length >= NAME_SIZE) fail(parser, "a name has at most 31 characters");
  if (length == 0 || length >= NAME_SIZE) return false;
  snprintf(name, NAME_SIZE, "%.*s", (int)length, parser->at);
  parser->at += length;
  return true;
}

static Let *find_let(Parser *parser, const char *name) {
  for (Let *let = parser->lets; let < parser->lets + parser->let_count; let++)
    if (strcmp(let->name, name) == 0) return let;
  return NULL;
}

static int find_reduction(const char *name) {
  int reduction = LENGTH(reductions) - 1;
  while (reduction >= 0 && strcmp(name, reductions[reduction]) != 0) reduction--;
  return reduction;
}

static kry_expression parse_expression(Parser *parser);

static kry_expression parse_bracketed(Parser *parser) {
  parser->open_brackets++;
  kry_expression value = parse_expression(parser);
  parser->open_brackets--;
  return value;
}

// After the opening parenthesis.
static kry_expression parse_call(Parser *parser, const char *name, const char *start) {
  static const char lone_reduction[] = "a reduction must be all of a statement's right side";
  const Spelling *function = functions;
  while (function < functions + LENGTH(functions) && strcmp(function->text, name) != 0) function++;
  if (function == functions + LENGTH(functions)) {
    parser->at = start;
    return fail(parser, find_reduction(name) >= 0 ? lone_reduction : "unknown function");
  }
  kry_expression a = parse_bracketed(parser);
  if (function->op < KRY_OP_ADD) {
    expect(parser, ")");
    return kry_formula_unary(parser->formula, function->op, a);
  }
  if (*next(parser) == ')' && find_reduction(name) >= 0) return fail(parser, lone_reduction);
  expect(parser, ",");
  kry_expression b = parse_bracketed(parser);
  expect(parser, ")");
  return kry_formula_binary(parser->formula, function->op, a, b);
}

static kry_expression parse_number(Parser *parser) {
  char *end;
  double number = parse_real(parser->at, &end);
  if (end == parser->at || !isfinite(number)) return fail(parser, "expected a finite number");
  bool is_imaginary = *end == 'i';
  parser->at = end + is_imaginary;
  if (name_length(parser->at) > 0) return fail(parser, "expected an operator after the number");
  return kry_formula_constant(parser->formula, is_imaginary ? 0 : number, is_imaginary ? number : 0);
}

static kry_expression parse_operand(Parser *parser) {
  const char *start = next(parser);
  if ((*start >= '0' && *start <= '9') || *start == '.') return parse_number(parser);
  if (accept(parser, "(")) {
    kry_expression inner = parse_bracketed(parser);
    expect(parser, ")");
    return inner;
  }
  char name[NAME_SIZE];
  if (!accept_name(parser, name)) return fail(parser, "expected a name, a number or '('");
  if (accept_sequel(parser, "(")) return parse_call(parser, name, start);
  const Let *let = find_let(parser, name);
  return let ? let->value : kry_formula_name(parser->formula, name);
}

static bool go_deeper(Parser *parser) {
  if (++parser->nesting > MAX_NESTING) fail(parser, "the expression is nested too deeply");
  return parser->status == KRY_OK;
}

// -x^2 is -(x^2), and x^y^z is x^(y^z).
static kry_expression parse_factor(Parser *parser) {
  kry_expression value = {0};
  if (!go_deeper(parser)) return value;
  if (accept(parser, "-")) {
    value = kry_formula_unary(parser->formula, KRY_OP_NEG, parse_factor(parser));
  } else if (accept(parser, "!")) {
    value = kry_formula_unary(parser->formula, KRY_OP_NOT, parse_factor(parser));
  } else if (accept(parser, "+")) {
    value = parse_factor(parser);
  } else {
    value = checked(parser, parse_operand(parser));
    if (accept_sequel(parser, "^"))
      value = kry_formula_binary(parser->formula, KRY_OP_POW, value, parse_factor(parser));
  }
  parser->nesting--;
  return checked(parser, value);
}

static const Spelling *accept_infix(Parser *parser, int least_precedence) {
  for (const Spelling *infix = infixes; infix < infixes + LENGTH(infixes); infix++)
    if (infix->precedence >= least_precedence && accept_sequel(parser, infix->text)) return infix;
  return NULL;
}

static kry_expression parse_infixes(Parser *parser, int least_precedence) {
  kry_expression left = parse_factor(parser);
  for (const Spelling *infix; (infix = accept_infix(parser, least_precedence));) {
    kry_expression right = parse_infixes(parser, infix->precedence + 1);
    left = kry_formula_binary(parser->formula, infix->op, infix->swaps ? right : left, infix->swaps ? left : right);
    left = checked(parser, infix->negates ? kry_formula_unary(parser->formula, KRY_OP_NOT, left) : left);
  }
  return left;
}

static kry_expression parse_expression(Parser *parser) {
  kry_expression value = parse_infixes(parser, 1);
  if (!accept_sequel(parser, "?") || !go_deeper(parser)) return value;
  kry_expression chosen = parse_bracketed(parser);
  expect(parser, ":");
  value = kry_formula_select(parser->formula, value, chosen, parse_expression(parser));
  parser->nesting--;
  return checked(parser, value);
}

static bool operator_follows(Parser *parser) {
  return !line_ends_statement(parser) && *next(parser) && strchr("+-*/^<>=!&|?", *parser->at);
}

// False, having read nothing, if the right side is no reduction: min and max of two are not.
static bool parse_reduction(Parser *parser, const char *target) {
  const char *start = parser->at;
  char name[NAME_SIZE];
  int reduction = accept_name(parser, name) ? find_reduction(name) : -1;
  if (reduction >= 0 && accept_sequel(parser, "(")) {
    kry_expression value = parse_bracketed(parser);
    if (accept(parser, ")") && !operator_follows(parser)) {
      if (kry_formula_reduce(parser->formula, reduction, value, target) != KRY_OK) fail(parser, kry_error_message());
      return true;
    }
  }
  parser->at = start;
  return false;
}

static void parse_statement(Parser *parser) {
  char name[NAME_SIZE] = "";
  if (!accept_name(parser, name)) fail(parser, "expected a name to assign to");
  bool declares = strcmp(name, "let") == 0;
  if (declares && !accept_name(parser, name)) fail(parser, "expected a name after let");
  expect(parser, "=");
  Let *let = find_let(parser, name);
  if (!declares && !let && parse_reduction(parser, name)) return;

  kry_expression value = parse_expression(parser);
  if (declares && !let && parser->let_count == MAX_LETS) fail(parser, "a formula has at most 64 lets");
  if (parser->status != KRY_OK) return;
  if (declares && !let) let = &parser->lets[parser->let_count++];
  if (let) {
    memcpy(let->name, name, sizeof name);
    let->value = value;
  } else if (kry_formula_assign(parser->formula, value, name) != KRY_OK) {
    fail(parser, kry_error_message());
  }
}

kry_status formula_parse(const char *text, kry_formula formula) {
  Parser parser = {formula, text, text};
  while (*next(&parser)) {
    if (accept(&parser, ";")) continue;
    parse_statement(&parser);
    if (!line_ends_statement(&parser) && *next(&parser) && !accept(&parser, ";"))
      fail(&parser, "expected an operator, ';' or a new line");
  }
  return parser.status;
}
