// Starting a solve.
#include "ops/solver/handle.h"

enum { MAX_HISTORY = 1000000, MAX_BLOCK_COLUMNS = 512, MAX_BLOCK_BASIS = 4000 };

typedef struct {
  const char *call;
  bool is_transposed;
  kry_vec b, x;
  int64_t history_length;
} Request;

[[nodiscard]] static kry_status check_vector(const char *call, kry_mat A, const char *name, kry_vec v, bool has_rows) {
  if (!v) return kry_error(KRY_ERR_ARGUMENT, "%s: %s is NULL", call, name);
  if (kry_vec_column_count(v) < 1)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s must have some columns, whose number no scalar gives", call, name);
  if (kry_vec_type(v) != kry_mat_type(A))
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s is %s, but A is %s", call, name, kry_type_name(kry_vec_type(v)),
                     kry_type_name(kry_mat_type(A)));
  if (!kry_layout_equal(kry_vec_layout(v), has_rows ? kry_mat_row_layout(A) : kry_mat_column_layout(A)))
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s does not have the %s layout of A", call, name,
                     has_rows ? "row" : "column");
  return KRY_OK;
}

[[nodiscard]] static kry_status check_columns(kry_solver solver, const Request *request) {
  long long columns = kry_vec_column_count(request->b), restart = solver->settings.restart;
  const kry_method *method = solver_method(solver);
  if (kry_vec_column_count(request->x) != columns)
    return kry_error(KRY_ERR_ARGUMENT, "%s: b has %lld columns, but x has %lld", request->call, columns,
                     (long long)kry_vec_column_count(request->x));
  if (!(method->flags & KRY_METHOD_BLOCK)) return KRY_OK;
  if (columns > MAX_BLOCK_COLUMNS)
    return kry_error(KRY_ERR_UNSUPPORTED, "%s: %s takes at most %d columns, not %lld", request->call, method->name,
                     MAX_BLOCK_COLUMNS, columns);
  if (!(method->flags & KRY_METHOD_RESTARTS) || (restart + 1) * columns <= MAX_BLOCK_BASIS + 1) return KRY_OK;
  return kry_error(KRY_ERR_UNSUPPORTED,
                   "%s: with %lld columns, %s takes a restart (-ksp_gmres_restart) of at most %lld", request->call,
                   columns, method->name, (MAX_BLOCK_BASIS + 1) / columns - 1);
}

static int64_t history_length(const Settings *settings, int64_t columns) {
  if (!settings->keeps_history && !(settings->monitors & (KRY_MONITOR_RESIDUAL | KRY_MONITOR_TRUE_RESIDUAL))) return 0;
  int64_t most = MAX_HISTORY / columns;
  return settings->max_iterations < most ? settings->max_iterations + 1 : most;
}

static void record_in_order(Frame *frame, kry_vec b, kry_vec x) {
  kry_context ctx = frame->cycle.ctx;
  const Reordered *reordered = &frame->solver->reordered;
  if (!reordered->ordering) {
    record_solve(frame, b, x);
    return;
  }
  kry_scatter scatter = kry_ordering_scatter(reordered->ordering);
  kry_vec ordered_b = frame_vector(frame), ordered_x = frame_vector(frame);
  kry_scatter_apply(ctx, scatter, KRY_FORWARD, KRY_INSERT, b, ordered_b);
  if (frame->settings->has_guess) kry_scatter_apply(ctx, scatter, KRY_FORWARD, KRY_INSERT, x, ordered_x);
  record_solve(frame, ordered_b, ordered_x);
  kry_scatter_apply(ctx, scatter, KRY_REVERSE, KRY_INSERT, ordered_x, x);
}

[[nodiscard]] static kry_status record(kry_context ctx, kry_solver solver, const Request *request, kry_scalar *report,
                                       kry_graph *graph) {
  Frame frame;
  KRY_TRY(kry_graph_begin(ctx));
  kry_status status = kry_context_refuse(ctx, frame_open(ctx, solver, request->is_transposed, &solver->work, &frame));
  frame.cycle.columns = kry_vec_column_count(request->b);
  frame.history_length = request->history_length;
  if (status == KRY_OK) record_in_order(&frame, request->b, request->x);
  frame_close(&frame);
  *report = frame.report;
  return kry_graph_end(ctx, graph);
}

[[nodiscard]] static kry_status prepare(kry_context ctx, kry_solver solver, const Request *request) {
  KRY_TRY(check_vector(request->call, solver->A, "b", request->b, !request->is_transposed));
  KRY_TRY(check_vector(request->call, solver->A, "x", request->x, request->is_transposed));
  const char *field = kry_mat_field_in(solver->A, request->x);
  if (field) return kry_error(KRY_ERR_ARGUMENT, "%s: x is the vector of A's field '%s'", request->call, field);
  KRY_TRY(solver_choose_method(solver));
  KRY_TRY(check_columns(solver, request));
  if (!request->is_transposed) return solver_prepare(ctx, solver);
  if (solver_is_least_squares(solver))
    return kry_error(KRY_ERR_UNSUPPORTED, "%s: for %s, give the solver the transpose itself", request->call,
                     solver_method(solver)->name);
  KRY_TRY(solver_prepare(ctx, solver));
  KRY_TRY(kry_pc_set_up_transpose(ctx, solver->pc));
  if (solver->converted.pc) KRY_TRY(kry_pc_set_up_transpose(ctx, solver->converted.pc));
  KRY_TRY(mirror_update(ctx, solver->ctx, MIRROR_TRANSPOSE, solver_matrix(solver), &solver->transposed));
  return solver_convert(ctx, solver, solver->transposed.matrix, &solver->converted.transposed);
}

// An outer solve records its nested one at every place that applies the preconditioner.
[[nodiscard]] static kry_status view_solve(kry_context ctx, kry_solver solver) {
  if (!kry_context_is_recording(ctx)) return kry_solver_view(solver);
  if (solver->was_viewed_in_recording) return KRY_OK;
  solver->was_viewed_in_recording = true;
  return kry_solver_view(solver);
}

[[nodiscard]] static kry_status start(kry_context ctx, kry_solver solver, Request request, kry_solve_handle *solve) {
  KRY_TRY(prepare(ctx, solver, &request));
  request.history_length = solve ? history_length(&solver->settings, kry_vec_column_count(request.b)) : 0;
  if (solve) KRY_TRY(handle_create(ctx, solver, kry_vec_column_count(request.b), request.history_length, solve));

  kry_graph graph = NULL;
  kry_scalar report = {0};
  kry_ticket ticket = 0;
  KRY_TRY(record(ctx, solver, &request, &report, &graph));
  kry_status status = solve ? kry_graph_launch_with_ticket(ctx, graph, &ticket) : kry_graph_launch(ctx, graph);
  kry_device device = kry_graph_last_device(graph);
  kry_device planned = device != KRY_DEVICE_AUTO ? device : kry_context_device_for(ctx, kry_vec_layout(request.x));
  if (status == KRY_OK) status = kry_graph_get_plan_info(ctx, graph, planned, &solver->plan_info);
  kry_graph_destroy(graph);
  KRY_TRY(status);

  if (solver->settings.views) KRY_TRY(view_solve(ctx, solver));
  if (solve && *solve) {
    (*solve)->ticket = ticket;
    (*solve)->device = device;
    KRY_TRY(kry_scalar_copy(ctx, report, (*solve)->report));
  }
  return kry_context_flush(ctx);
}

[[nodiscard]] static kry_status check_is_free(const char *call, kry_solver solver) {
  if (!solver) return no_solver(call);
  if (!solver->is_starting) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "%s: a solver cannot be used inside its own solve, as by its preconditioner", call);
}

[[nodiscard]] static kry_status serve(kry_context ctx, kry_solver solver, Request request, kry_solve_handle *solve) {
  KRY_TRY(kry_context_refuse(ctx, check_is_free(request.call, solver)));
  kry_solve_handle made = NULL;
  solver->is_starting = true;
  kry_status status = start(ctx, solver, request, solve ? &made : NULL);
  solver->is_starting = false;
  if (status == KRY_OK && solve)
    *solve = made;
  else
    kry_solve_destroy(made);
  return kry_context_refuse(ctx, status);
}

kry_status kry_solve(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x, kry_solve_handle *solve) {
  return serve(ctx, solver, (Request){__func__, false, b, x}, solve);
}

kry_status kry_solve_transpose(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x, kry_solve_handle *solve) {
  return serve(ctx, solver, (Request){__func__, true, b, x}, solve);
}
