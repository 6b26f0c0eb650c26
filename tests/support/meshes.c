#include "tests/support/meshes.h"

#include <math.h>

enum { MAX_KEPT = 256 };

typedef struct {
  kry_basis basis;
  kry_restriction restriction;
  kry_elements elements;
} Kept;

static Kept kept[MAX_KEPT];
static int kept_count;

static Kept keep(Kept object) {
  assert_true(kept_count < MAX_KEPT);
  return kept[kept_count++] = object;
}

kry_basis keep_basis(kry_basis basis) {
  return keep((Kept){.basis = basis}).basis;
}

kry_restriction keep_restriction(kry_restriction restriction) {
  return keep((Kept){.restriction = restriction}).restriction;
}

kry_elements keep_elements(kry_elements elements) {
  return keep((Kept){.elements = elements}).elements;
}

void destroy_meshes(void) {
  for (; kept_count > 0; kept_count--) {
    kry_basis_destroy(kept[kept_count - 1].basis);
    kry_restriction_destroy(kept[kept_count - 1].restriction);
    kry_elements_destroy(kept[kept_count - 1].elements);
  }
}

static int power(int base, int exponent) {
  return (int)lround(pow(base, exponent));
}

static int digit(int number, int base, int place) {
  return number / power(base, place) % base;
}

static int nodes_along(Box box) {
  return box.side * box.degree + 1;
}

int row_of_node(const Mesh *mesh, int node, int component) {
  return mesh->box.is_by_component ? component * mesh->nodes + node : node * mesh->box.components + component;
}

Mesh make_mesh(const Variant *variant, Box box) {
  Mesh mesh = {box, power(nodes_along(box), box.dimension)};
  int elements = power(box.side, box.dimension);
  mesh.rows = mesh.nodes * box.components;
  mesh.shape = (kry_element_shape){0, power(box.degree + 1, box.dimension), box.components};
  mesh.component_stride = row_of_node(&mesh, 0, 1);
  mesh.layout = make_layout(variant, mesh.rows);
  int64_t *next = mesh.indices = make_indices((int64_t)elements * mesh.shape.nodes);
  for (int element = variant->rank; element < elements; element += variant->ranks, mesh.shape.elements++) {
    for (int own = 0; own < mesh.shape.nodes; own++) {
      int node = 0;
      for (int d = 0; d < box.dimension; d++)
        node += (digit(element, box.side, d) * box.degree + digit(own, box.degree + 1, d)) * power(nodes_along(box), d);
      *next++ = row_of_node(&mesh, node, 0);
    }
  }
  OK(kry_restriction_create(variant->ctx, mesh.layout, mesh.shape, mesh.component_stride, mesh.indices, KRY_COPY,
                            &mesh.restriction));
  keep_restriction(mesh.restriction);
  OK(kry_basis_create_lagrange(box.dimension, box.degree + 1, box.degree + 2, KRY_GAUSS, &mesh.basis));
  keep_basis(mesh.basis);
  return mesh;
}

void place_node(const Mesh *mesh, Bend *bend, int node, double place[3]) {
  Box box = mesh->box;
  double places[16], weights[16];
  OK(kry_quadrature_get(KRY_GAUSS_LOBATTO, box.degree + 1, places, weights));
  for (int d = 0; d < 3; d++) {
    int along = digit(node, nodes_along(box), d), element = along / box.degree;
    place[d] = (element + (1 + places[along % box.degree]) / 2) / box.side;
  }
  if (bend) bend(place);
}

bool is_on_boundary(const Mesh *mesh, int node) {
  for (int d = 0; d < mesh->box.dimension; d++)
    if (digit(node, nodes_along(mesh->box), d) % (nodes_along(mesh->box) - 1) == 0) return true;
  return false;
}

kry_geometry make_geometry(const Variant *variant, const Mesh *mesh, Bend *bend) {
  Box box = mesh->box;
  box.components = box.dimension;
  Mesh own = make_mesh(variant, box);
  Number *coordinates = make_numbers(own.rows);
  for (int node = 0; node < own.nodes; node++) {
    double place[3];
    place_node(&own, bend, node, place);
    for (int d = 0; d < box.dimension && d < 3; d++) coordinates[row_of_node(&own, node, d)] = place[d];
  }
  return (kry_geometry){own.restriction, own.basis, make_vector(variant, own.layout, 1, coordinates)};
}

kry_elements make_builtin(const Variant *variant, const char *name, const Mesh *mesh, Bend *bend) {
  kry_elements elements = NULL;
  OK(kry_elements_create_builtin(variant->ctx, name, variant->type, make_geometry(variant, mesh, bend),
                                 mesh->restriction, mesh->basis, &elements));
  return keep_elements(elements);
}

kry_elements make_elements(const Variant *variant, kry_pointwise_description description, int field_count,
                           const kry_element_field *fields) {
  kry_pointwise function = NULL;
  kry_elements elements = NULL;
  OK(kry_pointwise_create(variant->ctx, &description, &function));
  kry_status status = kry_elements_create(variant->ctx, function, variant->type, field_count, fields, &elements);
  kry_pointwise_destroy(function);
  OK(status);
  return keep_elements(elements);
}

kry_mat make_sum(const Variant *variant, const Mesh *mesh, int count, const kry_elements *terms, bool fixes) {
  int64_t *fixed = make_indices(mesh->rows), fixed_count = 0;
  for (int node = variant->rank; node < mesh->nodes && fixes; node += variant->ranks)
    for (int c = 0; c < mesh->box.components && is_on_boundary(mesh, node); c++)
      fixed[fixed_count++] = row_of_node(mesh, node, c);
  kry_mat A = NULL;
  OK(kry_mat_create_elements(variant->ctx, count, terms, fixed_count, fixed, &A));
  return keep_matrix(A);
}

void bend_to_ring(double place[3]) {
  double radius = 1 + place[0], angle = M_PI / 2 * place[1];
  place[0] = radius * cos(angle);
  place[1] = radius * sin(angle);
}

void bend_inside(double place[3]) {
  const double was[] = {place[0], place[1], place[2]};
  for (int d = 0; d < 3; d++) place[d] += 0.25 * was[d] * (1 - was[d]) * cos(2 * was[(d + 1) % 3]);
}
