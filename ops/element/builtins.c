// The built-in pointwise functions, as objects.
#include "ops/element/builtin_functions.h"
#include "ops/element/pointwise.h"

extern const char element_functions_source[];

enum { MAX_COMPONENTS = 64 };

static inline void call_with_constant(BuiltinFunction *function, int dimension, int components, const void *context,
                                      int points, const double *const *in, double *const *out) {
  if (dimension == 1) function(1, components, context, points, in, out);
  if (dimension == 2) function(2, components, context, points, in, out);
  if (dimension == 3) function(3, components, context, points, in, out);
}

// Flattened, so that the loops over directions unroll and that over the points is vectorised.
VECTORISED __attribute__((flatten)) static void quick_laplace(int dimension, int components, const void *context,
                                                              int points, const double *const *in, double *const *out) {
  call_with_constant(laplace, dimension, components, context, points, in, out);
}

VECTORISED __attribute__((flatten)) static void quick_elasticity(int dimension, int components, const void *context,
                                                                 int points, const double *const *in,
                                                                 double *const *out) {
  call_with_constant(elasticity, dimension, components, context, points, in, out);
}

[[nodiscard]] static kry_status create(kry_context ctx, kry_pointwise_description description, BuiltinFunction *builtin,
                                       int dimension, int components, kry_pointwise *function) {
  description.source = element_functions_source;
  KRY_TRY(pointwise_create(ctx, "kry_pointwise_create_builtin", &description, function));
  (*function)->builtin = builtin;
  (*function)->dimension = dimension;
  (*function)->components = components;
  return KRY_OK;
}

kry_status pointwise_create_identity(kry_context ctx, int size, kry_evaluation input, kry_evaluation output,
                                     kry_pointwise *function) {
  const kry_pointwise_field inputs[] = {{"input", size, input}, {0}}, outputs[] = {{"output", size, output}, {0}};
  return create(ctx, (kry_pointwise_description){"identity", .inputs = inputs, .outputs = outputs}, identity, 1, size,
                function);
}

typedef struct {
  const char *name, *geometry_name;
  BuiltinFunction *apply, *geometry;
  kry_evaluation evaluation;
  int geometry_sizes[3]; // by the dimension
} Physics;

static const Physics all_physics[] = {
    {"mass", "mass_geometry", mass, mass_geometry, KRY_EVALUATE_VALUES, {1, 1, 1}},
    {"laplace", "laplace_geometry", quick_laplace, laplace_geometry, KRY_EVALUATE_GRADIENTS, {1, 3, 6}},
    {"elasticity", "elasticity_geometry", quick_elasticity, elasticity_geometry, KRY_EVALUATE_GRADIENTS, {2, 5, 10}}};

[[nodiscard]] static kry_status create_geometry(kry_context ctx, const Physics *physics, int dimension,
                                                kry_pointwise *function) {
  const kry_pointwise_field inputs[] = {
      {"coordinates", dimension * dimension, KRY_EVALUATE_GRADIENTS}, {"weights", 1, KRY_EVALUATE_WEIGHTS}, {0}};
  const kry_pointwise_field outputs[] = {{"geometry", physics->geometry_sizes[dimension - 1], KRY_EVALUATE_NONE}, {0}};
  kry_pointwise_description description = {physics->geometry_name, .inputs = inputs, .outputs = outputs};
  return create(ctx, description, physics->geometry, dimension, dimension, function);
}

[[nodiscard]] static kry_status create_physics(kry_context ctx, const Physics *physics, int dimension, int components,
                                               kry_pointwise *function) {
  static const double lame[] = {1, 1};
  bool is_elastic = physics->geometry == elasticity_geometry;
  if (is_elastic ? components != dimension : components < 1 || components > MAX_COMPONENTS)
    return kry_error(KRY_ERR_ARGUMENT, "%s cannot have %d components in %d dimensions", physics->name, components,
                     dimension);
  int size = components * (physics->evaluation == KRY_EVALUATE_GRADIENTS ? dimension : 1);
  const kry_pointwise_field inputs[] = {
      {"u", size, physics->evaluation}, {"geometry", physics->geometry_sizes[dimension - 1], KRY_EVALUATE_NONE}, {0}};
  const kry_pointwise_field outputs[] = {{"v", size, physics->evaluation}, {0}};
  kry_pointwise_description description = {physics->name,
                                           .inputs = inputs,
                                           .outputs = outputs,
                                           .context = lame,
                                           .context_size = is_elastic ? sizeof lame : 0,
                                           .is_definite = true};
  return create(ctx, description, physics->apply, dimension, components, function);
}

[[nodiscard]] static kry_status create_by_name(kry_context ctx, const char *name, int dimension, int components,
                                               kry_pointwise *function) {
  static const char call[] = "kry_pointwise_create_builtin";
  if (!name) return missing(call, "name");
  if (dimension < 1 || dimension > 3) return kry_error(KRY_ERR_ARGUMENT, "%s: the dimension must be 1, 2 or 3", call);
  for (const Physics *physics = all_physics; physics < all_physics + LENGTH(all_physics); physics++) {
    if (strcmp(name, physics->name) == 0) return create_physics(ctx, physics, dimension, components, function);
    if (strcmp(name, physics->geometry_name) == 0) return create_geometry(ctx, physics, dimension, function);
  }
  return kry_error(KRY_ERR_ARGUMENT, "there is no built-in function '%.70s'; there are mass, laplace and elasticity",
                   name);
}

kry_status kry_pointwise_create_builtin(kry_context ctx, const char *name, int dimension, int components,
                                        kry_pointwise *function) {
  return kry_context_refuse(ctx, create_by_name(ctx, name, dimension, components, function));
}
