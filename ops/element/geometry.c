// The built-in operators: one operator computes the geometry at the points, which the other then reads.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ops/element/operator.h"

typedef struct {
  kry_pointwise function, set_up_function;
  kry_restriction at_points;
  kry_vec stored;
  kry_elements set_up;
} Parts;

// A basis does not know its places, but another rule has other weights.
static bool have_one_rule(kry_basis a, kry_basis b) {
  for (int point = 0; point < a->points && a->points == b->points; point++)
    if (fabs(a->weights[point] - b->weights[point]) > 1e-10 * fabs(a->weights[point])) return false;
  return true;
}

[[nodiscard]] static kry_status create_functions(kry_context ctx, const char *name, kry_geometry geometry,
                                                 kry_restriction restriction, kry_basis basis, Parts *parts) {
  if (!name || !restriction || !basis || !geometry.restriction || !geometry.basis || !geometry.coordinates)
    return null_argument("kry_elements_create_builtin");
  if (strstr(name, "_geometry"))
    return kry_error(KRY_ERR_ARGUMENT, "there is no built-in operator '%.70s'; there are mass, laplace and elasticity",
                     name);
  if (!have_one_rule(basis, geometry.basis))
    return kry_error(KRY_ERR_ARGUMENT,
                     "the basis of the field 'coordinates' has another rule of quadrature than that of 'u'");
  char set_up_name[FIELD_NAME_SIZE];
  snprintf(set_up_name, sizeof set_up_name, "%s_geometry", name);
  KRY_TRY(kry_pointwise_create_builtin(ctx, name, basis->dimension, restriction->shape.components, &parts->function));
  return kry_pointwise_create_builtin(ctx, set_up_name, basis->dimension, 1, &parts->set_up_function);
}

// An element vector's layout is private, which suits operators of either kind.
[[nodiscard]] static kry_status create_storage(kry_context ctx, kry_type type, kry_restriction like, int points,
                                               Parts *parts) {
  kry_element_shape shape = {like->shape.elements, points, parts->function->fields[1].size};
  kry_strides strides = packed_strides(shape.nodes, shape.components);
  kry_layout layout = NULL;
  KRY_TRY(kry_layout_create_private(ctx, shape.elements * strides.element, &layout));
  kry_status status = kry_restriction_create_strided(ctx, layout, shape, strides, &parts->at_points);
  if (status == KRY_OK) status = kry_vec_create(ctx, layout, type, 1, &parts->stored);
  if (status == KRY_OK) parts->stored->view.buffer->holds_matrix = true;
  kry_layout_destroy(layout);
  return status;
}

[[nodiscard]] static kry_status create(kry_context ctx, const char *name, kry_type type, kry_geometry geometry,
                                       kry_restriction restriction, kry_basis basis, Parts *parts,
                                       kry_elements *elements) {
  KRY_TRY(context_check_not_recording(ctx, "kry_elements_create_builtin"));
  kry_status own = create_functions(ctx, name, geometry, restriction, basis, parts);
  if (own == KRY_OK && type_domain(type) != DOMAIN_REAL)
    own = kry_error(KRY_ERR_UNSUPPORTED, "an element operator's type must be f32 or f64");
  if (own == KRY_OK) own = create_storage(ctx, type, restriction, kry_basis_points(basis), parts);
  KRY_TRY(kry_layout_ranks(kry_restriction_layout(restriction)) == 1 ? own : kry_context_agree(ctx, own));

  const kry_element_field set_up[] = {{"coordinates", geometry.restriction, geometry.basis, geometry.coordinates},
                                      {"weights", NULL, basis},
                                      {"geometry", parts->at_points, NULL, parts->stored}};
  KRY_TRY(kry_elements_create(ctx, parts->set_up_function, type, LENGTH(set_up), set_up, &parts->set_up));
  KRY_TRY(kry_elements_apply(ctx, parts->set_up, NULL, NULL));
  const kry_element_field fields[] = {
      {"u", restriction, basis}, {"geometry", parts->at_points, NULL, parts->stored}, {"v", restriction, basis}};
  return kry_elements_create(ctx, parts->function, type, LENGTH(fields), fields, elements);
}

kry_status kry_elements_create_builtin(kry_context ctx, const char *name, kry_type type, kry_geometry geometry,
                                       kry_restriction restriction, kry_basis basis, kry_elements *elements) {
  Parts parts = {0};
  kry_status status = create(ctx, name, type, geometry, restriction, basis, &parts, elements);
  kry_elements_destroy(parts.set_up);
  kry_vec_destroy(parts.stored);
  kry_restriction_destroy(parts.at_points);
  kry_pointwise_destroy(parts.function);
  kry_pointwise_destroy(parts.set_up_function);
  return kry_context_refuse(ctx, status);
}
