// A solver as a preconditioner, or as a part of one.
#pragma once

#include "ops/precond/types.h"

// Its options have the source's prefix, and then `suffix`. It trusts its estimate, and only kry_solver_refresh gives it
// new values. The caller destroys it, also after a failure.
[[nodiscard]] kry_status nested_create(const Source *source, kry_mat P, const char *suffix, kry_solver *solver);
// After any defaults of the caller's.
[[nodiscard]] kry_status nested_set_up(kry_context ctx, kry_solver solver);
