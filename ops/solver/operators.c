// The matrix and preconditioner that a method sees, for a side, a precision, a transposed solve and a null space.
#include <stdlib.h>
#include <string.h>

#include "ops/solver/frame.h"

const NullSpace *frame_null_space(const Frame *frame, bool of_adjoint) {
  return of_adjoint != frame->is_transposed ? &frame->solver->adjoint_null_space : &frame->solver->null_space;
}

kry_vec frame_vector(const Frame *frame) {
  return kry_cycle_panel(&frame->cycle, kry_mat_type(frame->A), frame->cycle.columns);
}

[[nodiscard]] static kry_status apply_pc(const Frame *frame, kry_pc pc, kry_vec r, kry_vec z) {
  return (frame->is_transposed ? kry_pc_apply_transpose : kry_pc_apply)(frame->cycle.ctx, pc, r, z);
}

// The user's shell, and a null space, take vectors in the data's precision alone.
[[nodiscard]] static kry_status precondition(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  const Frame *frame = data;
  kry_solver solver = frame->solver;
  const NullSpace *space = frame_null_space(frame, false);
  bool is_converted = kry_vec_type(r) != kry_mat_type(frame->A);
  kry_pc pc = is_converted && solver->converted.pc ? solver->converted.pc : solver->pc;
  kry_vec result = z;
  if (is_converted && strcmp(kry_pc_type(pc), "shell") == 0) {
    kry_vec input = frame_vector(frame);
    result = frame_vector(frame);
    KRY_TRY(kry_vec_convert(ctx, r, input));
    r = input;
  }
  KRY_TRY(apply_pc(frame, pc, r, result));
  if (is_converted && space->basis && result == z) {
    result = frame_vector(frame);
    KRY_TRY(kry_vec_convert(ctx, z, result));
  }
  null_space_remove(frame->work, space, frame->is_transposed, result);
  return result == z ? KRY_OK : kry_vec_convert(ctx, result, z);
}

[[nodiscard]] static kry_status copy(kry_context ctx, void *data, kry_vec r, kry_vec z) {
  return kry_vec_copy(ctx, r, z);
}

[[nodiscard]] static kry_status multiply_and_precondition(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  const Frame *frame = data;
  KRY_TRY(kry_mat_mult(ctx, frame->cycle_matrix, x, frame->product));
  return kry_pc_apply(ctx, frame->pc, frame->product, y);
}

static bool has_pc(kry_solver solver, const char *type) {
  return solver->pc && strcmp(kry_pc_type(solver->pc), type) == 0;
}

kry_status frame_open(kry_context ctx, kry_solver solver, bool is_transposed, Workspace *work, Frame *frame) {
  const Settings *settings = &solver->settings;
  *frame = (Frame){.solver = solver,
                   .settings = settings,
                   .work = work,
                   .is_transposed = is_transposed,
                   .is_on_left = solver_is_on_left(solver),
                   .A = is_transposed ? solver->transposed.matrix : solver_matrix(solver),
                   .adjoint = solver->adjoint.matrix};
  frame->cycle = (kry_cycle){.ctx = ctx,
                             .prefix = solver->prefix,
                             .type = kry_mat_type(frame->A),
                             .wide = kry_type_in(kry_mat_type(frame->A), KRY_PRECISION_DOUBLE),
                             .norm_type = settings->norm_type,
                             .restart = settings->restart,
                             .kept = solver->kept,
                             .columns = 1,
                             .is_running = kry_bool(true)};
  frame->cycle.only_smooths = settings->norm_type == KRY_NORM_NONE && !settings->watcher &&
                              frame_has_flag(frame, KRY_METHOD_SMOOTHS) && !settings->confirms &&
                              solver_working_type(solver) == frame->cycle.type;
  frame->cycle.has_strong_pc = has_pc(solver, "gamg");
  frame->cycle.has_cheap_pc = (has_pc(solver, "jacobi") || has_pc(solver, "none")) &&
                              !frame_null_space(frame, false)->basis &&
                              kry_pc_is_single(solver->pc) == (kry_type_real(frame->cycle.type) == KRY_F32);
  frame->cycle.has_no_pc = frame->cycle.has_cheap_pc && has_pc(solver, "none");
  frame->cycle.has_single_pc = kry_pc_is_single(solver->pc);
  workspace_begin(work, ctx);
  KRY_TRY(kry_pc_create_shell(&(kry_pc_shell){frame, precondition}, &frame->pc));
  if (frame->is_on_left) KRY_TRY(kry_pc_create_shell(&(kry_pc_shell){NULL, copy}, &frame->no_pc));
  frame->cycle.pc = frame->is_on_left ? frame->no_pc : frame->pc;
  return KRY_OK;
}

kry_status frame_set_type(Frame *frame, kry_type type) {
  kry_cycle *cycle = &frame->cycle;
  const Converted *converted = &frame->solver->converted;
  cycle->type = type;
  cycle->adjoint = frame_is_converted(frame) ? converted->adjoint.matrix : frame->adjoint;
  frame->cycle_matrix = frame->A;
  if (frame_is_converted(frame))
    frame->cycle_matrix = frame->is_transposed ? converted->transposed.matrix : converted->A.matrix;
  if (frame->solver->folded.matrix && frame->solver->folded_from == frame->cycle_matrix)
    frame->cycle_matrix = frame->solver->folded.matrix;
  kry_mat_destroy(cycle->A);
  cycle->A = frame->is_on_left ? NULL : kry_mat_retain(frame->cycle_matrix);
  if (!frame->is_on_left) return KRY_OK;
  kry_layout layout = kry_mat_row_layout(frame->A);
  frame->product = kry_cycle_vector(cycle, 1);
  return kry_mat_create_shell(frame->solver->ctx, layout, layout, type,
                              &(kry_mat_shell){frame, multiply_and_precondition}, &cycle->A);
}

void frame_close(Frame *frame) {
  workspace_end(frame->work);
  kry_mat_destroy(frame->cycle.A);
  kry_pc_destroy(frame->pc);
  kry_pc_destroy(frame->no_pc);
}

[[nodiscard]] static kry_status record_set_up(kry_context ctx, kry_solver solver, Workspace *work) {
  Frame frame;
  kry_status status = frame_open(ctx, solver, false, work, &frame);
  kry_type type = solver_is_mixed(solver) ? kry_mat_type(solver->A) : solver_working_type(solver);
  if (status == KRY_OK) status = frame_set_type(&frame, type);
  if (status == KRY_OK) {
    kry_cycle *cycle = &frame.cycle;
    cycle->x = kry_cycle_vector(cycle, 1);
    cycle->r = work_vector(work, kry_mat_row_layout(frame.A), cycle->type, 1);
    kry_scalar_copy(ctx, kry_real(0), solver->kept);
    solver_method(solver)->record_set_up(cycle);
  }
  frame_close(&frame);
  workspace_clear(work);
  return status;
}

kry_status run_set_up(kry_context ctx, kry_solver solver) {
  KRY_TRY(kry_graph_begin(ctx));
  Workspace *work = calloc(1, sizeof *work);
  kry_context_refuse(ctx, work ? record_set_up(ctx, solver, work) : kry_error(KRY_ERR_MEMORY, "out of host memory"));
  free(work);
  kry_graph graph = NULL;
  KRY_TRY(kry_graph_end(ctx, &graph));
  kry_status status = kry_graph_launch(ctx, graph);
  kry_graph_destroy(graph);
  return status;
}
