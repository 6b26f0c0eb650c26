// The arrays that are borrowed now. Two vectors in the same memory would change each other behind the graph's back.
#pragma once

#include "runtime/data/buffer.h"

// Refuses a buffer whose arrays share entries with another's.
[[nodiscard]] kry_status loan_begin(const char *call, const Buffer *storage);
void loan_end(const Buffer *storage);
