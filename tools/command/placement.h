// Which rows of a solve lie on which device. Both calls are collective.
#pragma once

#include "tools/command/report.h"

// With -kry_balance: tells the library how much GPU memory this solve needs for a row, and says whether it would now
// divide the rows otherwise.
[[nodiscard]] kry_status revise_balance(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x, bool *has_changed);

// Fills in the outcome's devices, once it has its result and its plan.
void note_placement(kry_context ctx, kry_layout rows, Outcome *outcome);
