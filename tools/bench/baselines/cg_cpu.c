// The CPU baseline: Jacobi-preconditioned CG in float64 with OpenMP, for b = 1 and x0 = 0, without a stopping test.
//
//   OMP_NUM_THREADS=T bench_baseline_cpu POINTS SIDE
//
// Prints a line for each variant: its name, the microseconds of an iteration (the median of five solves), and the
// residual norm after 20 iterations.
#include <math.h>
#include <stdatomic.h>

#include "tools/bench/baselines/poisson.h"
#include "tools/bench/measurement.h"

enum { CHECKED_ITERATIONS = 20, TIMED_SOLVES = 5, STRIP_LENGTH = 512, MAX_THREADS = 256, CACHE_LINE_PAIR = 128 };
typedef enum { PASS_PRODUCT, PASS_RESIDUAL, PASS_DIRECTION, PASS_COUNT } Pass;

// A thread's shares of the dot products. A stopping test would read residual_square.
typedef struct {
  alignas(CACHE_LINE_PAIR) double of_pass[PASS_COUNT];
  double residual_square;
} PartialSums;

typedef struct {
  int first_row, end_row;
  int strip_length; // With a short strip, each operation finds the rows of the previous one in the L1 cache.
  PartialSums *sums;
} Part;

static PoissonMatrix matrix;
static double *x, *r, *p, *q, *z;
static PartialSums partial_sums[MAX_THREADS];
static int thread_count;

[[gnu::noinline]] static void multiply_rows(int first, int end) {
  for (int i = first; i < end; i++) {
    double sum = 0;
    for (int k = matrix.row_starts[i]; k < matrix.row_starts[i + 1]; k++)
      sum += matrix.values[k] * p[matrix.columns[k]];
    q[i] = sum;
  }
}

[[gnu::noinline]] static double compute_dot(int first, int end, const double *u, const double *v) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = first; i < end; i++) sum += u[i] * v[i];
  return sum;
}

// v = s u + t v
[[gnu::noinline]] static void compute_axpby(int first, int end, double s, const double *restrict u, double t,
                                            double *restrict v) {
  for (int i = first; i < end; i++) v[i] = (s * u[i]) + (t * v[i]);
}

[[gnu::noinline]] static void apply_jacobi(int first, int end) {
  for (int i = first; i < end; i++) z[i] = matrix.inverse_diagonal[i] * r[i];
}

static void run_pass(Pass pass, const Part *part, double alpha, double beta) {
  double sum = 0, residual_square = 0;
  for (int first = part->first_row; first < part->end_row; first += part->strip_length) {
    int end = part->end_row - first < part->strip_length ? part->end_row : first + part->strip_length;
    if (pass == PASS_PRODUCT) {
      multiply_rows(first, end);
      sum += compute_dot(first, end, p, q);
    } else if (pass == PASS_RESIDUAL) {
      compute_axpby(first, end, -alpha, q, 1, r);
      residual_square += compute_dot(first, end, r, r);
      apply_jacobi(first, end);
      sum += compute_dot(first, end, r, z);
    } else {
      compute_axpby(first, end, alpha, p, 1, x);
      compute_axpby(first, end, 1, z, beta, p);
    }
  }
  part->sums->of_pass[pass] = sum;
  part->sums->residual_square = residual_square;
}

static void wait_at_barrier(void) {
  alignas(CACHE_LINE_PAIR) static atomic_int arrival_count, phase;
  int own_phase = atomic_load(&phase);
  if (atomic_fetch_add(&arrival_count, 1) == thread_count - 1) {
    atomic_store(&arrival_count, 0);
    atomic_store(&phase, own_phase + 1);
  }
  while (atomic_load(&phase) == own_phase) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

// Returns the dot product of `pass` once all threads have ended it.
static double reduce_pass(Pass pass) {
  wait_at_barrier();
  double sum = 0;
  for (int thread = 0; thread < thread_count; thread++) sum += partial_sums[thread].of_pass[pass];
  return sum;
}

static void iterate_on_part(const Part *part, int iteration_count, double rz) {
  for (int iteration = 0; iteration < iteration_count; iteration++) {
    run_pass(PASS_PRODUCT, part, 0, 0);
    double alpha = rz / reduce_pass(PASS_PRODUCT);
    run_pass(PASS_RESIDUAL, part, alpha, 0);
    double next_rz = reduce_pass(PASS_RESIDUAL);
    run_pass(PASS_DIRECTION, part, alpha, next_rz / rz);
    wait_at_barrier();
    rz = next_rz;
  }
}

// Returns the microseconds of an iteration.
static double time_solve(int strip_length, int iteration_count) {
  int64_t row_count = matrix.row_count;
  for (int i = 0; i < row_count; i++) {
    x[i] = 0;
    r[i] = 1;
    p[i] = matrix.inverse_diagonal[i];
  }
  double rz = compute_dot(0, matrix.row_count, r, p), start_time = seconds_on(CLOCK_MONOTONIC);
#pragma omp parallel for schedule(static, 1) num_threads(thread_count)
  for (int thread = 0; thread < thread_count; thread++) {
    Part part = {(int)(row_count * thread / thread_count), (int)(row_count * (thread + 1) / thread_count), strip_length,
                 &partial_sums[thread]};
    iterate_on_part(&part, iteration_count, rz);
  }
  return 1e6 * (seconds_on(CLOCK_MONOTONIC) - start_time) / iteration_count;
}

static void measure_variant(const char *name, int strip_length) {
  time_solve(strip_length, CHECKED_ITERATIONS);
  double residual_norm = sqrt(compute_dot(0, matrix.row_count, r, r)), microseconds[TIMED_SOLVES];
  for (int k = 0; k < TIMED_SOLVES; k++)
    microseconds[k] = time_solve(strip_length, matrix.row_count < 1000000 ? 100 : CHECKED_ITERATIONS);
  printf("%s\t%.2f\t%.9e\n", name, median(TIMED_SOLVES, microseconds), residual_norm);
}

int main(int argc, char **argv) {
  matrix = create_poisson_matrix(argc, argv);
#pragma omp parallel reduction(+ : thread_count)
  thread_count++;
  if (thread_count > MAX_THREADS) thread_count = MAX_THREADS;
  double **vectors[] = {&x, &r, &p, &q, &z};
  for (int k = 0; k < LENGTH(vectors); k++) *vectors[k] = must_allocate(matrix.row_count, sizeof(double));
  measure_variant("a sweep per op", matrix.row_count);
  measure_variant("fused in strips", STRIP_LENGTH);
  for (int k = 0; k < LENGTH(vectors); k++) free(*vectors[k]);
  free_poisson_matrix(&matrix);
  return 0;
}
