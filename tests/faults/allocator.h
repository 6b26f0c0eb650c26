// Stands between Kryloom and the C library's allocator. Other libraries' calls pass through.
#pragma once

#include <stdint.h>

// False under a sanitizer, whose own allocator this would replace.
bool allocator_start(void);
// Of Kryloom's allocations from now on, that one fails, counted from 1. With 0 none does.
void allocator_fail(int64_t number);
// While `is_exhausted`, every allocation by Kryloom fails.
void allocator_set_exhausted(bool is_exhausted);
// Where the one that failed was called from, as an offset in the library, or 0 if none has.
uintptr_t allocator_failed_at(void);
// Of those that have not been freed.
int64_t allocator_live_count(void);
int64_t allocator_live_bytes(void);
