// The built-in kernels of the dense operations. An operation's `variant` says which.
#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

typedef enum : unsigned char {
  ROUTINE_MULTIPLY,
  ROUTINE_MULTIPLY_EACH,
  ROUTINE_ADJOINT,
  ROUTINE_SET_IDENTITY,
  ROUTINE_GET_DIAGONAL,
  ROUTINE_CHOLESKY,
  ROUTINE_SOLVE_UPPER,
  ROUTINE_SOLVE_UPPER_EACH,
  ROUTINE_EXTREME_EIGENVALUES,
  ROUTINE_GIVENS,
  ROUTINE_GIVENS_EACH,
  ROUTINE_ROTATE,
  ROUTINE_ROTATE_EACH,
  ROUTINE_ANY,
  ROUTINE_COUNT,
  ROUTINE_GREATEST,
  ROUTINE_PUT,
} Routine;

[[nodiscard]] kry_status launch_routine(struct LibraryCall *call);
[[nodiscard]] kry_status launch_update(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
