// A C++ program for the installed copy. It prints the solution of a 2 x 2 system.
#include <array>
#include <cstdio>
#include <kryloom.h>

static kry_status solve(kry_context ctx, std::array<double, 2> &values) {
  const std::array<int64_t, 3> starts{0, 2, 4};
  const std::array<int64_t, 4> columns{0, 1, 0, 1};
  const std::array<double, 4> entries{2, 1, 1, 3};
  kry_layout layout;
  kry_mat A;
  kry_vec x;
  kry_solver solver;
  KRY_TRY(kry_layout_create(ctx, 2, &layout));
  KRY_TRY(kry_mat_create_csr(ctx, layout, layout, KRY_F64, starts.data(), columns.data(), entries.data(), &A));
  KRY_TRY(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, values.data(), nullptr, 0, KRY_BORROW, &x));
  KRY_TRY(kry_solver_create(ctx, A, &solver));
  KRY_TRY(kry_solve(ctx, solver, x, x, nullptr));
  kry_vec_destroy(x);
  kry_solver_destroy(solver);
  kry_mat_destroy(A);
  kry_layout_destroy(layout);
  return kry_finalize(ctx);
}

int main(int argc, char **argv) {
  kry_context ctx;
  std::array<double, 2> values{4, 7};
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) != KRY_OK || solve(ctx, values) != KRY_OK) {
    std::fprintf(stderr, "%s\n", kry_error_message());
    return 1;
  }
  std::printf("%.6f %.6f\n", values[0], values[1]);
}
