// Restrictions and bases, each alone.
#include <math.h>
#include <stdlib.h>

#include "tests/support/meshes.h"

// For every rank's elements.
static void add_over_ranks(Number *values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, 2 * count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void restrictions_gather_and_add(const Variant *variant) {
  for (int is_by_component = 0; is_by_component < 2; is_by_component++) {
    Random random = {1};
    Mesh mesh = make_mesh(variant, (Box){2, 3, 2, 2, is_by_component});
    int nodes = mesh.shape.nodes, entries = (int)mesh.shape.elements * nodes * 2;
    Number *x = small_numbers(&random, variant, mesh.rows), *gathered = make_numbers(entries);
    Number *sums = make_numbers(mesh.rows), *counts = make_numbers(mesh.rows);
    for (int k = 0; k < entries; k++) {
      int64_t row = mesh.indices[k / nodes / 2 * nodes + k % nodes] + k / nodes % 2 * mesh.component_stride;
      sums[row] += gathered[k] = x[row];
      counts[row]++;
    }
    add_over_ranks(sums, mesh.rows);
    add_over_ranks(counts, mesh.rows);
    kry_vec v = make_vector(variant, mesh.layout, 1, x);
    kry_vec by_element = make_vector(variant, kry_restriction_element_layout(mesh.restriction), 1, NULL);
    OK(kry_restriction_apply(variant->ctx, mesh.restriction, v, by_element));
    expect_vector(variant, by_element, gathered, 0);
    OK(kry_restriction_apply_transpose(variant->ctx, mesh.restriction, by_element, v));
    expect_vector(variant, v, sums, 0);
    OK(kry_restriction_multiplicity(variant->ctx, mesh.restriction, v));
    expect_vector(variant, v, counts, 0);
  }
}

static void indices_are_copied_borrowed_or_owned(const Variant *variant) {
  static const int64_t given[] = {3, -1, 0, 3};
  kry_layout layout = make_layout(variant, 4);
  for (kry_ownership ownership = 0; ownership <= KRY_OWN; ownership++) {
    int64_t *indices = ownership == KRY_OWN ? malloc(sizeof given) : make_indices(LENGTH(given));
    for (int k = 0; indices && k < LENGTH(given); k++) indices[k] = given[k];
    kry_restriction restriction = NULL;
    OK(kry_restriction_create(variant->ctx, layout, (kry_element_shape){2, 2, 1}, 1, indices, ownership, &restriction));
    assert_int_equal(kry_restriction_indices(keep_restriction(restriction)) == indices, ownership != KRY_COPY);
    kry_vec by_element = make_vector(variant, kry_restriction_element_layout(restriction), 1, NULL);
    OK(kry_restriction_apply(variant->ctx, restriction, make_vector(variant, layout, 1, (Number[]){5, 6, 7, 8}),
                             by_element));
    expect_vector(variant, by_element, (Number[]){8, 0, 5, 8}, 0);
  }
}

static void strides_place_the_entries(const Variant *variant) {
  kry_layout layout = make_private_layout(variant, 9);
  kry_restriction restriction = NULL;
  OK(kry_restriction_create_strided(variant->ctx, layout, (kry_element_shape){2, 2, 2}, (kry_strides){2, 4, 1},
                                    &restriction));
  kry_vec v = make_vector(variant, layout, 1, (Number[]){1, 2, 3, 4, 5, 6, 7, 8, 9});
  kry_vec by_element = make_vector(variant, kry_restriction_element_layout(keep_restriction(restriction)), 1, NULL);
  OK(kry_restriction_apply(variant->ctx, restriction, v, by_element));
  expect_vector(variant, by_element, (Number[]){1, 3, 5, 7, 2, 4, 6, 8}, 0);
  OK(kry_restriction_apply_transpose(variant->ctx, restriction, by_element, v));
  expect_vector(variant, v, (Number[]){1, 2, 3, 4, 5, 6, 7, 8, 0}, 0);

  // Without elements a component's stride may well be 0.
  OK(kry_restriction_create_strided(variant->ctx, layout, (kry_element_shape){0, 2, 2}, (kry_strides){1, 0, 2},
                                    &restriction));
  OK(kry_restriction_multiplicity(variant->ctx, keep_restriction(restriction), v));
  expect_vector(variant, v, (Number[9]){0}, 0);
}

static void quadratures_integrate_polynomials(const Variant *variant) {
  for (kry_quadrature rule = KRY_GAUSS; rule <= KRY_GAUSS_LOBATTO; rule++) {
    for (int count = rule == KRY_GAUSS ? 1 : 2; count <= 16; count++) {
      double places[16], weights[16];
      OK(kry_quadrature_get(rule, count, places, weights));
      for (int degree = 0; degree < 2 * count - (rule == KRY_GAUSS ? 0 : 2); degree++) {
        double sum = 0;
        for (int k = 0; k < count; k++) sum += weights[k] * pow(places[k], degree);
        assert_true(fabs(sum - (degree % 2 ? 0 : 2.0 / (degree + 1))) < 1e-14);
      }
    }
  }
}

// The product of (x + 2 + direction)^degree over the directions, or its derivative along one, on a tensor grid.
static double polynomial(int dimension, int degree, int count, const double *places, int place, int differentiated) {
  double product = 1;
  for (int d = 0; d < dimension; d++, place /= count) {
    double base = (places[place % count] + 2 + d) / (3 + d);
    product *= d == differentiated ? degree * pow(base, degree - 1) / (3 + d) : pow(base, degree);
  }
  return product;
}

static Number inner_product(const Number *a, const Number *b, int count) {
  Number sum = 0;
  for (int k = 0; k < count; k++) sum += a[k] * b[k];
  return sum;
}

static void check_basis(const Variant *variant, int dimension, int nodes, int points, kry_quadrature rule) {
  double node_places[16], point_places[16], weights[16], tolerance = 2000 * variant->epsilon;
  kry_basis basis = NULL;
  Random random = {2};
  note_for_failure("%d dimensions, %d nodes, %d points", dimension, nodes, points);
  OK(kry_quadrature_get(KRY_GAUSS_LOBATTO, nodes, node_places, weights));
  OK(kry_quadrature_get(rule, points, point_places, weights));
  OK(kry_basis_create_lagrange(dimension, nodes, points, rule, &basis));
  int all_nodes = kry_basis_nodes(keep_basis(basis)), all_points = kry_basis_points(basis);
  Number *u = make_numbers(all_nodes);
  for (int k = 0; k < all_nodes; k++) u[k] = polynomial(dimension, nodes - 1, nodes, node_places, k, -1);
  for (kry_evaluation evaluation = KRY_EVALUATE_VALUES; evaluation <= KRY_EVALUATE_GRADIENTS; evaluation++) {
    bool has_slopes = evaluation == KRY_EVALUATE_GRADIENTS;
    int size = all_points * (has_slopes ? dimension : 1);
    Number *expected = make_numbers(size), *w = random_numbers(&random, variant, size);
    for (int k = 0; k < size; k++)
      expected[k] =
          polynomial(dimension, nodes - 1, points, point_places, k % all_points, has_slopes ? k / all_points : -1);
    kry_layout layout = make_private_layout(variant, size);
    kry_vec at_nodes = make_vector(variant, make_private_layout(variant, all_nodes), 1, u);
    kry_vec at_points = make_vector(variant, layout, 1, NULL);
    OK(kry_basis_apply(variant->ctx, basis, evaluation, at_nodes, at_points));
    expect_vector(variant, at_points, expected, tolerance);
    OK(kry_basis_apply_transpose(variant->ctx, basis, evaluation, make_vector(variant, layout, 1, w), at_nodes));
    Number product = inner_product(u, dense_of_vector(variant, at_nodes).entries, all_nodes);
    assert_true(cabs(product - inner_product(expected, w, size)) < tolerance * sqrt(size));
  }
  Number *products = make_numbers(all_points);
  for (int k = 0; k < all_points; k++) {
    products[k] = 1;
    for (int d = 0, place = k; d < dimension; d++, place /= points) products[k] *= weights[place % points];
  }
  kry_vec at_points = make_vector(variant, make_private_layout(variant, all_points), 1, NULL);
  OK(kry_basis_apply(variant->ctx, basis, KRY_EVALUATE_WEIGHTS, NULL, at_points));
  expect_vector(variant, at_points, products, tolerance);
}

static void bases_reproduce_polynomials(const Variant *variant) {
  check_basis(variant, 1, 12, 16, KRY_GAUSS);
  check_basis(variant, 2, 4, 3, KRY_GAUSS);
  check_basis(variant, 2, 3, 3, KRY_GAUSS_LOBATTO);
  check_basis(variant, 3, 3, 5, KRY_GAUSS_LOBATTO);
  check_basis(variant, 3, 4, 4, KRY_GAUSS_LOBATTO);
}

static void a_tensor_basis_takes_given_matrices(const Variant *variant) {
  kry_basis basis = NULL;
  OK(kry_basis_create_tensor(2, 2, 1, (double[]){1, 2}, (double[]){3, 5}, (double[]){2}, &basis));
  kry_vec at_nodes = make_vector(variant, make_private_layout(variant, 4), 1, (Number[]){1, 10, 100, 1000});
  kry_vec at_points = make_vector(variant, make_private_layout(variant, 2), 1, NULL);
  OK(kry_basis_apply(variant->ctx, keep_basis(basis), KRY_EVALUATE_GRADIENTS, at_nodes, at_points));
  expect_vector(variant, at_points, (Number[]){53 + 2 * 5300, 3 * 21 + 5 * 2100}, 0);
}

static void wrong_pieces_are_refused(const Variant *variant) {
  kry_layout layout = make_layout(variant, 6);
  kry_restriction restriction = NULL;
  kry_basis basis = NULL;
  const int64_t indices[] = {0, 1, 2, 5};
  REFUSED(
      KRY_ERR_ARGUMENT, "node 1 of element 1 has the index 5",
      kry_restriction_create(variant->ctx, layout, (kry_element_shape){2, 2, 2}, 1, indices, KRY_COPY, &restriction));
  REFUSED(KRY_ERR_ARGUMENT, "the strides reach row",
          kry_restriction_create_strided(variant->ctx, layout, (kry_element_shape){4, 2, 1}, (kry_strides){1, 1, 2},
                                         &restriction));
  REFUSED(KRY_ERR_ARGUMENT, "the dimension is 4", kry_basis_create_lagrange(4, 2, 2, KRY_GAUSS, &basis));
  REFUSED(KRY_ERR_ARGUMENT, "from 1 to 16", kry_basis_create_lagrange(3, 17, 2, KRY_GAUSS, &basis));
  REFUSED(KRY_ERR_ARGUMENT, "not finite",
          kry_basis_create(2, 1, 1, (double[]){1}, (double[]){0, NAN}, (double[]){1}, &basis));
}

static void contexts_are_chosen_by_resource(const Variant *variant) {
  kry_context child = NULL;
  bool is_gpu = variant->device == KRY_DEVICE_CUDA;
  assert_string_equal(kry_resource_name(variant->device), is_gpu ? "/gpu/cuda" : "/cpu/self");
  assert_null(kry_resource_name(3));
  OK(kry_context_create_on(variant->ctx, is_gpu ? "/gpu/cuda:device_id=0" : "/cpu/self/opt/blocked", &child));
  assert_int_equal(kry_context_device_for(child, make_layout(variant, 8)), variant->device);
  kry_context_destroy(child);
  REFUSED(KRY_ERR_ARGUMENT, "no resource '/gpu/hip'", kry_context_create_on(variant->ctx, "/gpu/hip", &child));
  REFUSED(KRY_ERR_ARGUMENT, "no resource", kry_context_create_on(variant->ctx, "/cpu/selfish", &child));
}

const Test element_piece_tests[] = {TEST(restrictions_gather_and_add, REAL_ONLY),
                                    TEST(indices_are_copied_borrowed_or_owned, F64_ONLY | FUSED_ONLY),
                                    TEST(strides_place_the_entries, REAL_ONLY | FUSED_ONLY),
                                    TEST(quadratures_integrate_polynomials, ONCE | ONE_RANK),
                                    TEST(bases_reproduce_polynomials, REAL_ONLY | FUSED_ONLY | ONE_RANK),
                                    TEST(a_tensor_basis_takes_given_matrices, F64_ONLY | FUSED_ONLY),
                                    TEST(wrong_pieces_are_refused, ONCE),
                                    TEST(contexts_are_chosen_by_resource, F64_ONLY | FUSED_ONLY),
                                    {0}};
