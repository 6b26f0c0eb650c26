#pragma once

#include "ops/precond/factors.h"

// The pattern of ILU(levels), with the whole diagonal. The caller frees it, also after a failure.
[[nodiscard]] kry_status fill_by_levels(const HostPattern *pattern, int levels, HostPattern *filled);
