// Dirichlet conditions. A fixed row is left out of the restrictions' indices and summations, so it costs no pass.
#pragma once

#include "ops/element/matrix.h"

// Collective, and waits.
[[nodiscard]] kry_status fix_rows(kry_context ctx, int64_t count, const int64_t *rows, ElementMatrix *matrix);
// For the active outputs, or with FIELD_READ for the inputs, which the transpose writes.
[[nodiscard]] kry_status fix_summations(const ElementMatrix *matrix, FieldUse use, SumTerm *term);
void constraints_free(Constraints *constraints);
