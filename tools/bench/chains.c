// Recorded chains of five calls beside the same five of cuBLAS; and two chains on forked contexts beside the same two
// one after the other.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>

#include "tools/bench/timing.h"

enum { LARGE = 1 << 26, REPEATS = 20, SMALL = 1 << 14, TURNS = 4000, ROUNDS = 5 };
static const double factors[] = {0.99, 0.01, -0.005};

typedef struct {
  kry_vec vectors[3];
  kry_scalar dot, norm;
  kry_graph graph;
  int scaled, summed; // which vectors the first two calls write; the rest is on vector 2
} Chain;

static void fill(kry_context ctx, const Chain *chain) {
  for (int k = 0; k < 3; k++) must(kry_vec_random(ctx, kry_int(k), chain->vectors[k]));
  must(kry_context_synchronize(ctx));
}

// A scaling, two updates, a dot and a norm, which write one vector or all three. With `turns`, it is a loop.
static Chain record_chain(kry_context ctx, int64_t rows, bool writes_all, int turns) {
  Chain chain = {.scaled = writes_all ? 0 : 2, .summed = writes_all ? 1 : 2};
  kry_layout layout;
  must(kry_layout_create(ctx, rows, &layout));
  for (int k = 0; k < 3; k++) must(kry_vec_create(ctx, layout, KRY_F64, 1, &chain.vectors[k]));
  must(kry_scalar_create(ctx, KRY_F64, &chain.dot));
  must(kry_scalar_create(ctx, KRY_F64, &chain.norm));
  fill(ctx, &chain);
  kry_vec x = chain.vectors[0], y = chain.vectors[1], z = chain.vectors[2];
  kry_graph_begin(ctx);
  if (turns) kry_loop_begin(ctx, turns);
  kry_vec_scale(ctx, kry_real(factors[0]), chain.vectors[chain.scaled]);
  kry_vec_axpy(ctx, kry_real(factors[1]), x, chain.vectors[chain.summed]);
  kry_vec_axpy(ctx, kry_real(factors[2]), y, z);
  kry_vec_dot(ctx, y, z, chain.dot);
  kry_vec_norm(ctx, z, chain.norm);
  if (turns) kry_loop_end(ctx);
  must(kry_graph_end(ctx, &chain.graph));
  return chain;
}

// Its scalars stay on the device too, so no call waits. Gives the last norm.
static double time_cublas(kry_context ctx, const Chain *chain, cublasHandle_t blas, double *norm) {
  kry_array arrays[3];
  kry_stream stream;
  double *scalars;
  must(kry_malloc(ctx, KRY_MEMORY_CUDA, 5 * sizeof(double), (void **)&scalars));
  must(kry_memcpy(ctx, factors, sizeof factors, scalars));
  for (int k = 0; k < 3; k++)
    must(kry_vec_get_array(ctx, chain->vectors[k], KRY_MEMORY_CUDA, KRY_READ_WRITE, &arrays[k], &stream));
  double *x = arrays[0].data, *y = arrays[1].data, *z = arrays[2].data;
  cublasSetStream(blas, stream);
  cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
  must(kry_context_synchronize(ctx));
  double began = seconds_on(CLOCK_MONOTONIC);
  for (int k = 0; k < REPEATS; k++) {
    cublasDscal(blas, LARGE, scalars, arrays[chain->scaled].data, 1);
    cublasDaxpy(blas, LARGE, scalars + 1, x, 1, arrays[chain->summed].data, 1);
    cublasDaxpy(blas, LARGE, scalars + 2, y, 1, z, 1);
    cublasDdot(blas, LARGE, y, 1, z, 1, scalars + 3);
    cublasDnrm2(blas, LARGE, z, 1, scalars + 4);
  }
  must(kry_context_synchronize(ctx));
  double seconds = seconds_on(CLOCK_MONOTONIC) - began;
  for (int k = 0; k < 3; k++) must(kry_vec_restore_array(ctx, chain->vectors[k], &arrays[k]));
  must(kry_memcpy(ctx, scalars + 4, sizeof *norm, norm));
  must(kry_free(ctx, KRY_MEMORY_CUDA, scalars));
  return seconds / REPEATS;
}

static void compare_with_cublas(kry_context ctx, bool writes_all) {
  Chain chain = record_chain(ctx, LARGE, writes_all, 0);
  cublasHandle_t blas;
  if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) must(kry_error(KRY_ERR_DEVICE, "cuBLAS did not start"));
  double ours[ROUNDS], theirs[ROUNDS], our_norm = 0, their_norm = 0;
  for (int round = 0; round < ROUNDS; round++) {
    fill(ctx, &chain);
    theirs[round] = time_cublas(ctx, &chain, blas, &their_norm);
    fill(ctx, &chain);
    double began = seconds_on(CLOCK_MONOTONIC);
    for (int k = 0; k < REPEATS; k++) must(kry_graph_launch(ctx, chain.graph));
    must(kry_scalar_get_real(ctx, chain.norm, &our_norm));
    ours[round] = (seconds_on(CLOCK_MONOTONIC) - began) / REPEATS;
  }
  cublasDestroy(blas);
  if (!(fabs(our_norm / their_norm - 1) < 1e-10))
    must(kry_error(KRY_ERR_RUNTIME, "the norms are %g and %g", our_norm, their_norm));
  double our = median(ROUNDS, ours), their = median(ROUNDS, theirs);
  printf("A chain of five on 2^26 doubles that writes %s: cuBLAS %.0f us, Kryloom %.0f us, %.2f times as fast\n",
         writes_all ? "three vectors" : "one vector", their * 1e6, our * 1e6, their / our);
}

static double time_two_chains(kry_context ctx, const Chain *chains, bool take_turns) {
  kry_context forks[2];
  double began = seconds_on(CLOCK_MONOTONIC);
  for (int k = 0; k < 2; k++) must(kry_context_fork(ctx, &forks[k]));
  must(kry_graph_launch(forks[0], chains[0].graph));
  if (take_turns) must(kry_context_wait_for(forks[1], forks[0]));
  must(kry_graph_launch(forks[1], chains[1].graph));
  for (int k = 0; k < 2; k++) must(kry_context_join(ctx, forks[k]));
  must(kry_context_synchronize(ctx));
  return seconds_on(CLOCK_MONOTONIC) - began;
}

static void compare_overlap(kry_context ctx) {
  const Chain chains[] = {record_chain(ctx, SMALL, true, TURNS), record_chain(ctx, SMALL, true, TURNS)};
  double apart[ROUNDS], together[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    apart[round] = time_two_chains(ctx, chains, true);
    together[round] = time_two_chains(ctx, chains, false);
  }
  double in_turn = median(ROUNDS, apart), at_once = median(ROUNDS, together);
  printf("Two chains on 2^14 doubles, %d times each: in turn %.1f ms, forked %.1f ms, %.2f times as fast\n", TURNS,
         in_turn * 1e3, at_once * 1e3, in_turn / at_once);
}

int main(void) {
  kry_context ctx;
  must(kry_init(NULL, NULL, MPI_COMM_WORLD, &ctx));
  must(kry_context_set_device(ctx, KRY_DEVICE_CUDA));
  compare_with_cublas(ctx, false);
  compare_with_cublas(ctx, true);
  compare_overlap(ctx);
  must(kry_finalize(ctx));
  return 0;
}
