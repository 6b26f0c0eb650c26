// Measures how much of a late message is hidden, on poisson27. Messages are late by half a product's time.
#include <kryloom.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/late_messages.h"

enum { ROUNDS = 15 };

typedef struct {
  kry_context ctx;
  kry_mat A;
  kry_vec b, x;
  kry_solver solver; // NULL for plain products
  int steps;
} Work;

static void must(kry_status status) {
  if (status == KRY_OK) return;
  fprintf(stderr, "%s\n", kry_error_message());
  exit(1);
}

static double seconds_for_a_step(const Work *work, Lateness lateness) {
  MPI_Barrier(MPI_COMM_WORLD);
  make_messages_late(lateness);
  double began = MPI_Wtime();
  if (work->solver) must(kry_solve(work->ctx, work->solver, work->b, work->x, NULL));
  for (int k = 0; k < work->steps && !work->solver; k++) must(kry_mat_mult(work->ctx, work->A, work->b, work->x));
  must(kry_context_synchronize(work->ctx));
  double seconds = (MPI_Wtime() - began) / work->steps;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static double median(double *values) {
  qsort(values, ROUNDS, sizeof *values, by_value);
  return values[ROUNDS / 2];
}

// The rounds with and without a delay take turns.
static void compare(const Work *work, const char *title, Lateness lateness, int messages) {
  double prompt[ROUNDS], added[ROUNDS];
  for (int round = -1; round < ROUNDS; round++) {
    int at = round < 0 ? 0 : round;
    prompt[at] = seconds_for_a_step(work, (Lateness){0});
    added[at] = seconds_for_a_step(work, lateness) - prompt[at];
  }
  double delay = messages * (lateness.reductions + lateness.halos);
  if (kry_context_rank(work->ctx) == 0)
    printf("| %s | %.1f | %.1f | %.1f | %.0f%% |\n", title, 1e6 * median(prompt), 1e6 * delay, 1e6 * median(added),
           100 * (1 - median(added) / delay));
  fflush(stdout);
}

static void compare_method(Work work, const char *method, const char *title, double delay) {
  must(kry_solver_create(work.ctx, work.A, &work.solver));
  must(kry_solver_set_type(work.solver, method));
  must(kry_solver_set_pc_type(work.solver, "jacobi"));
  must(kry_solver_set_tolerances(work.solver, 0, 0, work.steps));
  compare(&work, title, (Lateness){.reductions = delay}, strcmp(method, "cg") == 0 ? 2 : 1);
  kry_solver_destroy(work.solver);
}

static Work begin(char *device, int64_t side, char *overlap) {
  // Only MPI's messages can be delayed.
  char *words[] = {"overlap", "-kry_device", device, "-kry_overlap", overlap, "-kry_shared_memory", "off"};
  char **argv = words;
  Work work = {.steps = strcmp(device, "cuda") == 0 && side < 128 ? 150 : 40};
  must(kry_init(&(int){sizeof words / sizeof *words}, &argv, MPI_COMM_WORLD, &work.ctx));
  must(kry_mat_create_gallery(work.ctx, "poisson27", side, KRY_F64, &work.A));
  must(kry_vec_create(work.ctx, kry_mat_row_layout(work.A), KRY_F64, 1, &work.b));
  must(kry_vec_duplicate(work.ctx, work.b, &work.x));
  must(kry_vec_set(work.ctx, kry_real(1), work.b));
  return work;
}

static void end(Work work) {
  kry_vec_destroy(work.b);
  kry_vec_destroy(work.x);
  kry_mat_destroy(work.A);
  must(kry_finalize(work.ctx));
}

int main(int argc, char **argv) {
  if (argc != 3) must(kry_error(KRY_ERR_ARGUMENT, "usage: mpirun -n 2 overlap cpu|cuda SIDE"));
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  int64_t side = strtol(argv[2], NULL, 10);
  Work on = begin(argv[1], side, "on"), off = begin(argv[1], side, "off");
  double products[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) products[round] = seconds_for_a_step(&on, (Lateness){0});
  double delay = median(products) / 2;
  compare(&on, "a product, halos late", (Lateness){.halos = delay}, 1);
  compare(&off, "the same, without overlap", (Lateness){.halos = delay}, 1);
  compare_method(on, "pipecg", "pipecg, reductions late", delay);
  compare_method(off, "pipecg", "the same, without overlap", delay);
  compare_method(on, "cg", "cg, reductions late", delay);
  end(off);
  end(on);
  MPI_Finalize();
  return 0;
}
