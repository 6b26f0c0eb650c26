// The job `kryloom solve`.
#pragma once

#include "tools/command/report.h"

// A solve that does not converge is no error.
[[nodiscard]] kry_status run_solve(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                   Outcome *outcome);
