// The rules of Gauss and of Gauss and Lobatto, by Newton's method on Legendre's polynomials.
#include <kryloom/basis.h>

#include <math.h>

#include "runtime/core/status.h"

enum { MAX_POINTS = 1024, NEWTON_STEPS = 12 };

// The polynomial of a degree, and the one before it.
typedef struct {
  long double value, before;
} Legendre;

static Legendre legendre(int degree, long double x) {
  Legendre p = {1, 0};
  for (int n = 1; n <= degree; n++) p = (Legendre){((2 * n - 1) * x * p.value - (n - 1) * p.before) / n, p.value};
  return p;
}

static long double slope_of(int degree, long double x) {
  Legendre p = legendre(degree, x);
  return degree * (p.before - x * p.value) / (1 - x * x);
}

// A root of the polynomial of degree `count`.
static void find_gauss(int count, int number, double *place, double *weight) {
  long double x = -cos(M_PI * (number + 0.75) / (count + 0.5));
  for (int step = 0; step < NEWTON_STEPS; step++) x -= legendre(count, x).value / slope_of(count, x);
  *place = (double)x;
  *weight = (double)(2 / ((1 - x * x) * slope_of(count, x) * slope_of(count, x)));
}

// A root of x P - (the one before P), for P of degree count - 1. Its slope is count P.
static void find_lobatto(int count, int number, double *place, double *weight) {
  long double x = -cos(M_PI * number / (count - 1));
  for (int step = 0; step < NEWTON_STEPS; step++) {
    Legendre p = legendre(count - 1, x);
    x -= (x * p.value - p.before) / (count * p.value);
  }
  long double value = legendre(count - 1, x).value;
  *place = (double)x;
  *weight = (double)(2 / (value * value * count * (count - 1)));
}

kry_status kry_quadrature_get(kry_quadrature quadrature, int count, double *places, double *weights) {
  if (!places || !weights) return null_argument(__func__);
  if ((unsigned)quadrature > KRY_GAUSS_LOBATTO) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown quadrature", __func__);
  int least = quadrature == KRY_GAUSS ? 1 : 2;
  if (count < least || count > MAX_POINTS)
    return kry_error(KRY_ERR_ARGUMENT, "this quadrature has %d to %d points, not %d", least, MAX_POINTS, count);
  for (int k = 0; 2 * k < count; k++) {
    (quadrature == KRY_GAUSS ? find_gauss : find_lobatto)(count, k, &places[k], &weights[k]);
    places[count - 1 - k] = 2 * k + 1 == count ? 0 : -places[k];
    weights[count - 1 - k] = weights[k];
  }
  return KRY_OK;
}
