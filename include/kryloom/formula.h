// The user's own pointwise formulas and reductions, which fuse like built-in calls on every device.
//
// A formula's names are bound to vectors and scalars each time that it is applied. The vectors have one type, layout
// and width, and it computes in that type. A scalar is 1 x 1, or has an entry for each column.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_formula_s *kry_formula;

// Statements, separated by semicolons or lines, that run in order: docs/extending.md has the language.
//   let t = a * x + y; y = t < 0 ? 0 : sqrt(t); energy = sum(t * y)
// An empty text gives a formula to build by calls.
KRY_API kry_status kry_formula_create(const char *text, kry_formula *formula);
KRY_API void kry_formula_destroy(kry_formula formula);

// A value for each entry. A call that is refused gives one that is refused in turn, so checking the assignments is
// enough.
typedef struct {
  unsigned formula; // both are private
  int number;
} kry_expression;

// Tests give 1 or 0, and order complex numbers by their real parts.
typedef enum {
  // Of a.
  KRY_OP_NEG = 0,
  KRY_OP_CONJ = 1,
  KRY_OP_ABS = 2,
  KRY_OP_REAL_PART = 3,
  KRY_OP_IMAG_PART = 4,
  KRY_OP_SQRT = 5,
  KRY_OP_EXP = 6,
  KRY_OP_LOG = 7,
  KRY_OP_SIN = 8,
  KRY_OP_COS = 9,
  KRY_OP_TANH = 10,
  KRY_OP_NOT = 11,
  // Of a and b.
  KRY_OP_ADD = 100,
  KRY_OP_SUB = 101,
  KRY_OP_MUL = 102,
  KRY_OP_DIV = 103,
  KRY_OP_POW = 104,
  KRY_OP_MIN = 105,
  KRY_OP_MAX = 106,
  KRY_OP_LESS = 107,
  KRY_OP_LESS_EQUAL = 108,
  KRY_OP_EQUAL = 109,
  KRY_OP_AND = 110,
  KRY_OP_OR = 111,
} kry_operator;

// The value that a name has after the assignments so far. A name is like C's, of at most 31 characters.
KRY_API kry_expression kry_formula_name(kry_formula formula, const char *name);
KRY_API kry_expression kry_formula_constant(kry_formula formula, double real, double imaginary);
KRY_API kry_expression kry_formula_unary(kry_formula formula, kry_operator op, kry_expression a);
KRY_API kry_expression kry_formula_binary(kry_formula formula, kry_operator op, kry_expression a, kry_expression b);
KRY_API kry_expression kry_formula_select(kry_formula formula, kry_expression condition, kry_expression a,
                                          kry_expression b);

typedef enum { KRY_REDUCE_SUM = 0, KRY_REDUCE_NORM = 1, KRY_REDUCE_MIN = 2, KRY_REDUCE_MAX = 3 } kry_reduction;

// Into the vector of that name.
KRY_API kry_status kry_formula_assign(kry_formula formula, kry_expression value, const char *name);
// Into the scalar of that name, which the formula cannot use afterwards.
KRY_API kry_status kry_formula_reduce(kry_formula formula, kry_reduction reduction, kry_expression value,
                                      const char *name);

typedef struct {
  const char *name;
  kry_vec vec;
  kry_scalar scalar;
} kry_binding;

KRY_API kry_binding kry_bind_vec(const char *name, kry_vec v);
KRY_API kry_binding kry_bind_scalar(const char *name, kry_scalar s);

// Collective if it reduces. Every name needs a binding. Vectors are all read before any is written, so one may be bound
// to several names, of which at most one is assigned. Each reduction needs entries of its own.
KRY_API kry_status kry_formula_apply(kry_context ctx, kry_formula formula, int binding_count,
                                     const kry_binding *bindings);

#ifdef __cplusplus
}
#endif
