// 64 independent solves of four sizes. Nothing places them or runs them side by side but their data.
//
//   sweep [-way in-turn|cuda|cpu|auto|busy] [-rounds N] [-recorded]
//
// It prints the median time of each way, or of the one that is named. `in-turn` waits for each solve on the GPU before
// it starts the next, and `busy` is `auto` while a large solve runs on the GPU. With -kry_trace it draws them.
// -recorded keeps each solve as a graph, which the caller starts in a fraction of the time.
#include <kryloom.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SOLVES = 64, MOST_ROUNDS = 1000, WARM_UP_ROUNDS = 4, BUSY_SIDE = 160, BUSY_ITERATIONS = 600 };

typedef struct {
  const char *name;
  kry_device device;
  bool waits, keeps_gpu_busy;
} Way;

static const Way ways[] = {{"in-turn", KRY_DEVICE_CUDA, .waits = true},
                           {"cuda", KRY_DEVICE_CUDA},
                           {"cpu", KRY_DEVICE_CPU},
                           {"auto", KRY_DEVICE_AUTO},
                           {"busy", KRY_DEVICE_AUTO, .keeps_gpu_busy = true}};

typedef struct {
  kry_context ctx;
  kry_solver solver;
  kry_vec b, x;
  kry_solve_handle solve;
  kry_graph graph; // or NULL
} System;

static kry_status create_system(kry_context root, kry_device device, int64_t side, System *system) {
  kry_mat A;
  KRY_TRY(kry_context_create(root, &system->ctx));
  kry_context ctx = system->ctx;
  KRY_TRY(kry_context_set_device(ctx, device));
  KRY_TRY(kry_mat_create_gallery(ctx, "poisson7", side, KRY_F64, &A));
  KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(A), KRY_F64, 1, &system->b));
  KRY_TRY(kry_vec_duplicate(ctx, system->b, &system->x));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), system->b));
  KRY_TRY(kry_solver_create(ctx, A, &system->solver));
  kry_mat_destroy(A);
  KRY_TRY(kry_solver_set_pc_type(system->solver, "jacobi"));
  KRY_TRY(kry_solver_set_tolerances(system->solver, 1e-8, 0, 10000));
  return kry_solver_set_up(system->solver);
}

static kry_status record(System *system) {
  KRY_TRY(kry_solver_set_reuse_pc(system->solver, true));
  KRY_TRY(kry_graph_begin(system->ctx));
  kry_solve(system->ctx, system->solver, system->b, system->x, &system->solve);
  return kry_graph_end(system->ctx, &system->graph);
}

static void destroy_system(const System *system) {
  kry_graph_destroy(system->graph);
  kry_solver_destroy(system->solver);
  kry_vec_destroy(system->b);
  kry_vec_destroy(system->x);
  kry_context_destroy(system->ctx);
}

static kry_status start(System *system) {
  if (system->graph) return kry_graph_launch(system->ctx, system->graph);
  return kry_solve(system->ctx, system->solver, system->b, system->x, &system->solve);
}

static kry_status check_result(const System *system, kry_device *device) {
  kry_solve_result result;
  KRY_TRY(kry_solve_wait(system->solve, &result));
  *device = result.device;
  return result.reason > 0 ? KRY_OK : kry_error(KRY_ERR_STATE, "a solve ended with %s", kry_reason_name(result.reason));
}

static kry_status finish(const System *system, int *on_gpu) {
  kry_device device = kry_graph_last_device(system->graph);
  KRY_TRY(system->graph ? kry_context_synchronize(system->ctx) : check_result(system, &device));
  *on_gpu += device == KRY_DEVICE_CUDA;
  return KRY_OK;
}

static kry_status sweep(const Way *way, System *systems, int *on_gpu) {
  *on_gpu = 0;
  for (int k = 0; k < SOLVES; k++) {
    KRY_TRY(start(&systems[k]));
    if (way->waits) KRY_TRY(finish(&systems[k], on_gpu));
  }
  for (int k = 0; k < SOLVES && !way->waits; k++) KRY_TRY(finish(&systems[k], on_gpu));
  return KRY_OK;
}

static double seconds_now(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

// The first rounds compile, and measure the devices.
static kry_status time_rounds(const Way *way, int64_t rounds, System *systems, System *large) {
  double seconds[MOST_ROUNDS];
  int on_gpu = 0;
  for (int64_t round = -WARM_UP_ROUNDS; round < rounds; round++) {
    if (way->keeps_gpu_busy) KRY_TRY(start(large));
    double began = seconds_now();
    KRY_TRY(sweep(way, systems, &on_gpu));
    if (round >= 0) seconds[round] = seconds_now() - began;
    if (way->keeps_gpu_busy) KRY_TRY(kry_solve_wait(large->solve, NULL));
  }
  qsort(seconds, rounds, sizeof *seconds, by_value);
  if (kry_context_rank(systems->ctx) == 0)
    printf("%-8s %8.2f ms, %2d of the last %d on the GPU\n", way->name, 1e3 * seconds[rounds / 2], on_gpu, SOLVES);
  return KRY_OK;
}

static kry_status try_way(kry_context root, const Way *way, int64_t rounds) {
  static const int sides[] = {32, 24, 16, 12};
  System systems[SOLVES] = {0}, large = {0};
  KRY_TRY(kry_stage_begin(root, way->name));
  for (int k = 0; k < SOLVES; k++) KRY_TRY(create_system(root, way->device, sides[k * 4 / SOLVES], &systems[k]));
  bool is_recorded = false;
  KRY_TRY(kry_options_get_bool(root, "-recorded", &is_recorded));
  for (int k = 0; k < SOLVES && is_recorded; k++) KRY_TRY(record(&systems[k]));
  if (way->keeps_gpu_busy) {
    KRY_TRY(create_system(root, KRY_DEVICE_CUDA, BUSY_SIDE, &large));
    KRY_TRY(kry_solver_set_tolerances(large.solver, 0, 0, BUSY_ITERATIONS));
  }
  KRY_TRY(time_rounds(way, rounds, systems, &large));
  for (int k = 0; k < SOLVES && is_recorded; k++) KRY_TRY(check_result(&systems[k], &(kry_device){0}));
  for (int k = 0; k < SOLVES; k++) destroy_system(&systems[k]);
  destroy_system(&large);
  return kry_stage_end(root);
}

static kry_status try_ways(kry_context ctx) {
  const char *named = NULL;
  int64_t rounds = 15;
  KRY_TRY(kry_options_get_string(ctx, "-way", &named));
  KRY_TRY(kry_options_get_int(ctx, "-rounds", &rounds));
  if (rounds < 1 || rounds > MOST_ROUNDS) return kry_error(KRY_ERR_ARGUMENT, "-rounds needs 1 to %d", MOST_ROUNDS);
  int tried = 0;
  for (const Way *way = ways; way < ways + sizeof ways / sizeof *ways; way++) {
    bool is_possible = kry_device_count(ctx) > 1 || (way->device != KRY_DEVICE_CUDA && !way->keeps_gpu_busy);
    if (named ? strcmp(named, way->name) != 0 : !is_possible) continue;
    KRY_TRY(try_way(ctx, way, rounds));
    tried++;
  }
  return tried > 0 ? KRY_OK : kry_error(KRY_ERR_ARGUMENT, "-way needs in-turn, cuda, cpu, auto or busy");
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && try_ways(ctx) == KRY_OK && kry_finalize(ctx) == KRY_OK)
    return 0;
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
