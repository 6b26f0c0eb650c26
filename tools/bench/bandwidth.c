// Each vector operation's share of the GPU's copy bandwidth, as a name and a number on each line. Every call is
// launched alone, and timed by the host's clock.
//
//   bench_bandwidth LOG2_ROWS TYPE
#include <cuda_runtime_api.h>
#include <string.h>

#include "tools/bench/timing.h"

enum { PANEL = 12, WARM_UPS = 3, REPEATS = 40 };

typedef struct {
  kry_context ctx;
  double seconds_a_pass; // over one vector, at the copy's rate
  int calls;
  double began;
} Meter;

// The condition of a loop around one call. `passes` is how many vectors the call must read and write.
static bool goes_on(Meter *meter, const char *name, double passes) {
  must(kry_context_flush(meter->ctx));
  if (meter->calls == WARM_UPS || meter->calls == WARM_UPS + REPEATS) must(kry_context_synchronize(meter->ctx));
  if (meter->calls == WARM_UPS) meter->began = seconds_on(CLOCK_MONOTONIC);
  if (meter->calls++ < WARM_UPS + REPEATS) return true;
  printf("%s %.4f\n", name, passes * meter->seconds_a_pass * REPEATS / (seconds_on(CLOCK_MONOTONIC) - meter->began));
  meter->calls = 0;
  return false;
}

static double time_a_pass(kry_context ctx, kry_vec x, kry_vec y) {
  kry_array from, to;
  kry_stream stream;
  must(kry_vec_get_array(ctx, x, KRY_MEMORY_CUDA, KRY_READ, &from, &stream));
  must(kry_vec_get_array(ctx, y, KRY_MEMORY_CUDA, KRY_WRITE, &to, &stream));
  size_t bytes = from.rows * kry_type_size(from.type);
  double times[3];
  for (int round = 0; round < LENGTH(times); round++) {
    double began = seconds_on(CLOCK_MONOTONIC);
    for (int k = 0; k < REPEATS; k++) cudaMemcpyAsync(to.data, from.data, bytes, cudaMemcpyDeviceToDevice, stream);
    must(kry_context_synchronize(ctx));
    times[round] = (seconds_on(CLOCK_MONOTONIC) - began) / (2 * REPEATS);
  }
  must(kry_vec_restore_array(ctx, x, &from));
  must(kry_vec_restore_array(ctx, y, &to));
  double seconds = median(LENGTH(times), times);
  printf("cudaMemcpy,GB/s %.0f\n", 1e-9 * (double)bytes / seconds);
  return seconds;
}

static kry_vec random_vector(kry_context ctx, kry_layout layout, kry_type type, int64_t columns) {
  static int seed;
  kry_vec v;
  must(kry_vec_create(ctx, layout, type, columns, &v));
  must(kry_vec_random(ctx, kry_int(++seed), v));
  must(kry_context_flush(ctx));
  return v;
}

typedef struct {
  kry_vec x, y, z, panel;
  kry_scalar weights;
} Operands;

static void measure_updates(Meter *meter, const Operands *operands) {
  static const kry_type other_precision[] = {KRY_F64, KRY_F32, KRY_C64, KRY_C32};
  kry_context ctx = meter->ctx;
  kry_vec x = operands->x, y = operands->y, z = operands->z, panel = operands->panel;
  kry_scalar half = kry_real(0.5), weights = operands->weights;
  kry_vec other = random_vector(ctx, kry_vec_layout(x), other_precision[kry_vec_type(x)], 1);
  double other_share = kry_type_real(kry_vec_type(x)) == KRY_F32 ? 2 : 0.5;
  while (goes_on(meter, "set", 1)) must(kry_vec_set(ctx, half, z));
  while (goes_on(meter, "random", 1)) must(kry_vec_random(ctx, kry_int(3), z));
  while (goes_on(meter, "copy", 2)) must(kry_vec_copy(ctx, x, z));
  while (goes_on(meter, "convert", 1 + other_share)) must(kry_vec_convert(ctx, x, other));
  while (goes_on(meter, "swap", 4)) must(kry_vec_swap(ctx, x, y));
  while (goes_on(meter, "scale", 2)) must(kry_vec_scale(ctx, kry_real(1.01), z));
  while (goes_on(meter, "shift", 2)) must(kry_vec_shift(ctx, half, z));
  while (goes_on(meter, "conjugate", 2)) must(kry_vec_conjugate(ctx, z));
  while (goes_on(meter, "reciprocal", 2)) must(kry_vec_reciprocal(ctx, z));
  while (goes_on(meter, "abs", 2)) must(kry_vec_abs(ctx, z));
  while (goes_on(meter, "axpy", 3)) must(kry_vec_axpy(ctx, half, x, z));
  while (goes_on(meter, "aypx", 3)) must(kry_vec_aypx(ctx, half, x, z));
  while (goes_on(meter, "axpby", 3)) must(kry_vec_axpby(ctx, half, x, half, z));
  while (goes_on(meter, "axpbypcz", 4)) must(kry_vec_axpbypcz(ctx, half, x, half, y, half, z));
  while (goes_on(meter, "waxpy", 3)) must(kry_vec_waxpy(ctx, half, x, y, z));
  while (goes_on(meter, "maxpy", PANEL + 2)) must(kry_vec_maxpy(ctx, half, panel, weights, z));
  while (goes_on(meter, "pointwise_multiply", 3)) must(kry_vec_pointwise_multiply(ctx, x, y, z));
  while (goes_on(meter, "pointwise_divide", 3)) must(kry_vec_pointwise_divide(ctx, x, y, z));
  while (goes_on(meter, "pointwise_min", 3)) must(kry_vec_pointwise_min(ctx, x, y, z));
  while (goes_on(meter, "pointwise_max", 3)) must(kry_vec_pointwise_max(ctx, x, y, z));
}

static void measure_reductions(Meter *meter, const Operands *operands) {
  kry_context ctx = meter->ctx;
  kry_vec x = operands->x, y = operands->y, panel = operands->panel;
  kry_scalar s, t, row, weights = operands->weights;
  must(kry_scalar_create(ctx, kry_vec_type(x), &s));
  must(kry_scalar_create(ctx, KRY_F64, &t));
  must(kry_scalar_create(ctx, KRY_INT, &row));
  while (goes_on(meter, "dot", 2)) must(kry_vec_dot(ctx, x, y, s));
  while (goes_on(meter, "tdot", 2)) must(kry_vec_tdot(ctx, x, y, s));
  while (goes_on(meter, "mdot", PANEL + 1)) must(kry_vec_mdot(ctx, panel, y, weights));
  while (goes_on(meter, "mtdot", PANEL + 1)) must(kry_vec_mtdot(ctx, panel, y, weights));
  while (goes_on(meter, "dotnorm2", 2)) must(kry_vec_dotnorm2(ctx, x, y, s, t));
  while (goes_on(meter, "sum", 1)) must(kry_vec_sum(ctx, x, s));
  while (goes_on(meter, "norm", 1)) must(kry_vec_norm(ctx, x, t));
  while (goes_on(meter, "norm_1", 1)) must(kry_vec_norm_1(ctx, x, t));
  while (goes_on(meter, "norm_1_and_2", 1)) must(kry_vec_norm_1_and_2(ctx, x, s, t));
  while (goes_on(meter, "norm_infinity", 1)) must(kry_vec_norm_infinity(ctx, x, t));
  while (goes_on(meter, "min", 1)) must(kry_vec_min(ctx, x, t, row));
  while (goes_on(meter, "max", 1)) must(kry_vec_max(ctx, x, t, row));
}

static void measure(kry_context ctx, kry_layout layout, kry_type type) {
  Operands operands = {random_vector(ctx, layout, type, 1), random_vector(ctx, layout, type, 1),
                       random_vector(ctx, layout, type, 1), random_vector(ctx, layout, type, PANEL)};
  must(kry_scalar_create_dense(ctx, type, PANEL, 1, &operands.weights));
  must(kry_scalar_copy(ctx, kry_real(0.5), operands.weights));
  Meter meter = {ctx, time_a_pass(ctx, operands.x, operands.z)};
  measure_updates(&meter, &operands);
  measure_reductions(&meter, &operands);
}

int main(int argc, char **argv) {
  kry_type type = KRY_F32;
  while (argc == 3 && type <= KRY_C64 && strcmp(argv[2], kry_type_name(type)) != 0) type++;
  if (argc != 3 || type > KRY_C64)
    must(kry_error(KRY_ERR_ARGUMENT, "usage: bench_bandwidth LOG2_ROWS f32|f64|c32|c64"));
  kry_context ctx;
  kry_layout layout;
  must(kry_init(NULL, NULL, MPI_COMM_WORLD, &ctx));
  must(kry_context_set_device(ctx, KRY_DEVICE_CUDA));
  must(kry_layout_create(ctx, 1LL << strtol(argv[1], NULL, 10) % 32, &layout));
  measure(ctx, layout, type);
  must(kry_finalize(ctx));
  return 0;
}
