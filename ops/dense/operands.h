// Checking the operands of calls on small matrices.
#pragma once

#include "ops/call/call.h"

typedef struct {
  const char *name;
  kry_scalar scalar;
  kry_access_mode mode;
} Matrix;

// Those that a routine needs, and the same in words.
typedef struct {
  bool (*fit)(const Block *operands);
  const char *words;
} Shapes;

// One that is written must be another object than the rest.
void call_matrices(Call *call, int count, const Matrix *matrices);
// The same, and they must have one floating type.
void call_like_matrices(Call *call, int count, const Matrix *matrices);
// Shapes that scalars give are checked when the node runs.
void call_check_shapes(Call *call, Shapes shapes);
[[nodiscard]] kry_status submit_on_matrices(kry_context ctx, const Operation *operation, int count,
                                            const Matrix *matrices, Shapes shapes);
