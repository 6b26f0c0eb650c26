// Operations that are a formula on each row. In a formula, numbers below FIRST_TERM are the operands as listed.
#include "ops/call/call.h"

static bool is_literal_zero(kry_scalar a) {
  Argument argument;
  return scalar_as_argument(a, &argument) && !argument.view.buffer && !value_is_true(argument.literal);
}

// The first `coefficients` operands are those.
[[nodiscard]] static kry_status submit(Call *call, int coefficients) {
  for (int k = 0; k < coefficients; k++) call_check_coefficient(call, k);
  return call_submit(call);
}

// y = f(a), or f(a, y)
[[nodiscard]] static kry_status with_coefficient(kry_context ctx, const Operation *operation, kry_scalar a, kry_vec y,
                                                 kry_access_mode mode) {
  Call call;
  call_begin(&call, ctx, operation);
  call_scalar(&call, "a", a, KRY_READ);
  call_vector(&call, "y", y, mode, ROLE_ROW);
  return submit(&call, 1);
}

// y = f(a, x), or f(a, x, y)
[[nodiscard]] static kry_status with_coefficient_and_vector(kry_context ctx, const Operation *operation,
                                                            const char *name, kry_scalar a, kry_vec x, kry_vec y,
                                                            kry_access_mode mode) {
  Call call;
  call_begin(&call, ctx, operation);
  call_scalar(&call, name, a, KRY_READ);
  call_vector(&call, "x", x, KRY_READ, ROLE_ROW);
  call_vector(&call, "y", y, mode, ROLE_ROW);
  return submit(&call, 1);
}

kry_status kry_vec_set(kry_context ctx, kry_scalar a, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_FILL, 0}}}};
  return with_coefficient(ctx, &op, a, y, KRY_WRITE);
}

// With a literal zero on y, this and the next ones do not even read it.
kry_status kry_vec_scale(kry_context ctx, kry_scalar a, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_SCALE, 0, 1}}}};
  static const Operation zero = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_FILL, 0}}}};
  bool reads_y = !is_literal_zero(a);
  return with_coefficient(ctx, reads_y ? &op : &zero, a, y, reads_y ? KRY_READ_WRITE : KRY_WRITE);
}

kry_status kry_vec_aypx(kry_context ctx, kry_scalar b, kry_vec x, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_ADD_SCALED, 0, 2, 1}}}};
  static const Operation zero = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_COPY, 1}}}};
  bool reads_y = !is_literal_zero(b);
  return with_coefficient_and_vector(ctx, reads_y ? &op : &zero, "b", b, x, y, reads_y ? KRY_READ_WRITE : KRY_WRITE);
}

kry_status kry_vec_axpby(kry_context ctx, kry_scalar a, kry_vec x, kry_scalar b, kry_vec y) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_POINTWISE,
                               .formula = {2, {{TERM_SCALE, 1, 3}, {TERM_ADD_SCALED, 0, 2, FIRST_TERM}}}};
  static const Operation zero = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_SCALE, 0, 2}}}};
  bool reads_y = !is_literal_zero(b);
  Call call;
  call_begin(&call, ctx, reads_y ? &op : &zero);
  call_scalar(&call, "a", a, KRY_READ);
  call_scalar(&call, "b", b, KRY_READ);
  call_vector(&call, "x", x, KRY_READ, ROLE_ROW);
  call_vector(&call, "y", y, reads_y ? KRY_READ_WRITE : KRY_WRITE, ROLE_ROW);
  return submit(&call, 2);
}

kry_status kry_vec_axpy(kry_context ctx, kry_scalar a, kry_vec x, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_ADD_SCALED, 0, 1, 2}}}};
  return with_coefficient_and_vector(ctx, &op, "a", a, x, y, KRY_READ_WRITE);
}

kry_status kry_vec_waxpy(kry_context ctx, kry_scalar a, kry_vec x, kry_vec y, kry_vec w) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_ADD_SCALED, 0, 1, 2}}}};
  Call call;
  call_begin(&call, ctx, &op);
  call_scalar(&call, "a", a, KRY_READ);
  call_vector(&call, "x", x, KRY_READ, ROLE_ROW);
  call_vector(&call, "y", y, KRY_READ, ROLE_ROW);
  call_vector(&call, "w", w, KRY_WRITE, ROLE_ROW);
  return submit(&call, 1);
}

kry_status kry_vec_axpbypcz(kry_context ctx, kry_scalar a, kry_vec x, kry_scalar b, kry_vec y, kry_scalar c,
                            kry_vec z) {
  static const Operation op = {
      .name = __func__,
      .kind = NODE_POINTWISE,
      .formula = {3,
                  {{TERM_SCALE, 2, 5}, {TERM_ADD_SCALED, 1, 4, FIRST_TERM}, {TERM_ADD_SCALED, 0, 3, FIRST_TERM + 1}}}};
  static const Operation zero = {.name = __func__,
                                 .kind = NODE_POINTWISE,
                                 .formula = {2, {{TERM_SCALE, 1, 4}, {TERM_ADD_SCALED, 0, 3, FIRST_TERM}}}};
  bool reads_z = !is_literal_zero(c);
  Call call;
  call_begin(&call, ctx, reads_z ? &op : &zero);
  call_scalar(&call, "a", a, KRY_READ);
  call_scalar(&call, "b", b, KRY_READ);
  call_scalar(&call, "c", c, KRY_READ);
  call_vector(&call, "x", x, KRY_READ, ROLE_ROW);
  call_vector(&call, "y", y, KRY_READ, ROLE_ROW);
  call_vector(&call, "z", z, reads_z ? KRY_READ_WRITE : KRY_WRITE, ROLE_ROW);
  return submit(&call, 3);
}

kry_status kry_vec_shift(kry_context ctx, kry_scalar a, kry_vec y) {
  static const Operation op = {
      .name = __func__, .kind = NODE_POINTWISE, .formula = {2, {{TERM_FILL, 0}, {TERM_ADD, 1, FIRST_TERM}}}};
  return with_coefficient(ctx, &op, a, y, KRY_READ_WRITE);
}

static Role role_beside(kry_vec v, kry_vec w) {
  return kry_vec_column_count(v) == 1 && kry_vec_column_count(w) > 1 ? ROLE_ONE_COLUMN : ROLE_ROW;
}

// w = f(x, y)
[[nodiscard]] static kry_status of_two_vectors(kry_context ctx, const Operation *operation, kry_vec x, kry_vec y,
                                               kry_vec w) {
  Call call;
  call_begin(&call, ctx, operation);
  call_vector(&call, "x", x, KRY_READ, role_beside(x, w));
  call_vector(&call, "y", y, KRY_READ, role_beside(y, w));
  call_vector(&call, "w", w, KRY_WRITE, ROLE_ROW);
  return call_submit(&call);
}

kry_status kry_vec_pointwise_multiply(kry_context ctx, kry_vec x, kry_vec y, kry_vec w) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_MUL, 0, 1}}}};
  return of_two_vectors(ctx, &op, x, y, w);
}

kry_status kry_vec_pointwise_divide(kry_context ctx, kry_vec x, kry_vec y, kry_vec w) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_DIV, 0, 1}}}};
  return of_two_vectors(ctx, &op, x, y, w);
}

kry_status kry_vec_pointwise_min(kry_context ctx, kry_vec x, kry_vec y, kry_vec w) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_MIN, 0, 1}}}};
  return of_two_vectors(ctx, &op, x, y, w);
}

kry_status kry_vec_pointwise_max(kry_context ctx, kry_vec x, kry_vec y, kry_vec w) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_MAX, 0, 1}}}};
  return of_two_vectors(ctx, &op, x, y, w);
}

// y = f(y)
[[nodiscard]] static kry_status in_place(kry_context ctx, const Operation *operation, kry_vec y) {
  Call call;
  call_begin(&call, ctx, operation);
  call_vector(&call, "y", y, KRY_READ_WRITE, ROLE_ROW);
  return call_submit(&call);
}

kry_status kry_vec_reciprocal(kry_context ctx, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_RECIPROCAL, 0}}}};
  return in_place(ctx, &op, y);
}

kry_status kry_vec_conjugate(kry_context ctx, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_CONJ, 0}}}};
  return in_place(ctx, &op, y);
}

kry_status kry_vec_abs(kry_context ctx, kry_vec y) {
  static const Operation op = {.name = __func__, .kind = NODE_POINTWISE, .formula = {1, {{TERM_ABS, 0}}}};
  return in_place(ctx, &op, y);
}
