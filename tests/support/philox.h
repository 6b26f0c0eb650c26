// Philox2x32-10 from its definition, as a reference for kry_vec_random.
#pragma once

#include "tests/support/objects.h"

// The first word is the upper half of the counter and of the result.
static inline uint64_t philox(uint64_t counter, uint32_t key) {
  for (int round = 0; round < 10; round++, key += 0x9E3779B9U) {
    uint64_t product = (counter >> 32) * 0xD256D193U;
    counter = ((product >> 32) ^ key ^ (uint32_t)counter) << 32 | (uint32_t)product;
  }
  return counter;
}

static inline Number philox_entry(const Variant *variant, uint32_t seed, int row, int column) {
  uint64_t counter = (uint64_t)row << 32 | (uint64_t)column << 15, bits = philox(counter, seed);
  Number value = (double)(bits >> 11) * 0x1p-53 + (double)(philox(counter | 1U << 31, seed) >> 11) * 0x1p-53 * I;
  if (kry_type_real(variant->type) == KRY_F32)
    value = (double)(bits >> 40) * 0x1p-24 + ((uint32_t)bits >> 8) * 0x1p-24 * I;
  return variant->is_complex ? value : creal(value);
}
