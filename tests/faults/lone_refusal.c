// The last rank alone has a reduction refused, and exits without kry_finalize. The others wait for its result.
#include <kryloom.h>
#include <stdio.h>

static kry_status reduce(kry_context ctx) {
  kry_layout layout;
  kry_vec x;
  kry_scalar norm;
  double value;
  KRY_TRY(kry_layout_create(ctx, 100, &layout));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, &x));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &norm));
  bool is_last = kry_context_rank(ctx) == kry_context_ranks(ctx) - 1;
  KRY_TRY(kry_vec_norm(ctx, is_last ? NULL : x, norm));
  KRY_TRY(kry_scalar_get_real(ctx, norm, &value));
  return kry_finalize(ctx);
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && reduce(ctx) == KRY_OK) return 0;
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
