// fast_float is C++, but only headers: nothing here needs the C++ library at run time.
#include "ops/io/decimal.h"

#include <fast_float/fast_float.h>

// The sign is taken here, without a branch: in a matrix it is hard to predict, and fast_float refuses a plus.
const char *decimal_parse(const char *text, const char *end, double *number) {
  static const double signs[] = {1, -1};
  int is_negative = static_cast<int>(*text == '-');
  text += is_negative | static_cast<int>(*text == '+');
  if (*text == '-') return nullptr;
  double modulus = 0;
  fast_float::from_chars_result result = fast_float::from_chars(text, end, modulus);
  *number = signs[is_negative] * modulus;
  return result.ec == std::errc() ? result.ptr : nullptr;
}
