// Updates of several columns by a panel, on the CPU.
#pragma once

#include "runtime/graph/operation.h"

[[nodiscard]] kry_status add_on_cpu(const OpaqueCall *call);
[[nodiscard]] kry_status set_on_cpu(const OpaqueCall *call);
[[nodiscard]] kry_status solve_on_cpu(const OpaqueCall *call);
