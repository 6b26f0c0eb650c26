#include "ops/io/digits.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 Wide;

enum { DIGITS = 17 };
// Within these powers of ten the digits are found exactly in 128 bits. The other numbers are left to printf.
enum { LEAST_EXPONENT = -16, GREATEST_EXPONENT = DIGITS - 1 };
enum { LEAST_PLAIN_EXPONENT = -4 }; // %g writes a lesser one out

static constexpr uint64_t too_many_digits = 100000000000000000;

char *digits_of_integer(uint64_t number, char *text) {
  char room[MOST_NUMBER_BYTES], *end = room + sizeof room, *first = end;
  do {
    *--first = (char)('0' + number % 10);
    number /= 10;
  } while (number > 0);
  return mempcpy(text, first, end - first);
}

static Wide power_of_five(int exponent) {
  Wide power = 1;
  for (Wide square = 5; exponent > 0; exponent /= 2, square *= square)
    if (exponent % 2) power *= square;
  return power;
}

// mantissa 2^twos 10^tens, rounded to the nearest, and to the even one of two.
static uint64_t scale_exactly(uint64_t mantissa, int twos, int tens) {
  Wide product = mantissa * power_of_five(tens);
  int dropped = -(twos + tens);
  if (dropped <= 0) return (uint64_t)(product << -dropped);
  Wide half = (Wide)1 << (dropped - 1), is_odd = (product >> dropped) & 1;
  return (uint64_t)((product + half - 1 + is_odd) >> dropped);
}

// With a point after the first `whole` of them, unless only zeros would follow it.
static char *place_point(const char digits[DIGITS], int whole, char *text) {
  int length = DIGITS;
  while (length > whole && digits[length - 1] == '0') length--;
  if (whole > 0)
    text = mempcpy(text, digits, whole);
  else
    *text++ = '0';
  if (length == whole) return text;
  *text++ = '.';
  for (; whole < 0; whole++) *text++ = '0';
  return mempcpy(text, digits + whole, length - whole);
}

static char *lay_out(uint64_t significand, int exponent, char *text) {
  char digits[MOST_NUMBER_BYTES] = "";
  digits_of_integer(significand, digits);
  if (exponent >= LEAST_PLAIN_EXPONENT) return place_point(digits, exponent + 1, text);
  text = place_point(digits, 1, text);
  text = stpcpy(text, exponent > -10 ? "e-0" : "e-");
  return digits_of_integer(-exponent, text);
}

static char *leave_to_printf(double number, char *text) {
  return text + snprintf(text, MOST_NUMBER_BYTES, "%.17g", number);
}

char *digits_of_real(double number, char *text) {
  if (!isfinite(number)) return leave_to_printf(number, text);
  int twos;
  double fraction = frexp(fabs(number), &twos);
  int exponent = (int)floor((twos - 1) * (M_LN2 / M_LN10)); // or one more
  if (exponent < LEAST_EXPONENT || exponent >= GREATEST_EXPONENT) return leave_to_printf(number, text);
  if (signbit(number)) *text++ = '-';
  if (number == 0) return digits_of_integer(0, text);

  uint64_t mantissa = (uint64_t)(fraction * (1LL << DBL_MANT_DIG));
  twos -= DBL_MANT_DIG;
  uint64_t significand = scale_exactly(mantissa, twos, DIGITS - 1 - exponent);
  if (significand >= too_many_digits) {
    exponent++;
    significand = scale_exactly(mantissa, twos, DIGITS - 1 - exponent);
  }
  return lay_out(significand, exponent, text);
}
