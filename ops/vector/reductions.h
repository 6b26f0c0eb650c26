#pragma once

#include "ops/call/call.h"

// Begins a call of any reduction of one vector, and lists all that it takes. `index` may be kry_no_scalar().
void list_reduction(Call *call, kry_context ctx, const Operation *operation, kry_vec x, const char *name,
                    kry_scalar result, kry_scalar index);
