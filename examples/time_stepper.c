// The heat equation by implicit steps. While one step is solved, the program's own kernel makes the next step's source,
// and the host draws the step before. No call asks for that: it follows from what each reads and writes.
//
//   time_stepper [-side N] [-steps N] [-frames FILE]
//
// It runs twice, the first time waiting after each part, and prints both times. Rank 0 draws its rows, as PGM images.
#include <kryloom.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "moving_source.h"

static const double time_step = 1e-3, diffusion = 0.5;

typedef struct {
  int64_t side, steps;
  FILE *frames;
  kry_solver solver;
  kry_vec u, rhs, source, snapshot;
  kry_scalar heat;
} Stepper;

// I + time_step * diffusion * the five-point Laplacian
static kry_status create_matrix(kry_context ctx, kry_layout layout, int64_t side, kry_mat *A) {
  int64_t rows = kry_layout_local_rows(layout), count = 0;
  int64_t *start = calloc(rows + 1, sizeof *start), *columns = calloc(5 * rows + 1, sizeof *columns);
  double *values = calloc(5 * rows + 1, sizeof *values), weight = time_step * diffusion * (double)(side * side);
  for (int64_t i = 0; i < rows && start && columns && values; start[++i] = count) {
    int64_t row = kry_layout_first_row(layout) + i;
    const int64_t neighbours[] = {row - side, row % side ? row - 1 : -1, row, (row + 1) % side ? row + 1 : -1,
                                  row + side};
    for (int k = 0; k < 5; k++) {
      if (neighbours[k] < 0 || neighbours[k] >= side * side) continue;
      columns[count] = neighbours[k];
      values[count++] = neighbours[k] == row ? 1 + 4 * weight : -weight;
    }
  }
  kry_status status = kry_mat_create_csr(ctx, layout, layout, KRY_F64, start, columns, values, A);
  free(start);
  free(columns);
  free(values);
  return status;
}

static void draw(kry_status status, const kry_array *u, void *argument) {
  const Stepper *stepper = argument;
  int64_t lines = u->rows / stepper->side;
  if (status != KRY_OK) return;
  fprintf(stepper->frames, "P5 %lld %lld 255\n", (long long)stepper->side, (long long)lines);
  for (int64_t row = 0; row < lines * stepper->side; row++)
    fputc((int)(255 * tanh(2000 * ((const double *)u->data)[row])), stepper->frames);
}

static kry_status make_source(kry_context ctx, const Stepper *stepper, int64_t step) {
  Source source = {(int)stepper->side, kry_layout_first_row(kry_vec_layout(stepper->u)), (double)step * time_step};
  kry_task_description task = {"source", source_on_host, source_on_gpu, &source, sizeof source};
  kry_access access = kry_access_vec(KRY_WRITE, stepper->source);
  return kry_task(ctx, &task, 1, &access);
}

static kry_status run(kry_context ctx, Stepper *stepper, bool waits, double *heat) {
  KRY_TRY(kry_vec_set(ctx, kry_real(0), stepper->u));
  KRY_TRY(make_source(ctx, stepper, 0));
  for (int64_t step = 0; step < stepper->steps; step++) {
    KRY_TRY(kry_vec_waxpy(ctx, kry_real(time_step), stepper->source, stepper->u, stepper->rhs));
    KRY_TRY(kry_vec_copy(ctx, stepper->u, stepper->snapshot));
    if (kry_context_rank(ctx) == 0) KRY_TRY(kry_vec_on_ready(ctx, stepper->snapshot, draw, stepper));
    if (waits) KRY_TRY(kry_context_synchronize(ctx));
    KRY_TRY(make_source(ctx, stepper, step + 1));
    if (waits) KRY_TRY(kry_context_synchronize(ctx));
    KRY_TRY(kry_solve(ctx, stepper->solver, stepper->rhs, stepper->u, NULL));
    if (waits) KRY_TRY(kry_context_synchronize(ctx));
  }
  KRY_TRY(kry_vec_sum(ctx, stepper->u, stepper->heat));
  KRY_TRY(kry_scalar_get_real(ctx, stepper->heat, heat));
  return kry_context_synchronize(ctx);
}

static double seconds_now(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static kry_status compare(kry_context ctx, Stepper *stepper) {
  double heat;
  KRY_TRY(run(ctx, stepper, true, &heat)); // compiles the kernels
  for (int waits = 1; waits >= 0; waits--) {
    (void)fseek(stepper->frames, 0, SEEK_SET); // fails for a pipe, which then receives the frames of each run
    double began = seconds_now();
    KRY_TRY(run(ctx, stepper, waits, &heat));
    if (kry_context_rank(ctx) == 0)
      printf("%s on %s: heat %.9e in %.1f ms\n", waits ? "waiting" : "overlapped",
             kry_device_name(kry_context_device_for(ctx, kry_vec_layout(stepper->u))), heat,
             1e3 * (seconds_now() - began));
  }
  return KRY_OK;
}

static kry_status simulate(kry_context ctx) {
  Stepper stepper = {.side = 384, .steps = 50};
  const char *path = "/dev/null";
  KRY_TRY(kry_options_get_int(ctx, "-side", &stepper.side));
  KRY_TRY(kry_options_get_int(ctx, "-steps", &stepper.steps));
  if (kry_context_rank(ctx) == 0) KRY_TRY(kry_options_get_string(ctx, "-frames", &path));
  if (stepper.side < 1 || stepper.side > 30000) return kry_error(KRY_ERR_ARGUMENT, "-side must be from 1 to 30000");

  kry_layout layout;
  kry_mat A;
  kry_vec *vectors[] = {&stepper.u, &stepper.rhs, &stepper.source, &stepper.snapshot};
  KRY_TRY(kry_layout_create(ctx, stepper.side * stepper.side, &layout));
  KRY_TRY(create_matrix(ctx, layout, stepper.side, &A));
  for (int k = 0; k < 4; k++) KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, vectors[k]));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &stepper.heat));
  KRY_TRY(kry_solver_create(ctx, A, &stepper.solver));
  KRY_TRY(kry_solver_set_pc_type(stepper.solver, "jacobi"));
  KRY_TRY(kry_solver_set_tolerances(stepper.solver, 1e-10, 0, 10000));

  stepper.frames = fopen(path, "w");
  kry_status status = stepper.frames ? compare(ctx, &stepper) : kry_error(KRY_ERR_FILE, "cannot write %s", path);
  if (stepper.frames) fclose(stepper.frames);
  for (int k = 0; k < 4; k++) kry_vec_destroy(*vectors[k]);
  kry_scalar_destroy(stepper.heat);
  kry_solver_destroy(stepper.solver);
  kry_mat_destroy(A);
  kry_layout_destroy(layout);
  return status;
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && simulate(ctx) == KRY_OK) return kry_finalize(ctx);
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
