// Element operators as matrices, and with the user's own functions.
#include <math.h>

#include "tests/solver/systems.h"
#include "tests/support/meshes.h"

// v = scale * weight * coefficient * du/dx + u, which is not symmetric.
static void drift(const void *context, int points, const double *const *in, double *const *out) {
  for (int i = 0; i < points; i++) out[0][i] = *(const double *)context * in[3][i] * in[2][i] * in[0][i] + in[1][i];
}

static const char drift_source[] =
    "#include <math.h>\n"
    "static void drift(const void *context, int points, const double *const *in, double *const *out) {\n"
    "  for (int i = 0; i < points; i++)\n"
    "    out[0][i] = *(const double *)context * in[3][i] * in[2][i] * in[0][i] + in[1][i];\n"
    "}\n";

static const kry_pointwise_field drift_inputs[] = {{"slope", 2, KRY_EVALUATE_GRADIENTS},
                                                   {"u", 1, KRY_EVALUATE_VALUES},
                                                   {"coefficient", 1, KRY_EVALUATE_VALUES},
                                                   {"weights", 1, KRY_EVALUATE_WEIGHTS},
                                                   {0}};
static const kry_pointwise_field drift_outputs[] = {{"v", 1, KRY_EVALUATE_VALUES}, {0}};
static const double drift_scale = 0.5;
static const kry_pointwise_description drifting = {"drift",      drift,         drift_source, NULL,
                                                   drift_inputs, drift_outputs, &drift_scale, sizeof drift_scale};

enum { DRIFT_FIELDS = 5 };

typedef struct {
  Mesh mesh;
  kry_vec coefficient;
  kry_element_field fields[DRIFT_FIELDS];
} Drift;

static Drift make_drift(const Variant *variant) {
  Mesh mesh = make_mesh(variant, (Box){2, 3, 2, 1});
  kry_vec coefficient = make_vector(variant, mesh.layout, 1, random_numbers(&(Random){4}, variant, mesh.rows));
  return (Drift){mesh,
                 coefficient,
                 {{"v", mesh.restriction, mesh.basis},
                  {"slope", mesh.restriction, mesh.basis},
                  {"u", mesh.restriction, mesh.basis},
                  {"coefficient", mesh.restriction, mesh.basis, coefficient},
                  {"weights", NULL, mesh.basis}}};
}

static Dense expect_like_entries(const Variant *variant, kry_mat A, kry_mat assembled) {
  kry_layout layout = kry_mat_row_layout(A);
  int rows = (int)kry_layout_rows(layout);
  double tolerance = 1000 * variant->epsilon;
  Dense dense = dense_of(variant, assembled);
  Number *x = random_numbers(&(Random){5}, variant, 2LL * rows), *diagonal = make_numbers(rows);
  kry_vec y = make_vector(variant, layout, 2, NULL), z = make_vector(variant, layout, 1, NULL);
  OK(kry_mat_mult(variant->ctx, A, make_vector(variant, layout, 2, x), y));
  expect_vector(variant, y, dense_apply(dense, 2, x), tolerance);
  OK(kry_mat_mult_transpose(variant->ctx, A, make_vector(variant, layout, 1, x), z));
  expect_vector(variant, z, dense_apply(dense_transpose(dense, false), 1, x), tolerance);
  for (int row = 0; row < rows; row++) diagonal[row] = *at(dense, row, row);
  OK(kry_mat_get_diagonal(variant->ctx, A, z));
  expect_vector(variant, z, diagonal, tolerance);
  return dense;
}

static kry_mat assemble(const Variant *variant, kry_mat A) {
  kry_mat assembled = NULL;
  OK(kry_mat_create_assembled(variant->ctx, A, &assembled));
  return keep_matrix(assembled);
}

static void bake_off_products_equal_the_assembled_matrix(const Variant *variant) {
  for (int number = 1; number <= 6; number++) {
    kry_mat A = NULL;
    note_for_failure("bp%d", number);
    OK(kry_mat_create_bake_off(variant->ctx, number, 2, number % 2 ? 3 : 2, variant->type, &A));
    expect_like_entries(variant, keep_matrix(A), assemble(variant, A));
  }
}

static void a_sum_with_fixed_rows_follows_its_passive_data(const Variant *variant) {
  Drift own = make_drift(variant);
  const kry_elements terms[] = {make_elements(variant, drifting, DRIFT_FIELDS, own.fields),
                                make_builtin(variant, "laplace", &own.mesh, bend_inside)};
  kry_mat A = make_sum(variant, &own.mesh, 2, terms, true), assembled = assemble(variant, A);
  Dense before = expect_like_entries(variant, A, assembled);
  for (int k = 0; k < own.mesh.rows; k++) assert_true(*at(before, 1, k) == (k == 1) && *at(before, k, 1) == (k == 1));
  OK(kry_vec_scale(variant->ctx, kry_real(3), own.coefficient));
  OK(kry_mat_reassemble(variant->ctx, A, assembled));
  Dense after = expect_like_entries(variant, A, assembled);
  assert_true(cabs(*at(after, 8, 9) - *at(after, 9, 8) - 3 * (*at(before, 8, 9) - *at(before, 9, 8))) < 1e-4);
  assert_true(cabs(*at(after, 8, 9) - *at(after, 9, 8)) > 1e-3);
}

// With u = x and a coefficient of 1, an element adds the scale times 4 / 6, and 16 points add u.
static void a_function_has_its_context_and_adds(const Variant *variant) {
  Drift own = make_drift(variant);
  kry_elements elements = make_elements(variant, drifting, DRIFT_FIELDS, own.fields);
  Number *u = make_numbers(own.mesh.rows);
  for (int node = 0; node < own.mesh.rows; node++) u[node] = node % 7 / 6.0;
  kry_vec x = make_vector(variant, own.mesh.layout, 1, u), y = make_vector(variant, own.mesh.layout, 1, NULL);
  kry_scalar sum = make_scalar(variant, variant->type);
  OK(kry_vec_set(variant->ctx, kry_real(1), own.coefficient));
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    double scale = 2 + is_recorded;
    OK(kry_pointwise_set_context(variant->ctx, &scale, kry_elements_function(elements)));
    begin_if(variant, is_recorded);
    OK(kry_elements_apply(variant->ctx, elements, x, y));
    OK(kry_elements_apply_add(variant->ctx, elements, x, y));
    OK(kry_vec_sum(variant->ctx, y, sum));
    end_if(variant, is_recorded);
    assert_true(fabs(read_real(variant, sum) - 2 * 9 * (scale * 4 / 6 + 16 * 0.5)) < 1e4 * variant->epsilon);
  }
}

static void solvers_run_on_elements(const Variant *variant) {
  const char *const options[] = {"gmres -pc_type jacobi", "bcgs -pc_type none",     "lsqr -pc_type none",
                                 "fgmres -pc_type poly",  "gcrodr -pc_type jacobi", "bgmres -pc_type jacobi"};
  Drift own = make_drift(variant);
  const kry_elements terms[] = {make_elements(variant, drifting, DRIFT_FIELDS, own.fields),
                                make_builtin(variant, "laplace", &own.mesh, bend_inside)};
  kry_mat A = make_sum(variant, &own.mesh, 2, terms, true);
  Dense dense = dense_of(variant, assemble(variant, A)), B = dense_uniform(variant, &(Random){6}, own.mesh.rows, 2);
  for (int k = 0; k < LENGTH(options); k++) {
    note_for_failure("%s", options[k]);
    kry_solver solver = make_solver_with(variant, A, "-ksp_rtol 1e-9 -ksp_type %s", options[k]);
    assert_true(solve_columns(variant, solver, dense, B, 1e-8, NULL)->reason > 0);
  }
}

static void expect_refusal(const Variant *variant, const char *words, int count, const kry_element_field *fields) {
  kry_pointwise function = NULL;
  kry_elements elements = NULL;
  OK(kry_pointwise_create(variant->ctx, &drifting, &function));
  REFUSED(KRY_ERR_ARGUMENT, words, kry_elements_create(variant->ctx, function, KRY_F64, count, fields, &elements));
  kry_pointwise_destroy(function);
}

static void fields_that_do_not_match_are_named(const Variant *variant) {
  const Drift sound = make_drift(variant);
  Mesh linear = make_mesh(variant, (Box){2, 3, 1, 1}), wide = make_mesh(variant, (Box){2, 3, 2, 2});
  const struct {
    kry_element_field field;
    const char *words;
  } cases[] = {
      {{"w", sound.mesh.restriction, sound.mesh.basis}, "'w' is not one of those of drift"},
      {{"v", sound.mesh.restriction, sound.mesh.basis}, "'v' is listed twice"},
      {{"u", sound.mesh.restriction}, "'u' needs a basis"},
      {{"u", linear.restriction, sound.mesh.basis}, "'u' has 4 nodes in its restriction, but 9"},
      {{"u", linear.restriction, linear.basis}, "'u' has 9 points, but 'slope' has 16"},
      {{"u", wide.restriction, wide.basis}, "'u' has a size of 1 in the function"},
      {{"u", sound.mesh.restriction, sound.mesh.basis, make_vector(variant, wide.layout, 1, NULL)}, "field 'u'"}};
  for (int k = 0; k < LENGTH(cases); k++) {
    Drift wrong = sound;
    wrong.fields[2] = cases[k].field;
    expect_refusal(variant, cases[k].words, DRIFT_FIELDS, wrong.fields);
  }
  expect_refusal(variant, "'weights' of drift is missing", DRIFT_FIELDS - 1, sound.fields);
}

// As in a program that was compiled for another release.
static void lists_of_fields_follow_the_callers_size(const Variant *variant) {
  struct {
    kry_pointwise_field field;
    int64_t later;
  } inputs[] = {{{"u", 1, KRY_EVALUATE_VALUES}}, {{"slope", 2, KRY_EVALUATE_GRADIENTS}}, {{0}}},
    outputs[] = {{{"v", 1, KRY_EVALUATE_VALUES}}, {{0}}};
  Mesh mesh = make_mesh(variant, (Box){2, 3, 2, 1});
  struct {
    const char *name;
    kry_restriction restriction;
    kry_basis basis;
  } fields[] = {{"u", mesh.restriction, mesh.basis}, {"v", mesh.restriction, mesh.basis}};
  kry_pointwise_description description = {"drift", drift, .inputs = &inputs[0].field, .outputs = &outputs[0].field};
  kry_pointwise function = NULL;
  kry_elements elements = NULL;
  OK(kry_pointwise_create_sized(variant->ctx, &description, sizeof description, sizeof *inputs, &function));
  REFUSED(KRY_ERR_ARGUMENT, "'slope' of drift is missing",
          kry_elements_create_sized(variant->ctx, function, KRY_F64, LENGTH(fields), (const void *)fields,
                                    sizeof *fields, &elements));
  kry_pointwise_destroy(function);
}

static void wrong_uses_of_a_matrix_are_refused(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Drift own = make_drift(variant);
  kry_elements term = make_elements(variant, drifting, DRIFT_FIELDS, own.fields), unmade = NULL;
  kry_mat A = make_sum(variant, &own.mesh, 1, &term, true), other = make_sum(variant, &own.mesh, 1, &term, true);
  REFUSED(KRY_ERR_ARGUMENT, "fixed is NULL", kry_mat_create_elements(ctx, 1, &term, 1, NULL, &other));
  REFUSED(KRY_ERR_ARGUMENT, "not made of A", kry_mat_reassemble(ctx, other, assemble(variant, A)));
  REFUSED(KRY_ERR_ARGUMENT, "field 'coefficient'", kry_mat_get_diagonal(ctx, A, own.coefficient));
  kry_vec b = make_vector(variant, own.mesh.layout, 1, NULL);
  kry_solver solver = make_solver_with(variant, A, "-ksp_type %s", "gmres");
  REFUSED(KRY_ERR_ARGUMENT, "field 'coefficient'", kry_solve(ctx, solver, b, own.coefficient, NULL));

  kry_geometry geometry = make_geometry(variant, &own.mesh, bend_inside);
  OK(kry_basis_create_lagrange(2, 3, 4, KRY_GAUSS_LOBATTO, &geometry.basis));
  keep_basis(geometry.basis);
  REFUSED(KRY_ERR_ARGUMENT, "another rule",
          kry_elements_create_builtin(ctx, "mass", KRY_F64, geometry, own.mesh.restriction, own.mesh.basis, &unmade));
}

static void plain_c_compiles_for_the_gpu(const Variant *variant) {
  need_nvrtc();
  kry_pointwise_description plain = drifting;
  plain.source = " # include <float.h> /* a comment\n that goes on */\n#define components 3\n"
                 "void drift(const void *c, int n, const double *const *in, double *const *out) {\n"
                 "  out[0][0] = sqrt(2) * M_E + DBL_EPSILON + (uintptr_t)components;\n}";
  OK(kry_elements_compile(make_elements(variant, plain, DRIFT_FIELDS, make_drift(variant).fields), 90));
}

static void the_compilers_message_is_shown(const Variant *variant) {
  need_nvrtc();
  Drift own = make_drift(variant);
  OK(kry_elements_compile(make_elements(variant, drifting, DRIFT_FIELDS, own.fields), 90));
  kry_pointwise_description broken = drifting;
  broken.source =
      "void drift(const void *c, int n, const double *const *in, double *const *out) {\n  out[0][0] = oops;\n}";
  kry_elements elements = make_elements(variant, broken, DRIFT_FIELDS, own.fields);
  REFUSED(KRY_ERR_DEVICE, "drift(2): error: identifier \"oops\" is undefined", kry_elements_compile(elements, 90));
}

const Test element_operator_tests[] = {TEST(bake_off_products_equal_the_assembled_matrix, F64_ONLY | FUSED_ONLY),
                                       TEST(a_sum_with_fixed_rows_follows_its_passive_data, REAL_ONLY),
                                       TEST(a_function_has_its_context_and_adds, REAL_ONLY),
                                       TEST(solvers_run_on_elements, F64_ONLY | FUSED_ONLY),
                                       TEST(fields_that_do_not_match_are_named, ONCE),
                                       TEST(lists_of_fields_follow_the_callers_size, ONCE),
                                       TEST(wrong_uses_of_a_matrix_are_refused, ONCE),
                                       TEST(plain_c_compiles_for_the_gpu, ONCE | ONE_RANK),
                                       TEST(the_compilers_message_is_shown, ONCE | ONE_RANK),
                                       {0}};
