// Solves ten systems in turn, twice, and checks each answer against the x that b was made from on the host.
// It prints the GPU memory that they need together, in MB, the evictions, and the solves that ran on the GPU.
// This is a program of its own since -kry_gpu_memory holds for a whole process.
#include <kryloom.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SYSTEMS = 10, ROWS = 200000, MOST_ENTRIES = 5 * ROWS };

typedef struct {
  kry_solver solver;
  kry_vec b, x;
  kry_solve_handle solve;
} System;

static double values[MOST_ENTRIES], entries[ROWS];
static int64_t row_start[ROWS + 1], columns[MOST_ENTRIES];

static double solution(int number, int64_t row) {
  return sin((double)(row * (number + 1)));
}

static kry_status create_system(kry_context ctx, kry_layout layout, int number, System *system) {
  const int64_t offsets[] = {-100 - number, -1, 0, 1, 100 + number};
  for (int64_t row = 0, count = 0; row < ROWS; row_start[++row] = count) {
    entries[row] = 0;
    for (int k = 0; k < 5; k++) {
      if (row + offsets[k] < 0 || row + offsets[k] >= ROWS) continue;
      columns[count] = row + offsets[k];
      values[count] = offsets[k] == 0 ? 5 + number + cos((double)row) / 2 : -1;
      entries[row] += values[count] * solution(number, columns[count]);
      count++;
    }
  }
  kry_mat A;
  KRY_TRY(kry_mat_create_csr(ctx, layout, layout, KRY_F64, row_start, columns, values, &A));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, &system->b));
  KRY_TRY(kry_vec_duplicate(ctx, system->b, &system->x));
  KRY_TRY(kry_vec_set_values(ctx, entries, system->b));
  KRY_TRY(kry_solver_create(ctx, A, &system->solver));
  kry_mat_destroy(A);
  KRY_TRY(kry_solver_set_pc_type(system->solver, "jacobi"));
  return kry_solver_set_tolerances(system->solver, 1e-12, 0, 1000);
}

// Each round doubles b, so that the first round's x cannot pass for the second's.
static kry_status check(kry_context ctx, const System *system, int number, double scale, int *on_gpu) {
  kry_solve_result result;
  KRY_TRY(kry_solve_wait(system->solve, &result));
  KRY_TRY(kry_vec_get_values(ctx, system->x, entries));
  for (int64_t row = 0; row < ROWS; row++)
    if (result.reason <= 0 || !(fabs(entries[row] - scale * solution(number, row)) < 1e-8))
      return kry_error(KRY_ERR_STATE, "system %d is wrong in row %lld", number, (long long)row);
  *on_gpu += result.device == KRY_DEVICE_CUDA;
  return kry_vec_scale(ctx, kry_real(2), system->b);
}

static kry_status run(kry_context ctx) {
  System systems[SYSTEMS];
  kry_layout layout;
  KRY_TRY(kry_layout_create(ctx, ROWS, &layout));
  for (int k = 0; k < SYSTEMS; k++) KRY_TRY(create_system(ctx, layout, k, &systems[k]));
  kry_layout_destroy(layout);
  int on_gpu = 0;
  for (int round = 1; round <= 2; round++) {
    for (System *system = systems; system < systems + SYSTEMS; system++)
      KRY_TRY(kry_solve(ctx, system->solver, system->b, system->x, &system->solve));
    for (int k = 0; k < SYSTEMS; k++) KRY_TRY(check(ctx, &systems[k], k, round, &on_gpu));
  }
  double bytes = 0;
  for (const System *system = systems; system < systems + SYSTEMS; system++) {
    kry_plan_info plan;
    KRY_TRY(kry_solver_get_plan_info(system->solver, &plan));
    bytes += (double)plan.bytes;
    kry_solver_destroy(system->solver);
    kry_vec_destroy(system->b);
    kry_vec_destroy(system->x);
  }
  printf("%.1f %lld %d\n", 1e-6 * bytes, (long long)kry_count(KRY_COUNT_EVICTIONS), on_gpu);
  return kry_finalize(ctx);
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && run(ctx) == KRY_OK) return 0;
  fprintf(stderr, "%s\n", kry_error_message());
  return 2;
}
