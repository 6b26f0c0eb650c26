// What -log_view, -kry_trace and -kry_dot ask of a root context.
#pragma once

#include "runtime/core/text.h"
#include "runtime/sched/context.h"

[[nodiscard]] kry_status reports_read_options(Family *family);
// Collective. So that a mistake shows before the work and not after it.
[[nodiscard]] kry_status reports_check_paths(const Family *family);
void reports_start(const Family *family);
// Collective, once the family's work has ended.
[[nodiscard]] kry_status reports_finish(Family *family);

// Under the windows' lock.
void keep_for_drawing(Family *family, Plan *plan);
// Collective. Draws rank 0's plans.
[[nodiscard]] kry_status save_drawing(const Comm *comm, Plan *const *plans, int count, const char *path);

// This rank's rows, which the caller frees.
[[nodiscard]] kry_status take_profile(kry_profile_row **rows, int *count);
// Collective. The text is rank 0's.
[[nodiscard]] kry_status describe_profile(Family *family, bool as_json, Text *text);
// Collective. To standard output for "".
[[nodiscard]] kry_status write_profile(Family *family, const char *path);
