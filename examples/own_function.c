// -Laplace(u) + 10 u = f on the unit square, without a matrix, by the pointwise function in own_function.h.
// It prints the greatest error at a node. -source says where that file is, if it has moved since the build.
#include <kryloom.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "own_function.h"

enum { M = 8, DEGREE = 4, ALONG = DEGREE + 1, NODES = ALONG * ALONG, SIDE = M * DEGREE + 1, REACTION = 10 };

typedef struct {
  kry_layout layout;
  kry_restriction restriction;
  kry_basis basis;
  kry_pointwise function;
  kry_elements elements;
  kry_mat A;
  kry_vec exact, b, x;
  kry_solver solver;
  kry_scalar error;
} Problem;

// The ranks take the elements in turn, and any of them may use any row.
static kry_status create_restriction(kry_context ctx, Problem *problem) {
  int64_t indices[M * M * NODES], count = 0;
  for (int64_t e = kry_context_rank(ctx); e < (int64_t)M * M; e += kry_context_ranks(ctx))
    for (int n = 0; n < NODES; n++) indices[count++] = (e / M * DEGREE + n / ALONG) * SIDE + e % M * DEGREE + n % ALONG;
  kry_element_shape shape = {.elements = count / NODES, .nodes = NODES, .components = 1};
  return kry_restriction_create(ctx, problem->layout, shape, 1, indices, KRY_COPY, &problem->restriction);
}

// At first it is the mass operator.
static kry_status create_operator(kry_context ctx, Problem *problem) {
  const kry_pointwise_field inputs[] = {
      {"u", 1, KRY_EVALUATE_VALUES}, {"du", 2, KRY_EVALUATE_GRADIENTS}, {"weights", 1, KRY_EVALUATE_WEIGHTS}, {0}};
  const kry_pointwise_field outputs[] = {{"v", 1, KRY_EVALUATE_VALUES}, {"dv", 2, KRY_EVALUATE_GRADIENTS}, {0}};
  kry_pointwise_description description = {.name = "diffuse_and_react",
                                           .host = diffuse_and_react,
                                           .source_file = FUNCTION_FILE,
                                           .inputs = inputs,
                                           .outputs = outputs,
                                           .context = &(Coefficients){0, 1, 0.5 / M},
                                           .context_size = sizeof(Coefficients),
                                           .is_definite = true};
  KRY_TRY(kry_options_get_string(ctx, "-source", &description.source_file));
  KRY_TRY(kry_pointwise_create(ctx, &description, &problem->function));
  KRY_TRY(kry_basis_create_lagrange(2, ALONG, ALONG + 1, KRY_GAUSS, &problem->basis));
  const kry_element_field fields[] = {{"u", problem->restriction, problem->basis},
                                      {"du", problem->restriction, problem->basis},
                                      {"weights", NULL, problem->basis},
                                      {"v", problem->restriction, problem->basis},
                                      {"dv", problem->restriction, problem->basis}};
  return kry_elements_create(ctx, problem->function, KRY_F64, 5, fields, &problem->elements);
}

static kry_status create_matrix(kry_context ctx, Problem *problem) {
  int64_t boundary[4 * SIDE], count = 0;
  for (int row = 0; row < SIDE * SIDE; row++)
    if (row % SIDE % (SIDE - 1) == 0 || row / SIDE % (SIDE - 1) == 0) boundary[count++] = row;
  return kry_mat_create_elements(ctx, 1, &problem->elements, count, boundary, &problem->A);
}

static kry_status set_exact(kry_context ctx, const Problem *problem) {
  double places[ALONG], weights[ALONG], waves[SIDE], values[SIDE * SIDE];
  KRY_TRY(kry_quadrature_get(KRY_GAUSS_LOBATTO, ALONG, places, weights));
  for (int k = 0; k < SIDE; k++) {
    int element = k / DEGREE;
    waves[k] = sin(M_PI * (element + (1 + places[k % DEGREE]) / 2) / M);
  }
  for (int row = 0; row < SIDE * SIDE; row++) values[row] = waves[row % SIDE] * waves[row / SIDE];
  return kry_vec_set_values(ctx, values + kry_layout_first_row(problem->layout), problem->exact);
}

static kry_status set_up(kry_context ctx, Problem *problem) {
  KRY_TRY(kry_layout_create(ctx, (int64_t)SIDE * SIDE, &problem->layout));
  KRY_TRY(kry_vec_create(ctx, problem->layout, KRY_F64, 1, &problem->exact));
  KRY_TRY(kry_vec_duplicate(ctx, problem->exact, &problem->b));
  KRY_TRY(kry_vec_duplicate(ctx, problem->exact, &problem->x));
  KRY_TRY(create_restriction(ctx, problem));
  KRY_TRY(create_operator(ctx, problem));
  KRY_TRY(set_exact(ctx, problem));
  KRY_TRY(kry_elements_apply(ctx, problem->elements, problem->exact, problem->b));
  KRY_TRY(kry_vec_scale(ctx, kry_real(2 * M_PI * M_PI + REACTION), problem->b));
  KRY_TRY(kry_pointwise_set_context(ctx, &(Coefficients){1, REACTION, 0.5 / M}, problem->function));
  KRY_TRY(create_matrix(ctx, problem));
  return kry_mat_lift(ctx, problem->A, problem->exact, problem->b);
}

static kry_status solve(kry_context ctx, Problem *problem) {
  kry_solve_handle handle;
  kry_solve_result result;
  double error;
  KRY_TRY(kry_solver_create(ctx, problem->A, &problem->solver));
  KRY_TRY(kry_solver_set_tolerances(problem->solver, 1e-10, 0, 1000));
  KRY_TRY(kry_solver_set_from_options(problem->solver));
  KRY_TRY(kry_solve(ctx, problem->solver, problem->b, problem->x, &handle));
  KRY_TRY(kry_solve_wait(handle, &result));
  if (result.reason <= 0) return kry_error(KRY_ERR_STATE, "%s", kry_reason_name(result.reason));
  KRY_TRY(kry_vec_axpy(ctx, kry_real(-1), problem->exact, problem->x));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &problem->error));
  KRY_TRY(kry_vec_norm_infinity(ctx, problem->x, problem->error));
  KRY_TRY(kry_scalar_get_real(ctx, problem->error, &error));
  if (kry_context_rank(ctx) == 0) printf("%lld iterations, error %.2e\n", (long long)result.iterations, error);
  return KRY_OK;
}

static kry_status run(kry_context ctx) {
  Problem problem = {0};
  kry_status status = set_up(ctx, &problem);
  if (status == KRY_OK) status = solve(ctx, &problem);
  kry_scalar_destroy(problem.error);
  kry_solver_destroy(problem.solver);
  kry_vec_destroy(problem.x);
  kry_vec_destroy(problem.b);
  kry_vec_destroy(problem.exact);
  kry_mat_destroy(problem.A);
  kry_elements_destroy(problem.elements);
  kry_pointwise_destroy(problem.function);
  kry_basis_destroy(problem.basis);
  kry_restriction_destroy(problem.restriction);
  kry_layout_destroy(problem.layout);
  return status;
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && run(ctx) == KRY_OK) return kry_finalize(ctx);
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
