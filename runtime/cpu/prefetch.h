// Asking for memory before it is needed.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

// What lies `distance` bytes past an address may be outside its array, so that is counted as an integer.
static inline __attribute__((always_inline)) void prefetch(const void *address, size_t distance, size_t bytes) {
#pragma GCC unroll 16
  for (size_t line = 0; line < bytes; line += CACHE_LINE)
    __builtin_prefetch((const void *)((uintptr_t)address + distance + line), 0, 2); // NOLINT(performance-no-int-to-ptr)
}
