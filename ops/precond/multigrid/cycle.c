// V and W cycles. Each product writes a vector that it does not read, so all that follows it joins its kernel.
#include "ops/precond/multigrid/multigrid.h"

// A W cycle doubles the work of recording with each level, so from this one down it is a V.
enum { DEEPEST_W_LEVEL = 6 };

// The next iterate is x + momentum (x - the one before) + length W (b - A x).
typedef struct {
  double momentum, length;
} Step;

// Chebyshev's polynomials of the fourth kind need no lower bound of the spectrum (Lottes, 2023).
static Step step_of(Smoother smoother, int64_t number) {
  if (smoother == L1_JACOBI) return (Step){0, 1};
  double k = (double)number;
  return (Step){k > 0 ? (2 * k - 1) / (2 * k + 3) : 0, (8 * k + 4) / (2 * k + 3)};
}

// On one level. NULL stands for zero.
typedef struct {
  const Level *level;
  const Vectors *vectors;
  kry_vec b, current, previous;
} Iterates;

static kry_vec spare_vector(const Iterates *iterates) {
  const kry_vec *spare = iterates->vectors->work;
  while (*spare == iterates->current || *spare == iterates->previous) spare++;
  return *spare;
}

[[nodiscard]] static kry_status take_residual(kry_context ctx, const Iterates *iterates, kry_vec r) {
  if (!iterates->current) return kry_vec_copy(ctx, iterates->b, r);
  KRY_TRY(kry_mat_mult(ctx, iterates->level->A, iterates->current, r));
  return kry_vec_aypx(ctx, kry_real(-1), iterates->b, r);
}

[[nodiscard]] static kry_status take_step(kry_context ctx, Step step, const Iterates *iterates, kry_vec next) {
  kry_scalar length = kry_real(step.length), of_current = kry_real(1 + step.momentum);
  KRY_TRY(take_residual(ctx, iterates, next));
  KRY_TRY(kry_vec_pointwise_multiply(ctx, iterates->level->weights, next, next));
  if (!iterates->current) return kry_vec_scale(ctx, length, next);
  if (!iterates->previous || step.momentum == 0) return kry_vec_axpby(ctx, of_current, iterates->current, length, next);
  return kry_vec_axpbypcz(ctx, of_current, iterates->current, kry_real(-step.momentum), iterates->previous, length,
                          next);
}

// Ends in `last`, unless that is NULL.
[[nodiscard]] static kry_status smooth(kry_context ctx, const Settings *settings, kry_vec last, Iterates *iterates) {
  for (int64_t number = 0; number < settings->degree; number++) {
    kry_vec next = last && number == settings->degree - 1 ? last : spare_vector(iterates);
    KRY_TRY(take_step(ctx, step_of(settings->smoother, number), iterates, next));
    iterates->previous = iterates->current;
    iterates->current = next;
  }
  iterates->previous = NULL;
  return KRY_OK;
}

static const Vectors *vectors_for(const Level *level, kry_vec b) {
  return kry_vec_column_count(b) == 1 ? &level->narrow : &level->wide;
}

[[nodiscard]] static kry_status visit(kry_context ctx, const Multigrid *multigrid, int number, bool has_guess,
                                      kry_vec b, kry_vec x) {
  if (number == multigrid->count - 1) return coarsest_solve(ctx, &multigrid->coarsest, b, x);
  const Settings *settings = &multigrid->settings;
  const Level *level = &multigrid->levels[number];
  const Vectors *coarse = vectors_for(level + 1, b);
  Iterates iterates = {level, vectors_for(level, b), b, has_guess ? x : NULL};
  KRY_TRY(smooth(ctx, settings, NULL, &iterates));

  kry_vec spare = spare_vector(&iterates);
  KRY_TRY(take_residual(ctx, &iterates, spare));
  KRY_TRY(kry_mat_mult(ctx, level->R, spare, coarse->b));
  KRY_TRY(visit(ctx, multigrid, number + 1, false, coarse->b, coarse->x));
  if (settings->is_w_cycle && number + 2 < multigrid->count && number < DEEPEST_W_LEVEL)
    KRY_TRY(visit(ctx, multigrid, number + 1, true, coarse->b, coarse->x));
  KRY_TRY(kry_mat_mult(ctx, level->P, coarse->x, spare));
  KRY_TRY(kry_vec_axpy(ctx, kry_real(1), iterates.current, spare));

  iterates.current = spare;
  return smooth(ctx, settings, x, &iterates);
}

[[nodiscard]] static kry_status widen(kry_context ctx, int64_t columns, Level *level) {
  const Vectors *narrow = &level->narrow;
  if (narrow->b) KRY_TRY(fit_work(ctx, narrow->b, columns, &level->wide.b));
  if (narrow->x) KRY_TRY(fit_work(ctx, narrow->x, columns, &level->wide.x));
  for (int k = 0; k < WORK_VECTORS && narrow->work[k]; k++)
    KRY_TRY(fit_work(ctx, narrow->work[k], columns, &level->wide.work[k]));
  return KRY_OK;
}

kry_status run_cycle(kry_context ctx, Multigrid *multigrid, kry_vec b, kry_vec x) {
  for (int number = 0; number < multigrid->count && kry_vec_column_count(b) > 1; number++)
    KRY_TRY(widen(ctx, kry_vec_column_count(b), &multigrid->levels[number]));
  return visit(ctx, multigrid, 0, false, b, x);
}
