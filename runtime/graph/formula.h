// Formulas: expression trees that are written once for all types. CUDA prints them, and the CPU interprets them.
#pragma once

#include "runtime/core/elementary.h"

typedef enum : unsigned char {
  // On scalars and on vectors.
  TERM_COPY,
  TERM_MUL,
  TERM_ADD,
  TERM_SUB,
  TERM_DIV,
  TERM_NEG,
  TERM_CONJ,
  TERM_ABS,
  TERM_REAL_PART,
  TERM_SQRT,
  TERM_MIN,
  TERM_MAX,
  TERM_LESS,
  TERM_LESS_EQUAL,
  TERM_EQUAL,
  TERM_IS_FINITE,
  TERM_AND,
  TERM_OR,
  TERM_NOT,
  TERM_SELECT,
  // On vectors alone.
  TERM_IMAG_PART,
  TERM_EXP,
  TERM_LOG,
  TERM_SIN,
  TERM_COS,
  TERM_TANH,
  TERM_POW,
  TERM_RECIPROCAL, // 0 stays 0
  TERM_CONVERT,    // of an operand of any type
  TERM_COMBINE,    // the columns of this column's panel in b, weighted by the entries of its column of a
  // `a` is a coefficient, and a zero one hides what it multiplies.
  TERM_FILL,       // a
  TERM_SCALE,      // a b
  TERM_ADD_SCALED, // a b + c
} TermKind;

// A term's inputs are the node's operands, or earlier terms counted from FIRST_TERM. Unused inputs are 0.
enum { FIRST_TERM = 8, MAX_TERMS = 15 };
static_assert(FIRST_TERM + MAX_TERMS <= 256, "a Term stores each input index in one byte");

typedef struct {
  TermKind kind;
  unsigned char a, b, c;
} Term;

// The last term goes to the node's last operand.
typedef struct {
  int count;
  Term terms[MAX_TERMS];
} Formula;

// For terms on vectors.
PORTABLE bool term_has_coefficient(int kind) {
  return kind >= TERM_FILL;
}

PORTABLE int term_inputs(int kind) {
  switch (kind) {
  case TERM_SELECT:
  case TERM_ADD_SCALED:
    return 3;
  case TERM_MUL:
  case TERM_ADD:
  case TERM_SUB:
  case TERM_DIV:
  case TERM_MIN:
  case TERM_MAX:
  case TERM_LESS:
  case TERM_LESS_EQUAL:
  case TERM_EQUAL:
  case TERM_AND:
  case TERM_OR:
  case TERM_POW:
  case TERM_COMBINE:
  case TERM_SCALE:
    return 2;
  default:
    return 1;
  }
}

PORTABLE Value term_on_scalars(int kind, Domain domain, Value a, Value b, Value c) {
  switch (kind) {
  case TERM_MUL:
    return value_mul(domain, a, b);
  case TERM_ADD:
    return value_add(domain, a, b);
  case TERM_SUB:
    return value_sub(domain, a, b);
  case TERM_DIV:
    return value_div(domain, a, b);
  case TERM_NEG:
    return value_neg(domain, a);
  case TERM_CONJ:
    return value_conj(domain, a);
  case TERM_ABS:
    return value_abs(domain, a);
  case TERM_REAL_PART:
    return domain == DOMAIN_COMPLEX ? value_real(a.re) : a;
  case TERM_SQRT:
    return value_sqrt(domain, a);
  case TERM_MIN:
    return value_less(domain, b, a) || double_is_nan(b.re) ? b : a;
  case TERM_MAX:
    return value_less(domain, a, b) || double_is_nan(b.re) ? b : a;
  case TERM_LESS:
    return value_whole(value_less(domain, a, b));
  case TERM_LESS_EQUAL:
    return value_whole(domain <= DOMAIN_INT ? a.whole <= b.whole : a.re <= b.re);
  case TERM_EQUAL:
    return value_whole(value_equal(domain, a, b));
  case TERM_IS_FINITE:
    return value_whole(value_is_finite(a));
  case TERM_AND:
    return value_whole(value_is_true(a) && value_is_true(b));
  case TERM_OR:
    return value_whole(value_is_true(a) || value_is_true(b));
  case TERM_NOT:
    return value_whole(!value_is_true(a));
  case TERM_SELECT:
    return value_is_true(a) ? b : c;
  default:
    return a;
  }
}

// A term without a coefficient, on one entry of each of its vectors. Complex entries are ordered by their real parts.
PORTABLE Value term_on_entries(int kind, kry_type type, Value a, Value b, Value c) {
  Domain domain = type_domain(type);
  switch (kind) {
  case TERM_ABS:
    return value_real(entry_modulus(type, a));
  case TERM_IMAG_PART:
    return value_real(a.im);
  case TERM_EXP:
    return value_exp(domain, a);
  case TERM_LOG:
    return value_log(domain, a);
  case TERM_SIN:
    return value_sin(domain, a);
  case TERM_COS:
    return value_cos(domain, a);
  case TERM_TANH:
    return value_tanh(domain, a);
  case TERM_POW:
    return value_pow(domain, a, b);
  case TERM_DIV:
    return entry_quotient(type, a, b);
  case TERM_RECIPROCAL:
    return value_is_true(a) ? entry_quotient(type, value_real(1), a) : value_real(0);
  default:
    return term_on_scalars(kind, domain, a, b, c);
  }
}
