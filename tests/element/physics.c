// The built-in operators, against what calculus says.
#include <math.h>

#include "tests/solver/systems.h"
#include "tests/support/meshes.h"

typedef double Field(const double *place, int component);

static Number *sample(const Mesh *mesh, Bend *bend, Field *field) {
  Number *values = make_numbers(mesh->rows);
  for (int node = 0; node < mesh->nodes; node++) {
    double place[3];
    place_node(mesh, bend, node, place);
    for (int c = 0; c < mesh->box.components; c++) values[row_of_node(mesh, node, c)] = field(place, c);
  }
  return values;
}

static double energy(const Variant *variant, kry_elements elements, kry_vec u) {
  kry_vec v = make_vector(variant, kry_vec_layout(u), 1, NULL);
  kry_scalar product = make_scalar(variant, variant->type);
  OK(kry_elements_apply(variant->ctx, elements, u, v));
  OK(kry_vec_dot(variant->ctx, u, v, product));
  return read_real(variant, product);
}

static double energy_on_ring(const Variant *variant, kry_elements elements, const Mesh *mesh, Field *field) {
  return energy(variant, elements, make_vector(variant, mesh->layout, 1, sample(mesh, bend_to_ring, field)));
}

static double one(const double *place, int component) {
  return 1;
}

static void the_mass_operator_gives_a_curved_volume(const Variant *variant) {
  for (int dimension = 1; dimension <= 3; dimension++) {
    Mesh mesh = make_mesh(variant, (Box){dimension, 3, 5, 1});
    double volume = energy_on_ring(variant, make_builtin(variant, "mass", &mesh, bend_to_ring), &mesh, one);
    assert_true(fabs(volume - (dimension == 1 ? 1 : 0.75 * M_PI)) < 1e-9 + 100 * variant->epsilon);
  }
}

static double rotation(const double *place, int component) {
  return component == 0 ? 1 - place[1] : component == 1 ? place[0] : 2;
}

// Its strain has 3 on the diagonal once, and 1 off it twice.
static double stretch_and_shear(const double *place, int component) {
  return component == 0 ? 3 * place[0] + 2 * place[1] : 0;
}

static void elasticity_has_the_energy_of_its_strain(const Variant *variant) {
  for (int dimension = 2; dimension <= 3; dimension++) {
    Mesh mesh = make_mesh(variant, (Box){dimension, 2, 2, dimension, dimension == 2}), scalar;
    scalar = make_mesh(variant, (Box){dimension, 2, 2, 1});
    double volume = energy_on_ring(variant, make_builtin(variant, "mass", &scalar, bend_to_ring), &scalar, one);
    kry_elements elements = make_builtin(variant, "elasticity", &mesh, bend_to_ring);
    OK(kry_pointwise_set_context(variant->ctx, (double[]){5, 7}, kry_elements_function(elements)));
    assert_true(fabs(energy_on_ring(variant, elements, &mesh, rotation)) < 1e-10);
    assert_true(fabs(energy_on_ring(variant, elements, &mesh, stretch_and_shear) - volume * (5 * 9 + 14 * 11)) < 1e-9);
  }
}

// Its Laplacian is -7 times itself.
static double wave(const double *place, int component) {
  return sin(2 * place[0] + 1) * cos(2 * place[1]) * exp(place[2]);
}

// Between the solution and its interpolant, which differs from the true one at the same order.
static double poisson_error(const Variant *variant, Box box) {
  kry_context ctx = variant->ctx;
  Mesh mesh = make_mesh(variant, box);
  kry_elements mass = make_builtin(variant, "mass", &mesh, bend_inside);
  kry_elements laplace = make_builtin(variant, "laplace", &mesh, bend_inside);
  kry_mat A = make_sum(variant, &mesh, 1, &laplace, true);
  kry_vec exact = make_vector(variant, mesh.layout, 1, sample(&mesh, bend_inside, wave));
  kry_vec b = make_vector(variant, mesh.layout, 1, NULL), x = make_vector(variant, mesh.layout, 1, NULL);
  OK(kry_elements_apply(ctx, mass, exact, b));
  OK(kry_vec_scale(ctx, kry_real(box.dimension == 3 ? 7 : 8), b));
  OK(kry_mat_lift(ctx, A, exact, b));
  kry_solver solver = make_solver_with(variant, A, "-ksp_rtol 1e-12");
  assert_string_equal(kry_solver_type(solver), "cg");
  assert_true(solve_and_wait(variant, solver, b, x).reason > 0);
  OK(kry_vec_axpy(ctx, kry_real(-1), exact, x));
  return sqrt(energy(variant, mass, x));
}

static void poisson_converges_at_order_p_plus_1(const Variant *variant) {
  const Box boxes[] = {{2, 8, 1, 1}, {2, 4, 2, 1}, {2, 3, 4, 1}, {3, 2, 3, 1}};
  for (int k = 0; k < LENGTH(boxes); k++) {
    Box fine = boxes[k];
    fine.side *= 2;
    double order = log2(poisson_error(variant, boxes[k]) / poisson_error(variant, fine));
    note_for_failure("degree %d has order %.2f", fine.degree, order);
    assert_true(order > fine.degree + 0.9);
  }
}

// Linear triangles on the unit square give the five-point stencil's weights.
static void a_general_basis_serves_triangles(const Variant *variant) {
  const int64_t corners[] = {0, 1, 2, 3, 2, 1};
  kry_basis basis = NULL;
  OK(kry_basis_create(2, 3, 3, (double[]){.5, .5, 0, 0, .5, .5, .5, 0, .5},
                      (double[]){-1, 1, 0, -1, 1, 0, -1, 1, 0, -1, 0, 1, -1, 0, 1, -1, 0, 1},
                      (double[]){1. / 6, 1. / 6, 1. / 6}, &basis));
  kry_restriction restrictions[2];
  for (int k = 0; k < 2; k++) {
    kry_element_shape shape = {variant->rank == 0 ? 2 : 0, 3, k + 1};
    OK(kry_restriction_create(variant->ctx, make_layout(variant, 4LL * (k + 1)), shape, 4, corners, KRY_COPY,
                              &restrictions[k]));
    keep_restriction(restrictions[k]);
  }
  kry_vec places = make_vector(variant, kry_restriction_layout(restrictions[1]), 1, (Number[]){0, 1, 0, 1, 0, 0, 1, 1});
  kry_geometry geometry = {restrictions[1], keep_basis(basis), places};
  kry_elements terms[2];
  for (int k = 0; k < 2; k++) {
    OK(kry_elements_create_builtin(variant->ctx, k ? "mass" : "laplace", variant->type, geometry, restrictions[0],
                                   basis, &terms[k]));
    keep_elements(terms[k]);
  }
  const double stiffness[] = {2, -1, -1, 0, -1, 2, 0, -1, -1, 0, 2, -1, 0, -1, -1, 2};
  const double mass[] = {2, 1, 1, 0, 1, 4, 2, 1, 1, 2, 4, 1, 0, 1, 1, 2};
  Dense expected = dense_zeros(4, 4);
  for (int k = 0; k < 16; k++) expected.entries[k] = stiffness[k] / 2 + mass[k] / 24;
  kry_mat A = make_sum(variant, &(Mesh){0}, 2, terms, false), assembled = NULL;
  OK(kry_mat_create_assembled(variant->ctx, A, &assembled));
  expect_dense(dense_of(variant, keep_matrix(assembled)), expected, 10 * variant->epsilon);
  kry_vec y = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  Number x[] = {1, 2, -3, 5};
  OK(kry_mat_mult(variant->ctx, A, make_vector(variant, kry_mat_row_layout(A), 1, x), y));
  expect_vector(variant, y, dense_apply(expected, 1, x), 100 * variant->epsilon);
}

const Test element_physics_tests[] = {TEST(the_mass_operator_gives_a_curved_volume, REAL_ONLY | FUSED_ONLY),
                                      TEST(elasticity_has_the_energy_of_its_strain, F64_ONLY | FUSED_ONLY),
                                      TEST(poisson_converges_at_order_p_plus_1, F64_ONLY | FUSED_ONLY),
                                      TEST(a_general_basis_serves_triangles, REAL_ONLY | FUSED_ONLY),
                                      {0}};
