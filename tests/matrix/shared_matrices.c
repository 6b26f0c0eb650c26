// The public matrices, against the figures that SciPy gave for them.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/solver/systems.h"
#include "tests/support/table.h"

enum { MOST_ITERATIONS_CHECKED = 5000, MOST_ITERATIONS_UNFUSED = 300, FEW_ITERATIONS = 40 };

static int most_iterations_checked(const Variant *variant) {
  if (wants_few_iterations()) return FEW_ITERATIONS;
  return variant->fuses ? MOST_ITERATIONS_CHECKED : MOST_ITERATIONS_UNFUSED;
}

static void check_figures(const Variant *variant, const Table *table, kry_mat A, kry_vec b) {
  kry_mat_info info;
  kry_scalar norm = make_scalar(variant, KRY_F64);
  kry_mat_facts facts;
  OK(kry_mat_get_info(A, &info));
  OK(kry_mat_get_facts(variant->ctx, A, &facts));
  OK(kry_vec_norm(variant->ctx, b, norm));
  assert_int_equal(info.rows, table_number(table, "rows"));
  assert_int_equal(info.columns, table_number(table, "cols"));
  assert_int_equal(info.entries, table_number(table, "nnz"));
  assert_true(fabs(facts.frobenius_norm / table_number(table, "frobenius") - 1) < 1e-12);
  assert_true(fabs(read_real(variant, norm) / table_number(table, "norm_A_ones") - 1) < 1e-10);
}

static void check_count(const Variant *variant, const Table *table, kry_mat A, kry_vec b, const char *method,
                        const char *column) {
  double count = table_number(table, column);
  if (count == 0 || count >= most_iterations_checked(variant)) return;
  note_for_failure("%s, %s", table_text(table, "file"), method);
  kry_vec x = make_vector(variant, kry_vec_layout(b), 1, NULL);
  kry_solve_result result = solve_and_wait(variant, make_solver(variant, A, method, "jacobi", 1e-8), b, x);
  if (result.reason <= 0 || (double)result.iterations > 1.15 * count)
    fail_msg("%s, %s: %s after %lld iterations, and SciPy took %g", table_text(table, "file"), method,
             kry_reason_name(result.reason), (long long)result.iterations, count);

  kry_scalar norm = make_scalar(variant, KRY_F64);
  OK(kry_mat_mult(variant->ctx, A, x, x));
  OK(kry_vec_axpy(variant->ctx, kry_real(-1), b, x));
  OK(kry_vec_norm(variant->ctx, x, norm));
  assert_true(read_real(variant, norm) <= 1.001e-8 * table_number(table, "norm_A_ones"));
}

// On the host, in long doubles, from the exported entries.
static double relative_residual(const Variant *variant, kry_mat A, kry_vec b, kry_vec x) {
  const Number *solution = gather_vector(variant, x), *rhs = gather_vector(variant, b);
  kry_layout layout = kry_mat_row_layout(A);
  int64_t rows = kry_layout_local_rows(layout), entries = info_of(A).local_entries;
  int64_t *start = malloc((rows + 1) * sizeof *start), *column_of = malloc((entries + 1) * sizeof *column_of);
  void *values = malloc((entries + 1) * sizeof(Number));
  double squares[2] = {0};
  OK(kry_mat_export_csr(variant->ctx, A, &(kry_csr){start, column_of, values, KRY_MEMORY_HOST, 64, 0}));
  for (int64_t row = 0; row < rows; row++) {
    long double complex rest = rhs[kry_layout_first_row(layout) + row];
    squares[1] += pow((double)cabsl(rest), 2);
    for (int64_t k = start[row]; k < start[row + 1]; k++)
      rest -= (long double complex)load_number(values, k, variant->type) * solution[column_of[k]];
    squares[0] += pow((double)cabsl(rest), 2);
  }
  free(start);
  free(column_of);
  free(values);
  for (int64_t row = 0; row < kry_layout_rows(layout); row++) assert_true(isfinite(cabs(solution[row])));
  MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sqrt(squares[0] / squares[1]);
}

// Each has a case of its own, since on a GPU all their kernels take minutes to compile.
typedef enum { CONJUGATE_GRADIENTS, RESTARTED, BLOCK, OTHERS } Family;

static Family family_of(const char *method) {
  static const char *const members[OTHERS][4] = {[CONJUGATE_GRADIENTS] = {"cg", "pipecg", "pipecgrr", "groppcg"},
                                                 [RESTARTED] = {"gmres", "fgmres", "pgmres", "gcrodr"},
                                                 [BLOCK] = {"bcg", "bgmres", "bgcrodr"}};
  for (Family family = 0; family < OTHERS; family++)
    for (int k = 0; k < LENGTH(members[family]) && members[family][k]; k++)
      if (strcmp(members[family][k], method) == 0) return family;
  return OTHERS;
}

// Each matrix meets every method, whether that suits it or not, with the preconditioners in turn.
static void check_claims(const Variant *given, Family family) {
  enum { METHODS = 18, PRECONDITIONERS = 11 };
  Table table;
  int turn = 0, successes = 0, iterations = wants_few_iterations() ? 4 : 60;
  for (table_open(data_path("matrices", "MANIFEST.tsv"), &table); table_next(&table); turn++) {
    Variant variant = *given;
    variant.type = strcmp(table_text(&table, "field"), "complex") == 0 ? KRY_C64 : KRY_F64;
    kry_mat A = NULL;
    OK(kry_mat_load(variant.ctx, data_path("matrices", table_text(&table, "file")), variant.type, &A));
    kry_vec b = make_vector(&variant, kry_mat_row_layout(keep_matrix(A)), 1, NULL),
            x = make_vector(&variant, kry_mat_row_layout(A), 1, NULL);
    OK(kry_vec_set(variant.ctx, kry_real(1), b));
    for (int m = 0; m < METHODS; m++) {
      const char *method = kry_method_name(m),
                 *pc = strcmp(method, "lsqr") == 0 ? "jacobi" : kry_pc_type_name((m + turn) % PRECONDITIONERS);
      if (family_of(method) != family) continue;
      if (strcmp(pc, "ksp") == 0) pc = "gamg"; // a nested solve would take too long
      kry_solver solver = make_solver_with(&variant, A, "-ksp_type %s -pc_type %s -ksp_rtol 1e-7 -ksp_max_it %d",
                                           method, pc, iterations);
      note_for_failure("%s, %s with %s", table_text(&table, "file"), method, pc);
      kry_status status = kry_solver_set_up(solver);
      if (status == KRY_ERR_PRECONDITIONER) continue;
      OK(status);
      kry_solve_result result = solve_and_wait(&variant, solver, b, x);
      double residual = relative_residual(&variant, A, b, x);
      assert_true(result.reason < 0 ? residual > 0.99e-7 : result.reason > 0 && residual < 1.01e-7);
      successes += result.reason > 0;
    }
    destroy_objects();
  }
  assert_true(successes > (wants_few_iterations() ? 0 : 15));
}

static void no_cg_method_claims_a_false_success(const Variant *variant) {
  check_claims(variant, CONJUGATE_GRADIENTS);
}

static void no_restarted_method_claims_a_false_success(const Variant *variant) {
  check_claims(variant, RESTARTED);
}

static void no_block_method_claims_a_false_success(const Variant *variant) {
  check_claims(variant, BLOCK);
}

static void no_other_method_claims_a_false_success(const Variant *variant) {
  check_claims(variant, OTHERS);
}

static void shared_matrices_load_and_converge(const Variant *given) {
  Table table;
  int count = 0;
  for (table_open(data_path("matrices", "MANIFEST.tsv"), &table); table_next(&table);) {
    const char *path = data_path("matrices", table_text(&table, "file"));
    Variant variant = *given;
    variant.type = strcmp(table_text(&table, "field"), "complex") == 0 ? KRY_C64 : KRY_F64;
    kry_mat A = NULL;
    OK(kry_mat_load(variant.ctx, path, variant.type, &A));
    kry_vec b = make_vector(&variant, kry_mat_row_layout(A), 1, NULL);
    OK(kry_vec_set(variant.ctx, kry_real(1), b));
    OK(kry_mat_mult(variant.ctx, A, b, b));
    check_figures(&variant, &table, A, b);
    check_count(&variant, &table, A, b, "cg", "cg_jacobi");
    check_count(&variant, &table, A, b, "gmres", "gmres30_jacobi");
    kry_mat_destroy(A);
    count++;
  }
  assert_true(count >= 22);
}

const Test shared_matrix_tests[] = {TEST(shared_matrices_load_and_converge, F64_ONLY | LONG),
                                    TEST(no_cg_method_claims_a_false_success, F64_ONLY | FUSED_ONLY | LONG),
                                    TEST(no_restarted_method_claims_a_false_success, F64_ONLY | FUSED_ONLY | LONG),
                                    TEST(no_block_method_claims_a_false_success, F64_ONLY | FUSED_ONLY | LONG),
                                    TEST(no_other_method_claims_a_false_success, F64_ONLY | FUSED_ONLY | LONG),
                                    {0}};
