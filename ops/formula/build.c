// Building formulas by calls.
#include <stdlib.h>

#include "ops/formula/formula.h"

static const kry_expression refused = {0};

static kry_expression handle_of(kry_formula formula, int expression) {
  return (kry_expression){formula->serial, expression + 1};
}

static bool is_sound(kry_formula formula, kry_expression expression) {
  return formula && expression.formula == formula->serial && expression.number >= 1 &&
         expression.number <= formula->expression_count;
}

static kry_expression refuse(const char *cause) {
  kry_error(KRY_ERR_ARGUMENT, "%s", cause);
  return refused;
}

static kry_expression add(kry_formula formula, Expression expression) {
  if (!formula) return refuse("the formula is NULL");
  if (formula->expression_count == MAX_EXPRESSIONS) return refuse("a formula has at most 1024 expressions");
  if (!reserve(&formula->expressions, &formula->expression_capacity, formula->expression_count + 1,
               sizeof expression)) {
    formula->lacked_memory = true;
    return refuse("out of host memory");
  }
  formula->expressions[formula->expression_count] = expression;
  return handle_of(formula, formula->expression_count++);
}

kry_status kry_formula_create(const char *text, kry_formula *formula) {
  if (!text || !formula) return missing(__func__, text ? "formula" : "text");
  static atomic_uint last_serial;
  kry_formula made = calloc(1, sizeof *made);
  if (made) made->serial = ++last_serial;
  kry_status status = made ? formula_parse(text, made) : out_of_memory();
  if (made && made->lacked_memory) status = out_of_memory();
  if (status == KRY_OK)
    *formula = made;
  else
    kry_formula_destroy(made);
  return status;
}

void kry_formula_destroy(kry_formula formula) {
  if (formula) free(formula->expressions);
  free(formula);
}

size_t name_length(const char *text) {
  static const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return *text >= '0' && *text <= '9' ? 0 : strspn(text, characters);
}

// Adds the name if it is new. NULL, with a message, if it cannot be used.
static Name *find_name(kry_formula formula, const char *text) {
  if (!formula || !text) {
    refuse(formula ? "a name is NULL" : "the formula is NULL");
    return NULL;
  }
  size_t length = name_length(text);
  Name *name = formula->names, *end = name + formula->name_count;
  while (name < end && strcmp(name->text, text) != 0) name++;
  if (length == 0 || text[length] || length >= NAME_SIZE) {
    kry_error(KRY_ERR_ARGUMENT, "'%.40s' is not a name of at most %d letters, digits and _", text, NAME_SIZE - 1);
  } else if (name < end && name->is_reduced) {
    kry_error(KRY_ERR_ARGUMENT, "%s is used after it has been reduced into", text);
  } else if (name < end) {
    return name;
  } else if (formula->name_count == MAX_NAMES) {
    kry_error(KRY_ERR_ARGUMENT, "a formula has at most %d names", MAX_NAMES);
  } else {
    formula->name_count++;
    *name = (Name){.before = NO_EXPRESSION, .after = NO_EXPRESSION};
    memcpy(name->text, text, length + 1);
    return name;
  }
  return NULL;
}

kry_expression kry_formula_name(kry_formula formula, const char *name) {
  Name *found = find_name(formula, name);
  if (!found) return refused;
  if (found->after != NO_EXPRESSION) return handle_of(formula, found->after);
  if (found->before == NO_EXPRESSION)
    found->before = add(formula, (Expression){IS_NAME, .name = (int)(found - formula->names)}).number - 1;
  return handle_of(formula, found->before);
}

kry_expression kry_formula_constant(kry_formula formula, double real, double imaginary) {
  return add(formula, (Expression){IS_CONSTANT, .constant = value_complex(real, imaginary)});
}

static kry_expression add_term(kry_formula formula, TermKind term, const kry_expression inputs[3]) {
  Expression expression = {IS_TERM, term};
  for (int k = 0; k < term_inputs(term) && k < LENGTH(expression.inputs); k++) {
    if (inputs[k].number == refused.number) return refused;
    if (!is_sound(formula, inputs[k])) return refuse("an expression belongs to another formula");
    expression.inputs[k] = inputs[k].number - 1;
  }
  return add(formula, expression);
}

// NULL if it is none.
static const Value *constant_in(kry_formula formula, kry_expression handle) {
  const Expression *expression = is_sound(formula, handle) ? &formula->expressions[handle.number - 1] : NULL;
  return expression && expression->kind == IS_CONSTANT ? &expression->constant : NULL;
}

kry_expression kry_formula_unary(kry_formula formula, kry_operator op, kry_expression a) {
  static const TermKind terms[] = {TERM_NEG, TERM_CONJ, TERM_ABS, TERM_REAL_PART, TERM_IMAG_PART, TERM_SQRT,
                                   TERM_EXP, TERM_LOG,  TERM_SIN, TERM_COS,       TERM_TANH,      TERM_NOT};
  static_assert(LENGTH(terms) == KRY_OP_NOT + 1, "one term for each unary kry_operator");
  if ((unsigned)op >= LENGTH(terms)) return refuse("kry_formula_unary: op is not an operator of one input");
  // An imaginary part of -0 would put -4 under the branch cut of sqrt and log.
  const Value *negated = op == KRY_OP_NEG ? constant_in(formula, a) : NULL;
  if (negated && negated->im == 0) return kry_formula_constant(formula, -negated->re, 0);
  return add_term(formula, terms[op], (kry_expression[3]){a, a, a});
}

kry_expression kry_formula_binary(kry_formula formula, kry_operator op, kry_expression a, kry_expression b) {
  static const TermKind terms[] = {TERM_ADD, TERM_SUB,  TERM_MUL,        TERM_DIV,   TERM_POW, TERM_MIN,
                                   TERM_MAX, TERM_LESS, TERM_LESS_EQUAL, TERM_EQUAL, TERM_AND, TERM_OR};
  static_assert(LENGTH(terms) == KRY_OP_OR - KRY_OP_ADD + 1, "one term for each binary kry_operator");
  if ((unsigned)op - KRY_OP_ADD >= LENGTH(terms))
    return refuse("kry_formula_binary: op is not an operator of two inputs");
  // A square is exact as a product, and far quicker.
  const Value *exponent = op == KRY_OP_POW ? constant_in(formula, b) : NULL;
  if (exponent && exponent->re == 2 && exponent->im == 0)
    return add_term(formula, TERM_MUL, (kry_expression[3]){a, a, a});
  return add_term(formula, terms[op - KRY_OP_ADD], (kry_expression[3]){a, b, b});
}

kry_expression kry_formula_select(kry_formula formula, kry_expression condition, kry_expression a, kry_expression b) {
  return add_term(formula, TERM_SELECT, (kry_expression[3]){condition, a, b});
}

[[nodiscard]] static kry_status check_value(const char *call, kry_formula formula, kry_expression value) {
  if (!formula) return missing(call, "formula");
  if (is_sound(formula, value)) return KRY_OK;
  if (formula->lacked_memory) return out_of_memory();
  if (value.number != refused.number) return kry_error(KRY_ERR_ARGUMENT, "%s: value belongs to another formula", call);
  return kry_error(KRY_ERR_ARGUMENT, "%s: value comes from a call that was refused: %s", call, kry_error_message());
}

kry_status kry_formula_assign(kry_formula formula, kry_expression value, const char *name) {
  KRY_TRY(check_value(__func__, formula, value));
  Name *target = find_name(formula, name);
  if (!target) return KRY_ERR_ARGUMENT;
  target->after = value.number - 1;
  return KRY_OK;
}

kry_status kry_formula_reduce(kry_formula formula, kry_reduction reduction, kry_expression value, const char *name) {
  KRY_TRY(check_value(__func__, formula, value));
  if ((unsigned)reduction > KRY_REDUCE_MAX) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown reduction", __func__);
  Name *target = find_name(formula, name);
  if (!target) return KRY_ERR_ARGUMENT;
  if (target->after != NO_EXPRESSION)
    return kry_error(KRY_ERR_ARGUMENT, "%s is assigned to as a vector, and reduced into as a scalar", name);
  target->after = value.number - 1;
  target->is_reduced = true;
  target->reduction = reduction;
  return KRY_OK;
}
