#include <math.h>
#include <stdlib.h>

#include "tests/support/gate.h"
#include "tests/support/objects.h"

enum { N = 40 };

// The second difference, shifted by 1. Its k-th eigenvector is a sine.
static kry_mat make_chain(const Variant *variant, kry_layout layout) {
  Number *dense = make_numbers((int64_t)N * N);
  for (int at = 0; at < N * N; at++) dense[at] = at / N == at % N ? 3 : abs(at / N - at % N) == 1 ? -1 : 0;
  return make_matrix(variant, layout, layout, dense);
}

// The sum of three eigenvectors, times the chain to the power `power`.
static Number *waves(int power) {
  Number *values = make_numbers(N);
  for (int k = 1; k < 30; k += 10)
    for (int i = 0; i < N; i++)
      values[i] += pow(3 - 2 * cos(k * M_PI / (N + 1)), power) * sin(k * (i + 1) * M_PI / (N + 1));
  return values;
}

typedef struct {
  kry_solver solver;
  kry_vec b, x;
  kry_solve_handle solve;
} Job;

static Job make_job(const Variant *variant, const char *method) {
  kry_layout layout = make_layout(variant, N);
  return (Job){make_solver(variant, make_chain(variant, layout), method, "jacobi", 100 * variant->epsilon),
               make_vector(variant, layout, 1, waves(0)), make_vector(variant, layout, 1, NULL), NULL};
}

static void finish(const Variant *variant, const Job *job, int power) {
  kry_solve_result result;
  OK(kry_solve_wait(job->solve, &result));
  assert_int_equal(result.reason, KRY_CONVERGED_RTOL);
  expect_vector(variant, job->x, waves(power), 5000 * variant->epsilon);
}

static void a_solve_runs_inside_a_loop(const Variant *variant) {
  Job job = make_job(variant, variant->is_complex ? "gmres" : "cg");
  OK(kry_loop_begin(variant->ctx, 3));
  OK(kry_solve(variant->ctx, job.solver, job.b, job.x, &job.solve));
  OK(kry_vec_copy(variant->ctx, job.x, job.b));
  OK(kry_loop_end(variant->ctx));
  finish(variant, &job, -3);
}

typedef struct {
  int calls;
  double norms[10];
} Log;

// Takes the norm itself, by MPI.
static kry_status log_norm(const kry_array *arrays, void *argument) {
  Log *log = argument;
  double squares = 0;
  for (int64_t i = 0; i < arrays->rows; i++) squares += pow(cabs(load_number(arrays->data, i, arrays->type)), 2);
  MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  log->norms[log->calls++] = sqrt(squares);
  *(bool *)arrays[1].data = log->calls == 4;
  return KRY_OK;
}

static void a_host_task_runs_once_an_iteration(const Variant *variant) {
  static Log log;
  log = (Log){0};
  Job job = make_job(variant, "cg");
  kry_scalar enough = make_scalar(variant, KRY_BOOL);
  const kry_access accesses[] = {kry_access_vec(KRY_READ, job.x), kry_access_scalar(KRY_WRITE, enough)};
  OK(kry_loop_begin(variant->ctx, LENGTH(log.norms)));
  OK(kry_solve(variant->ctx, job.solver, job.b, job.x, &job.solve));
  OK(kry_host_task(variant->ctx, log_norm, &log, KRY_TASK_CALLS_MPI, LENGTH(accesses), accesses));
  OK(kry_loop_break_if(variant->ctx, enough));
  OK(kry_vec_copy(variant->ctx, job.x, job.b));
  OK(kry_loop_end(variant->ctx));
  finish(variant, &job, -4);
  OK(kry_context_synchronize(variant->ctx));

  assert_int_equal(log.calls, 4);
  for (int call = 0; call < log.calls; call++) {
    const Number *expected = waves(-1 - call);
    double squares = 0;
    for (int i = 0; i < N; i++) squares += pow(creal(expected[i]), 2);
    assert_true(fabs(log.norms[call] - sqrt(squares)) < 5000 * variant->epsilon);
  }
}

static void two_solves_are_in_flight_at_once(const Variant *variant) {
  Job first = make_job(variant, "cg"), second = make_job(variant, "bcgs");
  kry_context fork = NULL;
  static sem_t gate;
  // On several ranks they communicate in call order, so only on one can the second overtake the first.
  bool overtakes = variant->ranks == 1;
  OK(kry_context_fork(variant->ctx, &fork));
  if (overtakes) gate_close(variant->ctx, first.b, &gate);
  OK(kry_solve(variant->ctx, first.solver, first.b, first.x, &first.solve));
  OK(kry_solve(fork, second.solver, second.b, second.x, &second.solve));
  kry_context_destroy(fork);
  finish(variant, &second, -1);
  if (overtakes) gate_open(&gate);
  finish(variant, &first, -1);
}

static Variant on_communicator(const Variant *variant, MPI_Comm comm) {
  Variant other = *variant;
  other.ctx = init_like(variant, comm);
  other.rank = kry_context_rank(other.ctx);
  other.ranks = kry_context_ranks(other.ctx);
  return other;
}

static void a_split_communicator_works_beside_self(const Variant *variant) {
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, variant->rank % 2, variant->rank, &half);
  const Variant variants[] = {on_communicator(variant, half), on_communicator(variant, MPI_COMM_SELF), *variant};
  MPI_Comm_free(&half);
  Job jobs[LENGTH(variants)];
  for (int k = 0; k < LENGTH(variants); k++) jobs[k] = make_job(&variants[k], "cg");
  for (int k = 0; k < LENGTH(variants); k++)
    OK(kry_solve(variants[k].ctx, jobs[k].solver, jobs[k].b, jobs[k].x, &jobs[k].solve));
  if (variant->ranks > 1)
    REFUSED(KRY_ERR_ARGUMENT, "another root context", kry_vec_scale(variants[1].ctx, kry_real(2), jobs[2].x));
  for (int k = LENGTH(variants) - 1; k >= 0; k--) finish(&variants[k], &jobs[k], -1);
  OK(kry_finalize(variants[0].ctx));
  OK(kry_finalize(variants[1].ctx));
}

// On rank 0 the private vectors have equal layouts, and on the others not.
static void private_sizes_do_not_shape_messages(const Variant *variant) {
  Variant self = on_communicator(variant, MPI_COMM_SELF);
  kry_context ctx = variant->ctx;
  kry_vec first = make_vector(&self, make_layout(&self, 4), 1, NULL),
          second = make_vector(&self, make_layout(&self, 4 + variant->rank), 1, NULL);
  kry_vec shared = make_vector(variant, make_layout(variant, 2), 1, (Number[]){3, 4});
  kry_scalar private_norm = make_scalar(variant, KRY_F64), factor = make_scalar(variant, KRY_F64),
             norm = make_scalar(variant, KRY_F64);
  int64_t reductions[2];
  kry_graph graph = NULL;
  kry_plan_info info;
  OK(kry_graph_begin(ctx));
  OK(kry_vec_norm(ctx, first, private_norm));
  OK(kry_vec_norm(ctx, shared, norm));
  OK(kry_vec_norm(ctx, second, factor));
  OK(kry_vec_axpy(ctx, factor, shared, shared));
  OK(kry_vec_norm(ctx, shared, norm));
  OK(kry_graph_end(ctx, &graph));
  OK(kry_graph_get_plan_info(ctx, graph, KRY_DEVICE_CPU, &info));
  reductions[0] = -(reductions[1] = info.reductions);
  MPI_Allreduce(MPI_IN_PLACE, reductions, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  assert_int_equal(-reductions[0], reductions[1]);
  OK(kry_graph_launch(ctx, graph));
  kry_graph_destroy(graph);
  assert_true(read_real(variant, norm) == 5);
  OK(kry_finalize(self.ctx));
}

// Rank 0 stays on the CPU.
static void ranks_may_use_different_devices(const Variant *variant) {
  Variant mixed = *variant;
  OK(kry_context_fork(variant->ctx, &mixed.ctx));
  if (variant->rank == 0) OK(kry_context_set_device(mixed.ctx, KRY_DEVICE_CPU));
  Job job = make_job(&mixed, "gmres");
  OK(kry_solve(mixed.ctx, job.solver, job.b, job.x, &job.solve));
  finish(&mixed, &job, -1);
  OK(kry_context_join(variant->ctx, mixed.ctx));
}

const Test composition_tests[] = {TEST(a_solve_runs_inside_a_loop, 0),
                                  TEST(a_host_task_runs_once_an_iteration, 0),
                                  TEST(two_solves_are_in_flight_at_once, 0),
                                  TEST(a_split_communicator_works_beside_self, F64_ONLY),
                                  TEST(private_sizes_do_not_shape_messages, F64_ONLY | SEVERAL_RANKS),
                                  TEST(ranks_may_use_different_devices, F64_ONLY | CUDA_ONLY | SEVERAL_RANKS),
                                  {0}};
