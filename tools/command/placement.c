#include "tools/command/placement.h"

#include <math.h>

#include "tools/command/progress.h"

static constexpr double spare_memory = 1.02;
static constexpr double least_change = 0.02;

// A process that no launcher started has no MPI.
static void reduce(kry_context ctx, void *values, int count, MPI_Datatype type, MPI_Op operation) {
  if (kry_context_ranks(ctx) > 1) MPI_Allreduce(MPI_IN_PLACE, values, count, type, operation, MPI_COMM_WORLD);
}

// The solve is recorded, and never launched.
[[nodiscard]] static kry_status measure_row_bytes(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x,
                                                  double *row_bytes) {
  kry_graph graph = NULL;
  kry_plan_info plan = {0};
  KRY_TRY(kry_graph_begin(ctx));
  kry_solve(ctx, solver, b, x, NULL);
  kry_status status = kry_graph_end(ctx, &graph);
  if (status == KRY_OK) status = kry_graph_get_plan_info(ctx, graph, KRY_DEVICE_CUDA, &plan);
  kry_graph_destroy(graph);
  KRY_TRY(kry_context_agree(ctx, status));
  int64_t rows = kry_layout_local_rows(kry_vec_layout(b));
  bool is_on_gpu = kry_context_device_for(ctx, kry_vec_layout(b)) == KRY_DEVICE_CUDA;
  *row_bytes = is_on_gpu && rows > 0 ? ceil(spare_memory * (double)plan.bytes / (double)rows) : 0;
  reduce(ctx, row_bytes, 1, MPI_DOUBLE, MPI_MAX);
  return KRY_OK;
}

kry_status revise_balance(kry_context ctx, kry_solver solver, kry_vec b, kry_vec x, bool *has_changed) {
  bool balances = false;
  double row_bytes = 0;
  KRY_TRY(kry_options_get_bool(ctx, "-kry_balance", &balances));
  KRY_TRY(kry_options_get_real(ctx, "-kry_balance_row_bytes", &row_bytes));
  if (!balances || row_bytes > 0 || kry_context_ranks(ctx) == 1) return KRY_OK;
  KRY_TRY(measure_row_bytes(ctx, solver, b, x, &row_bytes));
  if (row_bytes == 0) return KRY_OK;

  char text[32];
  snprintf(text, sizeof text, "%.0f", row_bytes);
  kry_layout former = kry_vec_layout(b), revised = NULL;
  KRY_TRY(kry_context_agree(ctx, kry_options_set(ctx, "-kry_balance_row_bytes", text)));
  KRY_TRY(kry_layout_create(ctx, kry_layout_rows(former), &revised));
  const int64_t *before = kry_layout_ranges(former), *after = kry_layout_ranges(revised);
  for (int rank = 0; rank < kry_context_ranks(ctx); rank++) {
    double had = (double)(before[rank + 1] - before[rank]), gets = (double)(after[rank + 1] - after[rank]);
    *has_changed |= fabs(gets - had) > least_change * had + 1;
  }
  kry_layout_destroy(revised);
  return KRY_OK;
}

void note_placement(kry_context ctx, kry_layout rows, Outcome *outcome) {
  kry_device own = outcome->result.device;
  if (own == KRY_DEVICE_AUTO) own = kry_context_device_for(ctx, rows);
  bool is_on_gpu = own == KRY_DEVICE_CUDA;
  enum { RANKS, ROWS, BYTES, TOO_LARGE, TOTALS };
  int64_t totals[TOTALS] = {is_on_gpu, is_on_gpu ? kry_layout_local_rows(rows) : 0, is_on_gpu ? outcome->plan.bytes : 0,
                            !is_on_gpu && kry_count(KRY_COUNT_TOO_LARGE_FOR_GPU) > 0};
  reduce(ctx, totals, TOTALS, MPI_INT64_T, MPI_SUM);
  outcome->ranks = kry_context_ranks(ctx);
  outcome->rows_on_gpus = totals[ROWS];
  outcome->gpu_bytes = totals[BYTES];
  outcome->devices = kry_device_name(own);
  if (totals[RANKS] % outcome->ranks != 0) outcome->devices = is_on_gpu ? "cuda,cpu" : "cpu,cuda";
  if (totals[TOO_LARGE] == 0 || kry_context_rank(ctx) != 0) return;
  progress_say(NULL);
  fprintf(stderr, "kryloom: the solve does not fit in the GPU's memory, and ran on the CPU\n");
}
