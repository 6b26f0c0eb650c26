// Compiled kernels on disk, by a hash of what they were made from. A cache that cannot be used only costs time.
#pragma once

#include <xxhash.h>

typedef struct {
  char *data;
  size_t bytes;
} Binary;

bool kernel_cache_load(XXH128_hash_t key, Binary *binary);
void kernel_cache_store(XXH128_hash_t key, Binary binary);
// Removes the kernels that have gone unused longest, if there are too many.
void kernel_cache_trim(void);
