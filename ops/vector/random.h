// A random entry is Philox2x32-10 of its place, with the seed as the key: one text for the CPU, nvcc and NVRTC.
#pragma once

#include "runtime/graph/block.h"

#ifdef __CUDACC__
#define RANDOM_FUNCTION static __device__ __forceinline__
#else
#define RANDOM_FUNCTION static inline
#endif

typedef struct {
  unsigned high, low;
} RandomWords;

// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", SC 2011.
// The counter has 47 bits for the row, 16 for the column and one for the part.
RANDOM_FUNCTION RandomWords random_words(unsigned long long seed, long long row, int column, unsigned part) {
  const unsigned multiplier = 0xD256D193U, key_increment = 0x9E3779B9U;
  unsigned key = (unsigned)seed ^ ((unsigned)(seed >> 32) * key_increment);
  RandomWords words = {(unsigned)row, (unsigned)(row >> 32) | (unsigned)column << 15 | part << 31};
  for (int round = 0; round < 10; round++, key += key_increment) {
    unsigned long long product = (unsigned long long)multiplier * words.high;
    words.high = (unsigned)(product >> 32) ^ key ^ words.low;
    words.low = (unsigned)product;
  }
  return words;
}

RANDOM_FUNCTION float random_float(unsigned word) {
  return (float)(word >> 8) * 0x1p-24F;
}

RANDOM_FUNCTION double random_double(RandomWords words) {
  return (double)((unsigned long long)words.high << 21 | words.low >> 11) * 0x1p-53;
}

RANDOM_FUNCTION Value random_entry(kry_type type, long long seed, long long global_row, int column) {
  RandomWords words = random_words(seed, global_row, column, 0);
  if (type == KRY_F32 || type == KRY_C32) return value_complex(random_float(words.high), random_float(words.low));
  return value_complex(random_double(words),
                       type == KRY_C64 ? random_double(random_words(seed, global_row, column, 1)) : 0);
}

#ifdef __CUDACC_RTC__
template <class T> RANDOM_FUNCTION T random_row(int row, int column, Block seed, Block first) {
  return number<T>(random_entry(type_of<T>, block_get(seed, 0, 0).whole, block_get(first, 0, 0).whole + row, column));
}
#endif
