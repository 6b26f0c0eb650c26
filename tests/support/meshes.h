// Meshes of boxes, and element operators on them. The driver destroys them after each case.
#pragma once

#include "tests/support/dense.h"

typedef struct {
  int dimension, side; // elements along a side
  int degree, components;
  bool is_by_component; // and not by node
} Box;

// The ranks take the elements in turn, so most nodes are another rank's.
typedef struct {
  Box box;
  int nodes, rows; // of the whole mesh
  kry_element_shape shape;
  int64_t *indices, component_stride;
  kry_layout layout;
  kry_restriction restriction;
  kry_basis basis; // with degree + 2 of Gauss's points along a side
} Mesh;

// Moves a place in the unit cube.
typedef void Bend(double place[3]);

Mesh make_mesh(const Variant *variant, Box box);
int row_of_node(const Mesh *mesh, int node, int component);
void place_node(const Mesh *mesh, Bend *bend, int node, double place[3]);
bool is_on_boundary(const Mesh *mesh, int node);
kry_geometry make_geometry(const Variant *variant, const Mesh *mesh, Bend *bend);
kry_elements make_builtin(const Variant *variant, const char *name, const Mesh *mesh, Bend *bend);
kry_elements make_elements(const Variant *variant, kry_pointwise_description description, int field_count,
                           const kry_element_field *fields);
// With the boundary's rows fixed, or none.
kry_mat make_sum(const Variant *variant, const Mesh *mesh, int count, const kry_elements *terms, bool fixes);

kry_basis keep_basis(kry_basis basis);
kry_restriction keep_restriction(kry_restriction restriction);
kry_elements keep_elements(kry_elements elements);
void destroy_meshes(void);

// A quarter of the ring between the radii 1 and 2, of height 1.
void bend_to_ring(double place[3]);
// Keeps the cube's faces.
void bend_inside(double place[3]);
