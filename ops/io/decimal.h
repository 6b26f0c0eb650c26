// Decimal numbers, correctly rounded, in any locale, and several times faster than strtod.
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// Returns where the number ends, or NULL if none starts at `text`. The byte at `end` must be readable.
const char *decimal_parse(const char *text, const char *end, double *number);

// Reads eight bytes, and returns how many of them are leading digits. It has no branch that depends on their number.
static inline int decimal_parse_digits(const char *text, uint64_t *number) {
  const uint64_t each_byte = 0x0101010101010101U;
  uint64_t bytes;
  memcpy(&bytes, text, sizeof bytes);
  bytes = le64toh(bytes) ^ each_byte * '0';
  uint64_t not_digits = (bytes | (bytes + each_byte * (0x80 - 10))) & each_byte * 0x80;
  int count = not_digits != 0 ? __builtin_ctzll(not_digits) / 8 : 8;
  if (count == 0) return 0;
  // Neighbours are joined into numbers of two digits, then four, then eight.
  bytes <<= 64 - 8 * count;
  bytes = (bytes * 10 + (bytes >> 8)) & 0x00FF00FF00FF00FFU;
  bytes = (bytes * 100 + (bytes >> 16)) & 0x0000FFFF0000FFFFU;
  *number = (bytes * 10000 + (bytes >> 32)) & 0xFFFFFFFFU;
  return count;
}

#ifdef __cplusplus
}
#endif
