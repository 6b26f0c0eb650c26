// What a call costs its caller.
#include "tools/bench/timing.h"

enum { CALLS = 960, ROUNDS = 101 };

typedef struct {
  kry_vec x, y;
  kry_scalar s, t;
} Objects;

static void make_calls(kry_context ctx, const Objects *objects) {
  for (int k = 0; k < CALLS; k += 4) {
    must(kry_vec_axpy(ctx, kry_real(0.5), objects->x, objects->y));
    must(kry_vec_dot(ctx, objects->x, objects->y, objects->s));
    must(kry_scalar_mul(ctx, objects->s, kry_real(0.5), objects->t));
    must(kry_vec_aypx(ctx, objects->t, objects->y, objects->x));
  }
}

// Only the calling thread's time counts: the workers may share its core.
static double microseconds_a_call(kry_context ctx, const Objects *objects, bool is_recorded) {
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    kry_graph graph = NULL;
    double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    if (is_recorded) must(kry_graph_begin(ctx));
    make_calls(ctx, objects);
    must(is_recorded ? kry_graph_end(ctx, &graph) : kry_context_flush(ctx));
    times[round] = (seconds_on(CLOCK_THREAD_CPUTIME_ID) - began) / CALLS * 1e6;
    kry_graph_destroy(graph);
    must(kry_context_synchronize(ctx));
  }
  return median(ROUNDS, times);
}

int main(int argc, char **argv) {
  kry_context ctx;
  kry_layout layout;
  Objects objects;
  must(kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx));
  must(kry_layout_create(ctx, 100, &layout));
  must(kry_vec_create(ctx, layout, KRY_F64, 1, &objects.x));
  must(kry_vec_duplicate(ctx, objects.x, &objects.y));
  must(kry_scalar_create(ctx, KRY_F64, &objects.s));
  must(kry_scalar_create(ctx, KRY_F64, &objects.t));
  printf("A call in a recording: %.3f us\n", microseconds_a_call(ctx, &objects, true));
  printf("A plain call, with its share of launching: %.3f us\n", microseconds_a_call(ctx, &objects, false));
  must(kry_finalize(ctx));
  return 0;
}
