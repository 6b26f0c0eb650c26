// Elementary functions, real and complex, with the usual branch cuts. They rest on each device's own library, so their
// last bits differ between devices: conditions do not use them.
#pragma once

#include "runtime/core/value.h"

PORTABLE Value value_sqrt(Domain domain, Value a) {
  if (domain != DOMAIN_COMPLEX) return value_real(sqrt(a.re));
  if (!value_is_true(a)) return a;
  double large = sqrt(0.5 * fabs(a.re) + 0.5 * hypotenuse(a.re, a.im)), small = fabs(a.im) / (2 * large);
  return a.re >= 0 ? value_complex(large, copysign(small, a.im)) : value_complex(small, copysign(large, a.im));
}

PORTABLE Value value_exp(Domain domain, Value a) {
  double size = exp(a.re);
  if (domain != DOMAIN_COMPLEX || a.im == 0) return value_real(size);
  return value_complex(size * cos(a.im), size * sin(a.im));
}

PORTABLE Value value_log(Domain domain, Value a) {
  if (domain != DOMAIN_COMPLEX) return value_real(log(a.re));
  return value_complex(log(hypotenuse(a.re, a.im)), atan2(a.im, a.re));
}

PORTABLE Value value_sin(Domain domain, Value a) {
  if (domain != DOMAIN_COMPLEX) return value_real(sin(a.re));
  return value_complex(sin(a.re) * cosh(a.im), cos(a.re) * sinh(a.im));
}

PORTABLE Value value_cos(Domain domain, Value a) {
  if (domain != DOMAIN_COMPLEX) return value_real(cos(a.re));
  return value_complex(cos(a.re) * cosh(a.im), -sin(a.re) * sinh(a.im));
}

PORTABLE Value value_tanh(Domain domain, Value a) {
  if (domain != DOMAIN_COMPLEX) return value_real(tanh(a.re));
  double hyperbolic = tanh(a.re), circular = tan(a.im);
  return value_div(domain, value_complex(hyperbolic, circular), value_complex(1, hyperbolic * circular));
}

PORTABLE Value value_pow(Domain domain, Value a, Value b) {
  if (domain != DOMAIN_COMPLEX) return value_real(pow(a.re, b.re));
  if (!value_is_true(a)) return value_real(pow(0.0, b.re));
  return value_exp(domain, value_mul(domain, b, value_log(domain, a)));
}
