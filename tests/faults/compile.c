// Compiles the kernels of a small recording, which needs no GPU, and prints how many were not found in the cache.
// Exits with 77 in a build without CUDA.
#include <kryloom.h>
#include <stdio.h>

enum { CANNOT_RUN = 77, COMPUTE_CAPABILITY = 80 };

static kry_status compile(kry_context ctx) {
  kry_layout layout;
  kry_vec x;
  kry_graph graph;
  KRY_TRY(kry_layout_create(ctx, 100, &layout));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, &x));
  KRY_TRY(kry_graph_begin(ctx));
  kry_vec_scale(ctx, kry_real(2), x);
  KRY_TRY(kry_graph_end(ctx, &graph));
  kry_status status = kry_graph_compile(ctx, graph, COMPUTE_CAPABILITY);
  kry_graph_destroy(graph);
  kry_vec_destroy(x);
  kry_layout_destroy(layout);
  return status;
}

int main(int argc, char **argv) {
  if (!KRY_HAVE_CUDA) return CANNOT_RUN;
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) != KRY_OK || compile(ctx) != KRY_OK || kry_finalize(ctx) != KRY_OK) {
    fprintf(stderr, "%s\n", kry_error_message());
    return 1;
  }
  printf("%lld\n", (long long)kry_count(KRY_COUNT_KERNELS_COMPILED));
  return 0;
}
