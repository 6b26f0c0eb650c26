// Ten convection-diffusion systems, in which the wind turns and the source moves a little each time. gcrodr carries
// what it has learnt from each to the next. Its peer is GMRES with as many vectors, and every product with the matrix
// is counted.
#include <kryloom.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 64, SYSTEMS = 10, STENCIL = 5, RESTART = 30, RECYCLED = 10 };

typedef struct {
  kry_mat A, counted; // the second is a shell around the first
  kry_vec entries, b, x;
  kry_scalar products;
  int64_t first_row, rows;
  double *values;
} Problem;

static kry_status multiply_and_count(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  const Problem *problem = data;
  KRY_TRY(kry_scalar_add(ctx, problem->products, kry_int(kry_vec_column_count(x)), problem->products));
  return kry_mat_mult(ctx, problem->A, x, y);
}

// A negative column is left out.
static void list_stencils(const Problem *problem, int64_t *row_of, int64_t *column_of) {
  for (int64_t k = 0; k < problem->rows; k++) {
    int64_t row = problem->first_row + k, i = row % SIDE, j = row / SIDE;
    const int64_t columns[STENCIL] = {row, i > 0 ? row - 1 : -1, i < SIDE - 1 ? row + 1 : -1, j > 0 ? row - SIDE : -1,
                                      j < SIDE - 1 ? row + SIDE : -1};
    for (int s = 0; s < STENCIL; s++) {
      row_of[STENCIL * k + s] = row;
      column_of[STENCIL * k + s] = columns[s];
    }
  }
}

static kry_status create(kry_context ctx, kry_layout layout, Problem *problem) {
  problem->first_row = kry_layout_first_row(layout);
  problem->rows = kry_layout_local_rows(layout);
  int64_t count = STENCIL * problem->rows, *lists = calloc(2 * count + 1, sizeof *lists);
  problem->values = calloc(count + 1, sizeof(double));
  kry_status status = lists && problem->values ? KRY_OK : kry_error(KRY_ERR_MEMORY, "out of memory");
  if (lists && problem->values) {
    list_stencils(problem, lists, lists + count);
    status = kry_mat_create_coo(ctx, layout, layout, KRY_F64, count, lists, lists + count, 0, &problem->A);
  }
  free(lists);
  KRY_TRY(status);
  KRY_TRY(kry_mat_create_shell(ctx, layout, layout, KRY_F64, &(kry_mat_shell){problem, multiply_and_count},
                               &problem->counted));
  KRY_TRY(kry_vec_create(ctx, kry_mat_coo_layout(problem->A), KRY_F64, 1, &problem->entries));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, &problem->b));
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, 1, &problem->x));
  return kry_scalar_create(ctx, KRY_INT, &problem->products);
}

// -Laplace(u) + wind . grad(u) = source, by central differences on the unit square.
static kry_status fill(kry_context ctx, int number, const Problem *problem) {
  double h = 1.0 / (SIDE + 1), speed = 10, angle = 0.05 * number;
  double east = speed * cos(angle) * h / 2, north = speed * sin(angle) * h / 2;
  const double stencil[STENCIL] = {4, -1 - east, -1 + east, -1 - north, -1 + north};
  for (int64_t k = 0; k < STENCIL * problem->rows; k++) problem->values[k] = stencil[k % STENCIL];
  KRY_TRY(kry_vec_set_values(ctx, problem->values, problem->entries));
  KRY_TRY(kry_mat_set_coo_values(ctx, KRY_INSERT, problem->entries, problem->A));
  for (int64_t k = 0; k < problem->rows; k++) {
    int64_t i = (problem->first_row + k) % SIDE, j = (problem->first_row + k) / SIDE;
    double distance = hypot((double)(i + 1) * h - 0.3 - 0.02 * number, (double)(j + 1) * h - 0.4);
    problem->values[k] = exp(-50 * distance * distance);
  }
  return kry_vec_set_values(ctx, problem->values, problem->b);
}

static kry_status solve_all(kry_context ctx, const Problem *problem, kry_solver solver, int64_t *products) {
  KRY_TRY(kry_solver_set_pc_type(solver, "none"));
  KRY_TRY(kry_solver_set_tolerances(solver, 1e-8, 0, 10000));
  KRY_TRY(kry_scalar_copy(ctx, kry_int(0), problem->products));
  for (int number = 0; number < SYSTEMS; number++) {
    kry_solve_handle solve;
    kry_solve_result result;
    KRY_TRY(fill(ctx, number, problem));
    KRY_TRY(kry_solve(ctx, solver, problem->b, problem->x, &solve));
    KRY_TRY(kry_solve_wait(solve, &result));
    if (result.reason <= 0) return kry_error(KRY_ERR_STATE, "system %d: %s", number, kry_reason_name(result.reason));
  }
  return kry_scalar_get_int(ctx, problem->products, products);
}

static kry_status count_products(kry_context ctx, const Problem *problem, const char *method, int64_t restart,
                                 int64_t *products) {
  kry_solver solver;
  KRY_TRY(kry_solver_create(ctx, problem->counted, &solver));
  kry_status status = kry_solver_set_type(solver, method);
  if (status == KRY_OK) status = kry_solver_set_restart(solver, restart);
  if (status == KRY_OK) status = kry_solver_set_recycle(solver, RECYCLED);
  if (status == KRY_OK) status = solve_all(ctx, problem, solver, products);
  kry_solver_destroy(solver);
  return status;
}

static kry_status compare(kry_context ctx) {
  kry_layout layout;
  Problem problem = {0};
  int64_t plain = 0, recycling = 0;
  KRY_TRY(kry_layout_create(ctx, (int64_t)SIDE * SIDE, &layout));
  kry_status status = create(ctx, layout, &problem);
  // gcrodr's restart counts the images of its recycled vectors, but not those themselves.
  if (status == KRY_OK) status = count_products(ctx, &problem, "gmres", RESTART + RECYCLED, &plain);
  if (status == KRY_OK) status = count_products(ctx, &problem, "gcrodr", RESTART, &recycling);
  if (status == KRY_OK && kry_context_rank(ctx) == 0)
    printf("products: gmres %lld, gcrodr %lld, %.0f%% fewer\n", (long long)plain, (long long)recycling,
           100 - 100 * (double)recycling / (double)plain);
  kry_scalar_destroy(problem.products);
  const kry_vec vectors[] = {problem.entries, problem.b, problem.x};
  for (int k = 0; k < 3; k++) kry_vec_destroy(vectors[k]);
  kry_mat_destroy(problem.counted);
  kry_mat_destroy(problem.A);
  kry_layout_destroy(layout);
  free(problem.values);
  return status;
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && compare(ctx) == KRY_OK) return kry_finalize(ctx);
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
