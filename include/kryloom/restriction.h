// Element restrictions: from the rows of a vector to the nodes of each of a rank's elements, which may be any rank's
// rows. An element vector has its entries by element, then component, then node. Vectors are f32 or f64, of one column.
#pragma once

#include <kryloom/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_restriction_s *kry_restriction;

typedef struct {
  int64_t elements; // of this rank
  int nodes;        // of each
  int components;   // of each node
} kry_element_shape;

// Collective. Component c of node n of element e is the global row indices[e * nodes + n] + c * component_stride. So
// that stride is 1 if a node's components are adjacent, and the number of all nodes if each component lies in one
// piece. A negative index is a node that is always 0. Borrowed indices must last as long as the restriction and its
// operators; owned ones are then given to free(), but not if the call is refused.
KRY_API kry_status kry_restriction_create(kry_context ctx, kry_layout layout, kry_element_shape shape,
                                          int64_t component_stride, const int64_t *indices, kry_ownership ownership,
                                          kry_restriction *restriction);

typedef struct {
  int64_t node, component, element;
} kry_strides;

// For data that elements do not share: that entry is the rank's own row n * node + c * component + e * element.
KRY_API kry_status kry_restriction_create_strided(kry_context ctx, kry_layout layout, kry_element_shape shape,
                                                  kry_strides strides, kry_restriction *restriction);
// Collective. The same on a new layout, in the order of an element vector, which is the fastest for data at points.
KRY_API kry_status kry_restriction_create_packed(kry_context ctx, kry_element_shape shape,
                                                 kry_restriction *restriction);
KRY_API void kry_restriction_destroy(kry_restriction restriction);

KRY_API kry_element_shape kry_restriction_shape(kry_restriction restriction);
// Borrowed from it. An element vector's layout is private, and a strided restriction has no indices.
KRY_API kry_layout kry_restriction_layout(kry_restriction restriction);
KRY_API kry_layout kry_restriction_element_layout(kry_restriction restriction);
KRY_API const int64_t *kry_restriction_indices(kry_restriction restriction);

// These three are collective, and can be recorded.
KRY_API kry_status kry_restriction_apply(kry_context ctx, kry_restriction restriction, kry_vec x, kry_vec by_element);
// Sets each row to the sum of its entries, which are added in a fixed order.
KRY_API kry_status kry_restriction_apply_transpose(kry_context ctx, kry_restriction restriction, kry_vec by_element,
                                                   kry_vec y);
// Sets each row to the number of those.
KRY_API kry_status kry_restriction_multiplicity(kry_context ctx, kry_restriction restriction, kry_vec y);

#ifdef __cplusplus
}
#endif
