#include "ops/solver/recycling.h"

int64_t recycled_count(const Settings *settings) {
  return settings->recycle > 0 ? settings->recycle : (settings->restart + 2) / 3;
}

kry_status kry_solver_forget_recycled(kry_solver solver) {
  if (!solver) return no_solver(__func__);
  for (int k = 0; k < 2; k++) {
    kry_vec_destroy(solver->recycled[k]);
    solver->recycled[k] = NULL;
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status copy_first_columns(kry_context ctx, int64_t count, kry_vec from, kry_vec to) {
  kry_vec source = NULL, target = NULL;
  kry_status status = kry_vec_columns_view(ctx, from, kry_int(0), kry_int(count), &source);
  if (status == KRY_OK) status = kry_vec_columns_view(ctx, to, kry_int(0), kry_int(count), &target);
  if (status == KRY_OK) status = kry_vec_copy(ctx, source, target);
  kry_vec_destroy(source);
  kry_vec_destroy(target);
  return status;
}

// On the solver's own context, so that a recording does not repeat it. As many columns carry over as fit.
[[nodiscard]] static kry_status resize(const Frame *frame, int64_t columns, kry_vec *space) {
  kry_context ctx = frame->solver->ctx;
  int64_t former = kry_vec_column_count(*space);
  if (former == columns) return KRY_OK;
  kry_vec made = NULL;
  KRY_TRY(kry_vec_create(ctx, kry_mat_column_layout(frame->A), frame->cycle.type, columns, &made));
  kry_status status = kry_vec_set(ctx, kry_real(0), made);
  if (status == KRY_OK && former > 0)
    status = copy_first_columns(ctx, former < columns ? former : columns, *space, made);
  kry_vec_destroy(*space);
  *space = made;
  return status == KRY_OK ? kry_context_flush(ctx) : status;
}

// As many columns at a time as the solve has, which is what its operators are made for.
static void find_image(const Frame *frame, kry_vec space, kry_vec image) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_scalar first = kry_cycle_dense(cycle, KRY_INT, 1, 1), width = kry_int(cycle->columns);
  kry_loop_begin(ctx, kry_vec_column_count(space) / cycle->columns);
  kry_loop_index(ctx, first);
  kry_scalar_mul(ctx, first, width, first);
  kry_pc_apply(ctx, cycle->pc, kry_cycle_columns(cycle, space, first, width), cycle->x);
  kry_mat_mult(ctx, cycle->A, cycle->x, kry_cycle_columns(cycle, image, first, width));
  kry_loop_end(ctx);
}

Recycling recycling_begin(Frame *frame) {
  kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  int64_t count = recycled_count(frame->settings) * (frame_has_flag(frame, KRY_METHOD_BLOCK) ? cycle->columns : 1);
  int64_t padded = (count + cycle->columns - 1) / cycle->columns * cycle->columns;
  kry_vec *space = &frame->solver->recycled[frame_is_converted(frame)],
          image = kry_cycle_panel(cycle, cycle->type, padded);
  kry_context_refuse(ctx, resize(frame, padded, space));
  cycle->recycled = kry_cycle_columns(cycle, *space, kry_int(0), kry_int(count));
  cycle->recycled_image = kry_cycle_columns(cycle, image, kry_int(0), kry_int(count));
  Recycling recycling = {*space, image, kry_cycle_dense(cycle, KRY_BOOL, 1, 1), kry_cycle_scalar(cycle, KRY_F64)};
  kry_vec_set(ctx, kry_real(0), image);
  kry_scalar_copy(ctx, kry_bool(true), recycling.is_stale);
  return recycling;
}

void recycling_begin_cycle(const Frame *frame, const Recycling *recycling) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_scalar norms = kry_cycle_dense(cycle, KRY_F64, 1, kry_vec_column_count(cycle->recycled));
  kry_scalar has_vectors = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
  kry_scalar_copy(ctx, frame->measure, recycling->former_measure);
  kry_if_begin(ctx, recycling->is_stale);
  kry_vec_set(ctx, kry_real(0), recycling->image);
  kry_vec_norm(ctx, cycle->recycled, norms);
  kry_scalar_any(ctx, norms, has_vectors);
  kry_if_begin(ctx, has_vectors);
  find_image(frame, recycling->space, recycling->image);
  recycling_end_cycle(frame);
  kry_if_end(ctx);
  kry_if_end(ctx);
}

// A space that has made a residual grow is given up.
void recycling_judge(const Frame *frame, const Recycling *recycling) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  kry_scalar bound = kry_cycle_scalar(cycle, KRY_F64), has_drifted = frame->stop, has_grown = frame->flag;
  kry_scalar is_spoiled = kry_cycle_dense(cycle, KRY_BOOL, 1, 1);
  kry_scalar_mul(ctx, kry_real(2), frame->estimate, bound);
  kry_scalar_less(ctx, bound, frame->measure, has_drifted);
  kry_scalar_any(ctx, has_drifted, recycling->is_stale);
  kry_scalar_less(ctx, recycling->former_measure, frame->measure, has_grown);
  kry_scalar_and(ctx, has_grown, has_drifted, has_grown);
  kry_scalar_any(ctx, has_grown, is_spoiled);
  kry_if_begin(ctx, is_spoiled);
  kry_vec_set(ctx, kry_real(0), recycling->space);
  kry_if_end(ctx);
}

// Dividing by a small pivot would spoil the equation between the two, so such a column is dropped; as is one that is
// not finite.
void recycling_end_cycle(const Frame *frame) {
  const kry_cycle *cycle = &frame->cycle;
  kry_context ctx = cycle->ctx;
  int64_t count = kry_vec_column_count(cycle->recycled);
  kry_scalar floors = kry_cycle_dense(cycle, KRY_F64, 1, count),
             factor = kry_cycle_dense(cycle, cycle->type, count, count);
  kry_scalar is_finite = kry_cycle_dense(cycle, KRY_BOOL, count, count);
  kry_vec_norm(ctx, cycle->recycled_image, floors);
  kry_scalar_mul(ctx, kry_real(kry_type_real(cycle->type) == KRY_F32 ? 1e-3 : 1e-7), floors, floors);
  kry_vec_qr(ctx, floors, cycle->recycled_image, factor, kry_no_scalar());
  kry_scalar_is_finite(ctx, factor, is_finite);
  kry_scalar_select(ctx, is_finite, factor, kry_real(0), factor);
  kry_vec_solve_upper(ctx, factor, cycle->recycled);
}
