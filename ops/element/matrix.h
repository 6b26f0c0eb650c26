// A sum of element operators as a matrix.
#pragma once

#include "ops/element/operator.h"
#include "ops/matrix/matrix.h"

// A kernel that runs the function on one unit vector at a time, which the run's shift chooses.
typedef struct {
  ElementKernel *kernel;
  kry_vec units; // 0 but for a 1 in the middle, so that a window into it is any unit vector
  int64_t count; // of the active inputs' entries
} Probe;

// Start from {0}.
typedef struct {
  kry_elements elements;
  Constraints constraints;
  // Once they are needed.
  bool has_transpose;
  Probe at_points, at_nodes;
  ElementKernel **products; // for the diagonal, by the parts of an input's basis and of an output's
  int product_count;
} SumTerm;

typedef struct {
  uint64_t serial;
  kry_layout layout; // of the rows
  kry_type type;
  kry_vec mask;   // 1 in the fixed rows; NULL if no rank has any
  bool *is_fixed; // of the rank's own rows
  int count;
  SumTerm terms[];
} ElementMatrix;

// Refuses any other matrix.
[[nodiscard]] kry_status as_element_matrix(kry_context ctx, const char *call, kry_mat A, ElementMatrix **matrix);
[[nodiscard]] kry_status check_not_a_field(const char *call, const char *name, ElementMatrix *matrix, kry_vec v);
[[nodiscard]] kry_status element_diagonal(kry_context ctx, void *data, kry_vec diagonal);

// Makes the active inputs of the shape read from the units, each with as many entries as it says. The caller has
// changed the outputs. With `has_nodes_alike`, a unit is 1 at all nodes of a component.
[[nodiscard]] kry_status probe_create(kry_context ctx, KernelShape shape, bool has_nodes_alike, Probe *probe);
// Its active outputs all lie in `result`.
[[nodiscard]] kry_status probe_run(kry_context ctx, const Probe *probe, int64_t unit, View result, FieldData *passive);
void probe_free(Probe *probe);
