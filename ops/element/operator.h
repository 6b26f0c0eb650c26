// What is behind an element operator.
#pragma once

#include <kryloom/element.h>

#include "ops/element/kernel.h"

typedef struct {
  kry_restriction restriction;
  kry_vec vector;     // a passive field's own view
  kry_vec by_element; // once it is written through indices
} OperatorField;

struct kry_elements_s {
  atomic_int references;
  kry_type type;
  kry_layout rows, columns; // NULL without an active field on that side; borrowed from its restriction
  OperatorField fields[MAX_FIELDS];
  ElementKernel *kernel, *transposed; // the second once it is needed
};

// In place of the restrictions' own, for the active fields of a matrix with fixed rows. Each may be NULL.
typedef struct {
  Buffer *indices[MAX_FIELDS];
  Summation summations[MAX_FIELDS];
} Constraints;

typedef struct {
  ElementKernel *kernel;
  const Constraints *constraints; // may be NULL
  bool adds;                      // to y
} Application;

kry_elements elements_retain(kry_elements elements);
// x and y have been checked.
[[nodiscard]] kry_status elements_apply(kry_context ctx, kry_elements elements, Application application, kry_vec x,
                                        kry_vec y);
// Collective. Makes the transposed kernel if need be.
[[nodiscard]] kry_status elements_prepare_transpose(kry_context ctx, const char *call, kry_elements elements);
// For runs of other kernels on its passive inputs: fills in their data, whose ghosts free_ghosts gives up.
[[nodiscard]] kry_status read_passive_fields(kry_context ctx, kry_elements elements, FieldData *data);
void free_ghosts(FieldData *data);

// Written through indices, it is an element vector.
KernelField field_through(kry_restriction restriction, FieldUse use, kry_type type);
// y is any view.
[[nodiscard]] kry_status sum_into(kry_context ctx, const Summation *summation, View by_element, View input, bool adds,
                                  kry_vec y);

static inline const KernelShape *shape_of(kry_elements elements) {
  return &elements->kernel->shape;
}

static inline int field_count_of(kry_elements elements) {
  return shape_of(elements)->function->field_count;
}

// Whether it is an active input, for FIELD_READ, or an active output.
static inline bool is_active_as(kry_elements elements, int f, FieldUse use) {
  return shape_of(elements)->fields[f].is_active && shape_of(elements)->fields[f].use == use;
}
