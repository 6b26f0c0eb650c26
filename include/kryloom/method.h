// Writing a method. The built-in ones, in ops/solver/methods, use nothing else.
//
// A method records one cycle, which improves x until its own estimate of the residual is small enough. The solve around
// it then checks the true residual, and starts another cycle if that disagrees. Since a cycle is recorded, its calls
// need no checking: the solve reports the first that was refused.
//
// With several right-hand sides, its vectors and scalars have a column for each, and so the same calls run them in
// step.
#pragma once

#include <kryloom/solver.h>

#ifdef __cplusplus
extern "C" {
#endif

// Made by the solver. It may grow.
typedef struct {
  kry_context ctx;
  kry_mat A;
  kry_pc pc;
  const char *prefix;  // for the method's own options
  kry_type type, wide; // of the vectors, and KRY_F64 or KRY_C64 for their dots
  kry_norm_type norm_type;
  int64_t restart;

  // The cycle works on A x = r, and may overwrite r. It starts with x = 0 and |r| = 1, so that no dot overflows.
  kry_vec x, r;
  kry_scalar iterations_left; // at least 1, and one for all columns
  bool shows_x;               // x must be up to date at the end of each iteration, for a monitor
  bool only_smooths; // r is not scaled, x may not be 0, and the calls that measure and end an iteration do nothing
  kry_scalar kept;   // 16 x 1 KRY_F64, from the set-up

  // For least squares: A^H, and the factor by which |A^H r| / |r| must fall.
  kry_mat adjoint;
  kry_scalar normal_target;

  bool has_strong_pc; // it costs far more than a reduction, and few iterations are expected
  bool has_single_pc; // so it is linear only to that precision
  bool has_cheap_pc;  // it only scales the rows
  bool has_no_pc;     // it only copies

  // A column that the cycle does not work on starts with r = 0.
  int64_t columns;
  kry_scalar is_running; // a KRY_BOOL for each: it has not left the cycle

  // For KRY_METHOD_RESUMES, if cycles are short since their precision is low; else NULL. It holds what the last cycle
  // left in it, in the scale of this one; or 0 to start afresh.
  kry_vec direction;
  // For KRY_METHOD_RECYCLES: U, and C = A M^-1 U, whose columns are orthonormal or 0. The cycle may replace them by any
  // others with that equation.
  kry_vec recycled, recycled_image;
} kry_cycle;

// Work objects, which the solver owns. Their entries are left from earlier solves. A solve has at most 512, and as many
// views. After a failure they are NULL, and the recording is spoiled.
//
// The first two have a column for each of the solve's, `count` times over. Vectors have the rows of x.
KRY_API kry_vec kry_cycle_vector(const kry_cycle *cycle, int64_t count);
KRY_API kry_scalar kry_cycle_scalar(const kry_cycle *cycle, kry_type type);
KRY_API kry_vec kry_cycle_vector_like(const kry_cycle *cycle, kry_vec like);
KRY_API kry_vec kry_cycle_panel(const kry_cycle *cycle, kry_type type, int64_t columns);
KRY_API kry_scalar kry_cycle_dense(const kry_cycle *cycle, kry_type type, int64_t rows, int64_t columns);
KRY_API kry_vec kry_cycle_columns(const kry_cycle *cycle, kry_vec v, kry_scalar first, kry_scalar count);
KRY_API kry_scalar kry_cycle_block(const kry_cycle *cycle, kry_scalar s, kry_scalar first_row, kry_scalar rows,
                                   kry_scalar first_column, kry_scalar columns);
KRY_API kry_scalar kry_cycle_entry(const kry_cycle *cycle, kry_scalar s, kry_scalar row, kry_scalar column);

// The norm that the solve was asked for, of a residual r with z = M^-1 r, into a KRY_F64.
KRY_API void kry_cycle_norm(const kry_cycle *cycle, kry_vec r, kry_vec z, kry_scalar norm);
// These three go column by column.
//
// Ends the solve with this reason, after this iteration, unless the true residual turns out to be small enough.
KRY_API void kry_cycle_fail_if(const kry_cycle *cycle, kry_scalar condition, kry_reason reason);
// The last call of an iteration, of which a cycle makes at least one. It counts it, and leaves the cycle if the
// estimate `norm` is small enough, or the solve must end.
KRY_API void kry_cycle_end_iteration(const kry_cycle *cycle, kry_scalar norm);
// Leaves the cycle with x as it is now; what becomes of that column afterwards does not matter. When all have left, it
// leaves the innermost loop.
KRY_API void kry_cycle_leave_if(const kry_cycle *cycle, kry_scalar condition);

enum {
  // It measures by kry_cycle_norm. Otherwise its estimate is of |r|.
  KRY_METHOD_ANY_NORM = 1,
  // It can be preconditioned on the left: A is then M^-1 A, and `pc` is none.
  KRY_METHOD_EITHER_SIDE = 2,
  KRY_METHOD_RESTARTS = 4,
  // A may have any shape, and the preconditioner is for A^H A.
  KRY_METHOD_LEAST_SQUARES = 8,
  // With KRY_NORM_NONE and no confirmation it needs no reduction: see `only_smooths`.
  KRY_METHOD_SMOOTHS = 16,
  KRY_METHOD_ONE_ITERATION = 32,
  // Its x stays good for a column that has left the cycle, so the solve need not keep a copy.
  KRY_METHOD_KEEPS_COLUMNS = 64,
  // Its columns share their search space.
  KRY_METHOD_BLOCK = 128,
  KRY_METHOD_RESUMES = 256,
  KRY_METHOD_RECYCLES = 512,
  // It is for Hermitian matrices, and only multiplies by A. So that may be a shell from kry_mat_fold.
  KRY_METHOD_HERMITIAN = 1024,
};

typedef struct {
  const char *name; // of at most 31 characters
  void (*record_cycle)(const kry_cycle *cycle);
  unsigned flags;
  // May be NULL. Writes `kept`, before the first solve and after new values. x and r are only work vectors here.
  void (*record_set_up)(const kry_cycle *cycle);
} kry_method;

// Copies it, for all solvers of this process, under a name that is not taken. There is room for 64.
KRY_API kry_status kry_method_register_sized(const kry_method *method, size_t size);
static inline kry_status kry_method_register(const kry_method *method) {
  return kry_method_register_sized(method, sizeof *method);
}

// The names, from 0, and then NULL.
KRY_API const char *kry_method_name(int number);

#ifdef __cplusplus
}
#endif
