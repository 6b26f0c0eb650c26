#pragma once

#include "ops/matrix/matrix.h"

enum { MAX_MODES = 32 };

// Gives a new B the near-null space of A, if that suits its columns and type.
[[nodiscard]] kry_status modes_share(kry_context ctx, kry_mat A, kry_mat B);
