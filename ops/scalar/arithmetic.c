// Entry-wise arithmetic on scalars.
#include "ops/call/call.h"

// What kind of value an operation gives, for inputs of a kind.
typedef enum {
  GIVES_SAME,
  GIVES_NUMBER, // at least an integer
  GIVES_AT_MOST_REAL,
  GIVES_TRUTH,
  GIVES_CHOICE, // the same as the inputs after the first
  // These take no complex inputs.
  GIVES_ROOT,
  GIVES_EXTREME,
  GIVES_ORDER,
} Gives;

static Domain result_domain(Gives gives, Domain inputs) {
  if (gives == GIVES_TRUTH || gives == GIVES_ORDER) return DOMAIN_BOOL;
  if (gives == GIVES_ROOT || (gives == GIVES_AT_MOST_REAL && inputs == DOMAIN_COMPLEX)) return DOMAIN_REAL;
  return gives == GIVES_NUMBER && inputs == DOMAIN_BOOL ? DOMAIN_INT : inputs;
}

static bool may_match(int a, int b) {
  return a < 0 || b < 0 || a == b;
}

static void check(Call *call, Gives gives) {
  static const char *const kinds[] = {"a boolean", "an integer", "a real", "a complex"};
  static_assert(LENGTH(kinds) == DOMAIN_COMPLEX + 1);
  const Argument *out = &call->arguments[call->count - 1];
  for (int k = 0; k < call->count - 1; k++) {
    const Argument *input = &call->arguments[k];
    if (type_domain(input->type) > call->domain && !(gives == GIVES_CHOICE && k == 0))
      call->domain = type_domain(input->type);
    bool may_be_single = may_match(argument_rows(input), 1) && may_match(argument_columns(input), 1);
    if (!may_be_single && !(may_match(argument_rows(input), argument_rows(out)) &&
                            may_match(argument_columns(input), argument_columns(out))))
      call_refuse(call, "%s is neither 1 x 1 nor of the shape of out", call->names[k]);
  }
  if (gives >= GIVES_ROOT && call->domain == DOMAIN_COMPLEX) call_refuse(call, "an input is complex");
  Domain result = result_domain(gives, call->domain);
  if (type_domain(out->type) < result)
    call_refuse(call, "out is %s, and cannot hold %s result", kry_type_name(out->type), kinds[result]);
  if (result != DOMAIN_BOOL && call->domain < DOMAIN_REAL && is_floating(out->type)) call->domain = DOMAIN_REAL;
}

[[nodiscard]] static kry_status apply(kry_context ctx, const Operation *operation, Gives gives, int count,
                                      const kry_scalar *inputs, kry_scalar out) {
  static const char *const names[] = {"condition", "a", "b"};
  Call call;
  call_begin(&call, ctx, operation);
  for (int k = 0; k < count; k++) call_scalar(&call, names[gives == GIVES_CHOICE ? k : k + 1], inputs[k], KRY_READ);
  if (call_scalar(&call, "out", out, KRY_WRITE)) check(&call, gives);
  return call_submit(&call);
}

kry_status kry_scalar_copy(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_COPY}}}};
  return apply(ctx, &op, GIVES_SAME, 1, &a, out);
}

kry_status kry_scalar_neg(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_NEG}}}};
  return apply(ctx, &op, GIVES_NUMBER, 1, &a, out);
}

kry_status kry_scalar_conj(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_CONJ}}}};
  return apply(ctx, &op, GIVES_SAME, 1, &a, out);
}

kry_status kry_scalar_abs(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_ABS}}}};
  return apply(ctx, &op, GIVES_AT_MOST_REAL, 1, &a, out);
}

kry_status kry_scalar_real_part(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_REAL_PART}}}};
  return apply(ctx, &op, GIVES_AT_MOST_REAL, 1, &a, out);
}

kry_status kry_scalar_sqrt(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_SQRT}}}};
  return apply(ctx, &op, GIVES_ROOT, 1, &a, out);
}

kry_status kry_scalar_add(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_ADD, 0, 1}}}};
  return apply(ctx, &op, GIVES_NUMBER, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_sub(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_SUB, 0, 1}}}};
  return apply(ctx, &op, GIVES_NUMBER, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_mul(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_MUL, 0, 1}}}};
  return apply(ctx, &op, GIVES_NUMBER, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_div(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_DIV, 0, 1}}}};
  return apply(ctx, &op, GIVES_NUMBER, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_min(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_MIN, 0, 1}}}};
  return apply(ctx, &op, GIVES_EXTREME, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_max(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_MAX, 0, 1}}}};
  return apply(ctx, &op, GIVES_EXTREME, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_less(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_LESS, 0, 1}}}};
  return apply(ctx, &op, GIVES_ORDER, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_less_equal(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_LESS_EQUAL, 0, 1}}}};
  return apply(ctx, &op, GIVES_ORDER, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_equal(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_EQUAL, 0, 1}}}};
  return apply(ctx, &op, GIVES_TRUTH, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_is_finite(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_IS_FINITE}}}};
  return apply(ctx, &op, GIVES_TRUTH, 1, &a, out);
}

kry_status kry_scalar_and(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_AND, 0, 1}}}};
  return apply(ctx, &op, GIVES_TRUTH, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_or(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_OR, 0, 1}}}};
  return apply(ctx, &op, GIVES_TRUTH, 2, (kry_scalar[]){a, b}, out);
}

kry_status kry_scalar_not(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_NOT}}}};
  return apply(ctx, &op, GIVES_TRUTH, 1, &a, out);
}

kry_status kry_scalar_select(kry_context ctx, kry_scalar condition, kry_scalar a, kry_scalar b, kry_scalar out) {
  static const Operation op = {.name = __func__, .kind = NODE_SCALAR, .formula = {1, {{TERM_SELECT, 0, 1, 2}}}};
  return apply(ctx, &op, GIVES_CHOICE, 3, (kry_scalar[]){condition, a, b}, out);
}
