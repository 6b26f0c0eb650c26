// Solvers. By default preconditioning is on the right, and convergence is reported only when the true residual confirms
// it: |b - A x| <= max(rtol |b|, atol). Every rank must use the same settings. docs/solvers.md lists the methods.
#pragma once

#include <kryloom/graph.h>
#include <kryloom/precond.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_solver_s *kry_solver;
typedef struct kry_solve_s *kry_solve_handle;

// PETSc's names and numbers: positive for convergence.
typedef enum {
  KRY_CONVERGED_ITERATING = 0,             // only in a stopping test; no result has it
  KRY_CONVERGED_RTOL_NORMAL_EQUATIONS = 1, // with more rows than columns: |a^H r| <= rtol |a| |r| for each column a
  KRY_CONVERGED_RTOL = 2,
  KRY_CONVERGED_ATOL = 3,
  KRY_CONVERGED_ITS = 4, // only with KRY_NORM_NONE
  KRY_CONVERGED_USER = 8,
  KRY_DIVERGED_ITS = -3,
  KRY_DIVERGED_DTOL = -4,
  KRY_DIVERGED_BREAKDOWN = -5,
  KRY_DIVERGED_INDEFINITE_PC = -8,
  KRY_DIVERGED_NANORINF = -9,
  KRY_DIVERGED_INDEFINITE_MAT = -10,
  KRY_DIVERGED_PC_FAILED = -11, // the command's word for KRY_ERR_PRECONDITIONER; a method of the user's may give it
  KRY_DIVERGED_USER = -12,      // also for a solve that was cancelled
} kry_reason;

KRY_API const char *kry_reason_name(kry_reason reason);

// The solver keeps A, and takes its options from `ctx`. Only lsqr takes a matrix that is not square.
KRY_API kry_status kry_solver_create(kry_context ctx, kry_mat A, kry_solver *solver);
KRY_API void kry_solver_destroy(kry_solver solver);

// The preconditioner is built from P, or from A if P is NULL. Each solve follows their new values, which a derived
// matrix gets only from kry_mat_refresh.
KRY_API kry_status kry_solver_set_matrices(kry_solver solver, kry_mat A, kry_mat P);
// By default, or with NULL: cg if A is Hermitian with a positive diagonal, lsqr if it is not square, and else gmres;
// but fgmres if the preconditioner iterates, and gmres for a restricted asm. Of the caller's preconditioner only the
// type is known. The choice is made anew for another A, preconditioner or prefix, but not for new values.
KRY_API kry_status kry_solver_set_type(kry_solver solver, const char *type);
KRY_API kry_status kry_solver_set_pc_type(kry_solver solver, const char *type);
// A preconditioner of the caller's, which the solver keeps until another, or a type, is set.
KRY_API kry_status kry_solver_set_pc(kry_solver solver, kry_pc pc);
// Whether solves leave the preconditioner as it is when the matrices get new values.
KRY_API kry_status kry_solver_set_reuse_pc(kry_solver solver, bool reuse);
// At first 1e-5, 0 and 10000. (PETSc's atol of 1e-50 would accept x = 0 for a tiny b.)
KRY_API kry_status kry_solver_set_tolerances(kry_solver solver, double rtol, double atol, int64_t max_iterations);
// So that one can be changed alone. Any of the three may be NULL.
KRY_API kry_status kry_solver_get_tolerances(kry_solver solver, double *rtol, double *atol, int64_t *max_iterations);
// A solve gives up when its residual is this many times b, and the first residual. At first 1e10.
KRY_API kry_status kry_solver_set_divergence_tolerance(kry_solver solver, double divtol);
// GMRES's basis size, from 1 to 4000; at first 30.
KRY_API kry_status kry_solver_set_restart(kry_solver solver, int64_t restart);
// How many of those gcrodr keeps from one cycle and solve to the next, and bgcrodr for each column. At first, and with
// 0, a third of them.
KRY_API kry_status kry_solver_set_recycle(kry_solver solver, int64_t count);
// The next solve starts without them. That is also needed after one that ended in an error, which marks them.
KRY_API kry_status kry_solver_forget_recycled(kry_solver solver);
// In which the method and the preconditioner work, on converted copies of the matrices. x, and the residual that is
// judged, keep the data's. Mixed precision gives single at most half of the iterations. A shell matrix cannot
// be converted.
KRY_API kry_status kry_solver_set_precision(kry_solver solver, kry_precision precision);
// KRY_ORDER_ flags, at first none. The solver then works on a renumbered copy of A; b and x keep the user's numbering.
KRY_API kry_status kry_solver_set_order(kry_solver solver, unsigned order);
// Whether x holds a first guess. Otherwise solves start from zero.
KRY_API kry_status kry_solver_set_initial_guess_nonzero(kry_solver solver, bool nonzero);

// What the tolerances are about, for the residual r and for b alike. A solve that confirms needs |r| to meet them too.
typedef enum {
  KRY_NORM_NONE = 0,             // nothing: the solve makes all its iterations
  KRY_NORM_PRECONDITIONED = 1,   // |M^-1 r|
  KRY_NORM_UNPRECONDITIONED = 2, // |r|, the default
  KRY_NORM_NATURAL = 3,          // the root of r^H M^-1 r
} kry_norm_type;

// It matters to gmres, pgmres, bcgs and pipebcgs. By default they take the left only for KRY_NORM_PRECONDITIONED.
typedef enum { KRY_PC_SIDE_DEFAULT = -1, KRY_PC_LEFT = 0, KRY_PC_RIGHT = 1 } kry_pc_side;

KRY_API kry_status kry_solver_set_norm_type(kry_solver solver, kry_norm_type type);
KRY_API kry_status kry_solver_set_pc_side(kry_solver solver, kry_pc_side side);
// For a solver inside another: without confirmation it trusts the method's estimate, and reports that as the residual.
// A smoother with KRY_NORM_NONE then takes no norm at all, and reports 0.
KRY_API kry_status kry_solver_set_confirmation(kry_solver solver, bool confirms);

// Collective, and waits. For a singular A: columns that span its null space, and that of A^H. Either may be NULL. They
// are copied, and need only be independent. x then gains no part in the first, and b's part in the second is ignored,
// also in the result's norms. They last until the solver is given another A. The next set-up or solve checks them,
// once, against the values that A has outside any recording: see -ksp_null_space_tol.
KRY_API kry_status kry_solver_set_null_space(kry_solver solver, kry_vec of_matrix, kry_vec of_adjoint);

// Records calls that set the KRY_INT `reason`, which comes as 0, to a kry_reason. It sees each iteration's estimate of
// the norm, and then the true one, which alone can make a solve converge. So it may see an iteration twice.
// All four scalars have an entry for each column.
typedef kry_status (*kry_stopping_test)(kry_context ctx, void *data, kry_scalar iteration, kry_scalar norm,
                                        kry_scalar rhs_norm, kry_scalar reason);
// In place of the two tolerances, or NULL for them again.
KRY_API kry_status kry_solver_set_stopping_test(kry_solver solver, kry_stopping_test test, void *data);

// Records calls that read x as it is after each iteration. That costs a pass over x, and for GMRES over its basis.
typedef kry_status (*kry_watcher)(kry_context ctx, void *data, kry_vec x);
KRY_API kry_status kry_solver_set_watcher(kry_solver solver, kry_watcher watcher, void *data); // or NULL

// Whether solves keep their residual norms, up to a million in all, for kry_solve_get_history.
KRY_API kry_status kry_solver_set_history(kry_solver solver, bool keep);

enum {
  KRY_MONITOR_RESIDUAL = 1,
  KRY_MONITOR_TRUE_RESIDUAL = 2, // which costs a product in each iteration
  KRY_MONITOR_REASON = 4,
};

// What kry_solve_wait prints, on rank 0.
KRY_API kry_status kry_solver_set_monitor(kry_solver solver, unsigned monitors);

// With "sub_", the solver and its preconditioner read -sub_ksp_type and so on. It has at most 63 characters.
KRY_API kry_status kry_solver_set_prefix(kry_solver solver, const char *prefix);
// A preconditioner reads its own options when it is built. After a solve, kry_solver_set_pc_type has it read them
// again.
KRY_API kry_status kry_solver_set_from_options(kry_solver solver);

// The method and preconditioner in use, given or chosen. Before the set-up, choosing is collective.
KRY_API const char *kry_solver_type(kry_solver solver);
KRY_API const char *kry_solver_pc_type(kry_solver solver);
// Borrowed until the next call that is given the solver; kry_pc_retain keeps it. NULL before the set-up. It belongs to
// the matrix that the solver works on: with an order that is the renumbered copy, and so are the vectors that it takes.
KRY_API kry_pc kry_solver_pc(kry_solver solver);

// Collective. Chooses, reorders and builds the preconditioner now, rather than in the first solve. That waits for A.
KRY_API kry_status kry_solver_set_up(kry_solver solver);
// Collective, and can be recorded. Takes the matrices' new values now, also if solves reuse the preconditioner.
// If it has to build that anew, for another pattern or matrix, graphs that were recorded before keep the former one.
KRY_API kry_status kry_solver_refresh(kry_context ctx, kry_solver solver);
// Collective. Sets up, and prints the settings on rank 0. A solver with a prefix and without confirmation counts as
// nested: it is shown as it is, which is not collective.
KRY_API kry_status kry_solver_view(kry_solver solver);

// What an iteration of the last solve's deepest loop costs. With poly or ksp, that loop is the preconditioner's.
KRY_API kry_status kry_solver_get_plan_info_sized(kry_solver solver, kry_plan_info *info, size_t size);
static inline kry_status kry_solver_get_plan_info(kry_solver solver, kry_plan_info *info) {
  return kry_solver_get_plan_info_sized(solver, info, sizeof *info);
}

// Collective. Starts solving A x = b, and returns: x can be used in further calls at once. It may be part of a
// recording. Each column is solved to its own tolerance. `solve` may be NULL; otherwise it must be given to
// kry_solve_wait or kry_solve_destroy.
KRY_API kry_status kry_solve(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x, kry_solve_handle *solve);
// The same for A^T x = b. The first call makes the transposes of A and of the preconditioner.
// Make it before recording a refresh that is to serve those too. For A^H x = b, conjugate b before it and x after it.
KRY_API kry_status kry_solve_transpose(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x,
                                       kry_solve_handle *solve);

// Of one column.
typedef struct {
  kry_reason reason;
  int64_t iterations;
  double residual_norm; // |b - A x|, from x, whichever norm the tolerances are about. See also the null space
  double rhs_norm;
  kry_device device; // on this rank; KRY_DEVICE_AUTO for a recorded solve, which goes with its graph
  int64_t column;
  int64_t converted_iterations; // those that ran in another precision than the data's
} kry_solve_result;

// Waits for this solve alone, and destroys the handle. For a recorded solve it tells of the last time that it ran,
// and gives KRY_ERR_STATE if it never has. A solve that did not converge is no error: check the reason. Of several
// columns it tells of the first that did not, or else of the first that took the most iterations.
KRY_API kry_status kry_solve_wait_sized(kry_solve_handle solve, kry_solve_result *result, size_t size);
static inline kry_status kry_solve_wait(kry_solve_handle solve, kry_solve_result *result) {
  return kry_solve_wait_sized(solve, result, sizeof *result);
}

// Waits too, but keeps the handle.
KRY_API kry_status kry_solve_get_column_sized(kry_solve_handle solve, int64_t column, kry_solve_result *result,
                                              size_t size);
static inline kry_status kry_solve_get_column(kry_solve_handle solve, int64_t column, kry_solve_result *result) {
  return kry_solve_get_column_sized(solve, column, result, sizeof *result);
}

// Can be recorded, and does not wait. Sets a KRY_BOOL for each column, so that a loop can stop at a solve that fails.
KRY_API kry_status kry_solve_has_converged(kry_context ctx, kry_solve_handle solve, kry_scalar has_converged);
// Whether kry_solve_wait would return at once.
KRY_API kry_status kry_solve_poll(kry_solve_handle solve, bool *has_ended);
// Like kry_cancel. The solve ends with KRY_DIVERGED_USER and the x that it has reached, unless it converges first.
// A recorded one is cancelled with its graph, and is refused here.
KRY_API kry_status kry_solve_cancel(kry_solve_handle solve);
// Waits, and copies at most `capacity` residual norms: the first, then the method's estimate after each iteration.
// The first call takes the column that kry_solve_wait tells of.
KRY_API kry_status kry_solve_get_history(kry_solve_handle solve, int64_t capacity, double *norms, int64_t *count);
KRY_API kry_status kry_solve_get_column_history(kry_solve_handle solve, int64_t column, int64_t capacity, double *norms,
                                                int64_t *count);
// Gives up the handle without waiting.
KRY_API void kry_solve_destroy(kry_solve_handle solve);

#ifdef __cplusplus
}
#endif
