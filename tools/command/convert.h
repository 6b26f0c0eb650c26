// `kryloom convert`.
#pragma once

#include "tools/command/report.h"

[[nodiscard]] kry_status run_conversion(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                        Outcome *outcome);
