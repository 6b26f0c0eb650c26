// Scalar arithmetic. This one text is compiled for the CPU, by nvcc and by NVRTC, always without contraction, so that
// a condition has the same value on every device.
#pragma once

#include <math.h>

#include <kryloom/element_type.h>

#if defined(__CUDACC_RTC__)
#define PORTABLE static __device__ __forceinline__
#elif defined(__CUDACC__)
#define PORTABLE static __host__ __device__ inline
#else
#define PORTABLE static inline
#endif

// Any one entry. Integers and booleans fill both `whole` and `re`.
typedef struct {
  double re, im;
  long long whole;
} Value;

// The arithmetic that an operation is done in. Each holds those before it.
typedef enum : unsigned char { DOMAIN_BOOL, DOMAIN_INT, DOMAIN_REAL, DOMAIN_COMPLEX } Domain;

PORTABLE Domain type_domain(kry_type type) {
  if (type == KRY_BOOL) return DOMAIN_BOOL;
  if (type == KRY_INT) return DOMAIN_INT;
  return type == KRY_F32 || type == KRY_F64 ? DOMAIN_REAL : DOMAIN_COMPLEX;
}

PORTABLE int type_size(kry_type type) {
  if (type == KRY_BOOL) return 1;
  if (type == KRY_F32) return 4;
  return type == KRY_C64 ? 16 : 8;
}

PORTABLE Value value_complex(double re, double im) {
  Value value = {re, im, 0};
  return value;
}

PORTABLE Value value_real(double re) {
  return value_complex(re, 0);
}

PORTABLE Value value_whole(long long whole) {
  Value value = {(double)whole, 0, whole};
#ifdef __CUDA_ARCH__
  // The compiler would make a test's result a choice between 1.0 and 0.0. Where two of those are narrowed to floats,
  // the ptxas of CUDA 13.0 and 13.2 can give both the first one's value.
  asm("cvt.rn.f64.s64 %0, %1;" : "=d"(value.re) : "l"(whole));
#endif
  return value;
}

PORTABLE bool value_is_true(Value a) {
  return a.re != 0 || a.im != 0;
}

PORTABLE bool double_is_nan(double x) {
  return x != x; // NOLINT(misc-redundant-expression): true only for NaN
}

PORTABLE bool value_is_finite(Value a) {
  return a.re - a.re == 0 && a.im - a.im == 0; // NOLINT(misc-redundant-expression): false for Inf and NaN
}

PORTABLE Value value_load(const void *data, long long at, kry_type type) {
  const float *floats = (const float *)data;
  const double *doubles = (const double *)data;
  switch (type) {
  case KRY_F32:
    return value_real(floats[at]);
  case KRY_F64:
    return value_real(doubles[at]);
  case KRY_C32:
    return value_complex(floats[2 * at], floats[2 * at + 1]);
  case KRY_C64:
    return value_complex(doubles[2 * at], doubles[2 * at + 1]);
  case KRY_INT:
    return value_whole(((const long long *)data)[at]);
  default:
    return value_whole(((const unsigned char *)data)[at] != 0);
  }
}

PORTABLE void value_store(Value value, void *data, long long at, kry_type type) {
  float *floats = (float *)data;
  double *doubles = (double *)data;
  switch (type) {
  case KRY_F32:
    floats[at] = (float)value.re;
    break;
  case KRY_F64:
    doubles[at] = value.re;
    break;
  case KRY_C32:
    floats[2 * at] = (float)value.re;
    floats[2 * at + 1] = (float)value.im;
    break;
  case KRY_C64:
    doubles[2 * at] = value.re;
    doubles[2 * at + 1] = value.im;
    break;
  case KRY_INT:
    ((long long *)data)[at] = value.whole;
    break;
  default:
    ((unsigned char *)data)[at] = value_is_true(value);
  }
}

// Integers wrap, as unsigned ones do.
PORTABLE Value value_add(Domain domain, Value a, Value b) {
  if (domain <= DOMAIN_INT) return value_whole((long long)((unsigned long long)a.whole + b.whole));
  return value_complex(a.re + b.re, domain == DOMAIN_COMPLEX ? a.im + b.im : 0);
}

PORTABLE Value value_neg(Domain domain, Value a) {
  if (domain <= DOMAIN_INT) return value_whole((long long)(0ULL - a.whole));
  return value_complex(-a.re, domain == DOMAIN_COMPLEX ? -a.im : 0);
}

PORTABLE Value value_sub(Domain domain, Value a, Value b) {
  return value_add(domain, a, value_neg(domain, b));
}

PORTABLE Value value_conj(Domain domain, Value a) {
  return domain == DOMAIN_COMPLEX ? value_complex(a.re, -a.im) : a;
}

PORTABLE Value value_mul(Domain domain, Value a, Value b) {
  if (domain <= DOMAIN_INT) return value_whole((long long)((unsigned long long)a.whole * b.whole));
  if (domain == DOMAIN_REAL) return value_real(a.re * b.re);
  return value_complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

PORTABLE Value value_div(Domain domain, Value a, Value b) {
  if (domain <= DOMAIN_INT) {
    if (b.whole == -1) return value_neg(domain, a);
    return value_whole(b.whole ? a.whole / b.whole : 0);
  }
  if (domain == DOMAIN_REAL) return value_real(a.re / b.re);
  if (b.im == 0) return value_complex(a.re / b.re, a.im / b.re);
  // Dividing through by the larger part keeps |b|^2 from overflowing.
  if (fabs(b.re) >= fabs(b.im)) {
    double ratio = b.im / b.re, size = b.re + b.im * ratio;
    return value_complex((a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size);
  }
  double ratio = b.re / b.im, size = b.im + b.re * ratio;
  return value_complex((a.re * ratio + a.im) / size, (a.im * ratio - a.re) / size);
}

// The C and CUDA libraries' hypot differ in the last bit.
PORTABLE double hypotenuse(double a, double b) {
  double large = fabs(a) > fabs(b) ? fabs(a) : fabs(b);
  double small = fabs(a) > fabs(b) ? fabs(b) : fabs(a);
  if (small == 0 || !value_is_finite(value_real(large))) return large + small;
  double ratio = small / large;
  return large * sqrt(1 + ratio * ratio);
}

PORTABLE Value value_abs(Domain domain, Value a) {
  if (domain <= DOMAIN_INT) return a.whole < 0 ? value_neg(domain, a) : a;
  return value_real(domain == DOMAIN_REAL ? fabs(a.re) : hypotenuse(a.re, a.im));
}

PORTABLE bool value_less(Domain domain, Value a, Value b) {
  return domain <= DOMAIN_INT ? a.whole < b.whole : a.re < b.re;
}

PORTABLE bool value_equal(Domain domain, Value a, Value b) {
  return domain <= DOMAIN_INT ? a.whole == b.whole : a.re == b.re && a.im == b.im;
}

// These two are for vectors' entries. They scale only if the squares may leave a double's range.
PORTABLE double entry_modulus(kry_type type, Value a) {
  if (type_domain(type) == DOMAIN_REAL) return fabs(a.re);
  double square = a.re * a.re + a.im * a.im;
  return type == KRY_C32 || (square > 0x1p-900 && square < 0x1p900) ? sqrt(square) : hypotenuse(a.re, a.im);
}

PORTABLE Value entry_quotient(kry_type type, Value a, Value b) {
  double square = b.re * b.re + b.im * b.im;
  bool is_in_range = square > 0 && square < 0x1p300;
  if (type != KRY_C32 || !is_in_range) return value_div(type_domain(type), a, b);
  double inverse = 1 / square;
  return value_complex((a.re * b.re + a.im * b.im) * inverse, (a.im * b.re - a.re * b.im) * inverse);
}
