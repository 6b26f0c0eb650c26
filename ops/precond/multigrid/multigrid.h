// Algebraic multigrid by smoothed aggregation. Level 0 is the finest.
#pragma once

#include "ops/precond/inverses.h"

enum { MAX_LEVELS = 25, WORK_VECTORS = 3 };

typedef enum { CHEBYSHEV, L1_JACOBI } Smoother;

typedef struct {
  kry_aggregation aggregation;
  int64_t coarse_limit, most_levels;
  int64_t degree; // of the smoother: its steps before the coarse correction, and again after it
  Smoother smoother;
  bool is_w_cycle;
} Settings;

// What a cycle needs on a level. The finest has no b and x, and the coarsest no work.
typedef struct {
  kry_vec b, x, work[WORK_VECTORS];
} Vectors;

typedef struct {
  kry_mat A;
  Vectors narrow; // of one column, which the set-up uses too
  Vectors wide;   // of as many as the last cycle with several had
  // What the diagonal would be if nothing had cancelled since level 0, and so the scale of its rounding errors.
  kry_vec magnitudes;

  // The rest is for all but the coarsest.
  kry_mat tentative, filtered; // as kry_mat_aggregate gives them
  kry_mat P, R;
  bool is_smoothed; // otherwise P is the tentative one
  kry_mat shares;   // gives the next level its magnitudes
  kry_mat moduli;   // of A, for l1-Jacobi
  // The smoother multiplies residuals by these. They scale the spectrum of A to at most 1.
  kry_vec weights;
  kry_scalar extremes; // of the spectrum of D^-1 A
} Level;

// Start from {0}, and free it also after a failure.
typedef struct {
  kry_mat gathered; // all of the matrix on rank 0, and none of it on the others
  Inverses dense;
  kry_pc sparse; // in place of those two, for a large matrix
} Coarsest;

typedef struct {
  Settings settings;
  int count;
  Level levels[MAX_LEVELS];
  Coarsest coarsest;
} Multigrid;

// After the settings.
[[nodiscard]] kry_status hierarchy_build(const Source *source, Multigrid *multigrid);
// All but the coarsest level's solver.
[[nodiscard]] kry_status hierarchy_refresh(kry_context ctx, const Multigrid *multigrid);
void hierarchy_free(const Multigrid *multigrid);

// The steps from a level to the next. They do not wait.
[[nodiscard]] kry_status weigh_by_spectrum(kry_context ctx, const Level *level);
[[nodiscard]] kry_status weigh_by_row_sums(kry_context ctx, const Level *level);
[[nodiscard]] kry_status smooth_prolongator(kry_context ctx, const Level *level);
[[nodiscard]] kry_status guard_coarse_diagonal(kry_context ctx, const Level *level);
// Waits. Uses the coarse level's vectors.
[[nodiscard]] kry_status estimate_coarse_entries(kry_context ctx, const Level *level, double budget, double *entries);

// x = M^-1 b
[[nodiscard]] kry_status run_cycle(kry_context ctx, Multigrid *multigrid, kry_vec b, kry_vec x);

[[nodiscard]] kry_status coarsest_build(kry_context ctx, kry_mat A, Coarsest *coarsest);
[[nodiscard]] kry_status coarsest_refresh(kry_context ctx, const Coarsest *coarsest);
[[nodiscard]] kry_status coarsest_solve(kry_context ctx, const Coarsest *coarsest, kry_vec b, kry_vec x);
void coarsest_free(const Coarsest *coarsest);
