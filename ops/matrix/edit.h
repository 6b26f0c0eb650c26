#pragma once

#include <kryloom/formula.h>

#include "ops/matrix/matrix.h"

[[nodiscard]] kry_status apply_formula(kry_context ctx, const char *text, int count, const kry_binding *bindings);
// Into a new vector that lies as A's values do. The caller destroys it, also after a failure.
[[nodiscard]] kry_status matrix_gather(kry_context ctx, const Gather *gather, kry_vec from, kry_mat A,
                                       kry_vec *gathered);
// Collective. Adds the diagonal entries that some of this rank's rows lack; with NULL, that any do. `checked`
// is what this rank found of the call's arguments: if the call communicates, all ranks get a refusal.
[[nodiscard]] kry_status matrix_cover_diagonal(kry_context ctx, const char *call, kry_status checked,
                                               const bool *is_needed, kry_mat A);
