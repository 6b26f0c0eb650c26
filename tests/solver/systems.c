#include "tests/solver/systems.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *prefix_for(const Variant *variant, const char *options) {
  static int count;
  static char prefix[32];
  snprintf(prefix, sizeof prefix, "case%d_", count++);
  char text[1024] = "";
  for (const char *at = options; *at; at++) {
    bool starts_name = *at == '-' && (at == options || at[-1] == ' ');
    snprintf(text + strlen(text), sizeof text - strlen(text), "%c%s", *at, starts_name ? prefix : "");
  }
  OK(kry_options_insert_string(variant->ctx, text));
  return prefix;
}

static kry_solver make_from_list(const Variant *variant, kry_mat A, const char *format, va_list arguments) {
  char options[256];
  vsnprintf(options, sizeof options, format, arguments);
  note_for_failure("%s", options);
  kry_solver solver = make_solver(variant, A, NULL, NULL, 100 * variant->epsilon);
  OK(kry_solver_set_prefix(solver, prefix_for(variant, options)));
  OK(kry_solver_set_from_options(solver));
  return solver;
}

kry_solver make_solver_with(const Variant *variant, kry_mat A, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  kry_solver solver = make_from_list(variant, A, format, arguments);
  va_end(arguments);
  return solver;
}

System make_system_with(const Variant *variant, Dense A, const Number *solution, const char *format, ...) {
  System system = {.A = make_sparse(variant, A)};
  va_list arguments;
  va_start(arguments, format);
  system.solver = make_from_list(variant, system.A, format, arguments);
  va_end(arguments);
  system.b = make_vector(variant, kry_mat_row_layout(system.A), 1, dense_apply(A, 1, solution));
  system.x = make_vector(variant, kry_mat_column_layout(system.A), 1, NULL);
  return system;
}

kry_solve_result solve(const Variant *variant, System system) {
  return solve_and_wait(variant, system.solver, system.b, system.x);
}

Dense dense_dominant(const Variant *variant, Random *random, int rows, bool is_hermitian) {
  Dense A = dense_zeros(rows, rows);
  for (int i = 0; i < rows; i++) {
    const int neighbours[] = {(i + 1) % rows, (i * 7 + 3) % rows};
    for (int k = 0; k < LENGTH(neighbours); k++) {
      Number entry = random_number(random, variant);
      if (neighbours[k] == i) continue;
      *at(A, i, neighbours[k]) = entry;
      *at(A, neighbours[k], i) = is_hermitian ? conj(entry) : entry / 2;
    }
    *at(A, i, i) = 6 + i % 5;
  }
  return A;
}

Number *dense_solve(Dense A, const Number *b) {
  Dense U = dense_copy(A);
  Number *x = memcpy(make_numbers(A.rows), b, A.rows * sizeof *b);
  for (int k = 0; k < A.rows; k++) {
    for (int i = 0; i < A.rows; i++) {
      Number factor = i == k ? 0 : *at(U, i, k) / *at(U, k, k);
      for (int j = 0; j < A.rows; j++) *at(U, i, j) -= factor * *at(U, k, j);
      x[i] -= factor * x[k];
    }
  }
  for (int i = 0; i < A.rows; i++) x[i] /= *at(U, i, i);
  return x;
}

Number *gather_vector(const Variant *variant, kry_vec v) {
  kry_layout layout = kry_vec_layout(v);
  Number *whole = make_numbers(kry_layout_rows(layout));
  void *own = make_numbers(kry_layout_local_rows(layout));
  OK(kry_vec_get_values(variant->ctx, v, own));
  for (int64_t i = 0; i < kry_layout_local_rows(layout); i++)
    whole[kry_layout_first_row(layout) + i] = load_number(own, i, variant->type);
  MPI_Allreduce(MPI_IN_PLACE, whole, 2 * (int)kry_layout_rows(layout), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return whole;
}

static void expect_residual(Dense B, Dense product, kry_solve_result result, double rtol, double epsilon) {
  double of_r = 0, of_b = 0;
  for (int i = 0; i < B.rows; i++) {
    of_r = hypot(of_r, cabs(*at(B, i, result.column) - *at(product, i, result.column)));
    of_b = hypot(of_b, cabs(*at(B, i, result.column)));
  }
  assert_true(of_r <= (rtol + 10 * epsilon) * of_b);
  assert_true(fabs(result.rhs_norm - of_b) <= 10 * epsilon * of_b);
}

kry_solve_result *solve_columns(const Variant *variant, kry_solver solver, Dense A, Dense B, double rtol, kry_vec *x) {
  kry_vec b = vector_of(variant, make_layout(variant, A.rows), B);
  kry_vec solution = make_vector(variant, make_layout(variant, A.columns), B.columns, NULL);
  kry_solve_result *results = (kry_solve_result *)make_numbers(B.columns * (int64_t)sizeof *results), worst;
  kry_solve_handle handle = NULL;
  OK(kry_solve(variant->ctx, solver, b, solution, &handle));
  for (int c = 0; c < B.columns; c++) OK(kry_solve_get_column(handle, c, &results[c]));
  OK(kry_solve_wait(handle, &worst));
  Dense product = dense_product(A, dense_of_vector(variant, solution));
  for (int c = 0; c < B.columns; c++) {
    if (results[c].reason > 0 && rtol > 0) expect_residual(B, product, results[c], rtol, variant->epsilon);
    assert_true(worst.reason <= 0 || (results[c].reason > 0 && results[c].iterations <= worst.iterations));
  }
  assert_int_equal(worst.iterations, results[worst.column].iterations);
  if (x) *x = solution;
  return results;
}

Dense dense_ring(int rows, double diagonal) {
  Dense A = dense_zeros(rows, rows);
  for (int i = 0; i < rows; i++) {
    *at(A, i, i) = diagonal;
    *at(A, i, (i + 1) % rows) = *at(A, (i + 1) % rows, i) = -1;
  }
  return A;
}

double dense_residual(const Variant *variant, Dense A, System system) {
  const Number *b = gather_vector(variant, system.b), *product = dense_apply(A, 1, gather_vector(variant, system.x));
  double of_r = 0, of_b = 0;
  for (int i = 0; i < A.rows; i++) {
    of_r = hypot(of_r, cabs(b[i] - product[i]));
    of_b = hypot(of_b, cabs(b[i]));
  }
  return of_r / of_b;
}
