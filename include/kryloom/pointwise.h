// Pointwise functions: what an element operator does at each point of quadrature. One text runs on every device.
#pragma once

#include <kryloom/basis.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_pointwise_s *kry_pointwise;

// Entry k of field f at point i is in[f][k * points + i], and alike for `out`, all of which it must write. A gradient's
// k is direction * components + component. The points are of several elements on the CPU, and one on a GPU.
typedef void (*kry_pointwise_function)(const void *context, int points, const double *const *in, double *const *out);

typedef struct {
  const char *name;
  int size; // entries at a point
  kry_evaluation evaluation;
} kry_pointwise_field;

typedef struct {
  const char *name; // of the function, in its source
  kry_pointwise_function host;
  // For the GPU: the text that defines it, or else a file's name. It must be valid as C and as C++. Its lines with
  // #include <...> are dropped: math.h's functions, its commonest constants, and stdint.h's types are there. With
  // neither, it runs only on a context for the CPU.
  const char *source, *source_file;
  // At most 16 together. Each list ends with a field without a name.
  const kry_pointwise_field *inputs, *outputs;
  const void *context; // copied; at most 1 MB
  size_t context_size;
  // The active outputs are a symmetric, positive semi-definite matrix times the active inputs, field for field.
  bool is_definite;
} kry_pointwise_description;

// It is all copied.
KRY_API kry_status kry_pointwise_create_sized(kry_context ctx, const kry_pointwise_description *description,
                                              size_t size, size_t field_size, kry_pointwise *function);
static inline kry_status kry_pointwise_create(kry_context ctx, const kry_pointwise_description *description,
                                              kry_pointwise *function) {
  return kry_pointwise_create_sized(ctx, description, sizeof *description, sizeof(kry_pointwise_field), function);
}

// "mass", "laplace" and "elasticity" have the inputs "u" and "geometry", and the output "v". Elasticity has as many
// components as dimensions, and its context is Lame's lambda and mu, as two doubles, at first 1. With "_geometry" after
// those names come the functions that make "geometry" from "coordinates" and "weights".
KRY_API kry_status kry_pointwise_create_builtin(kry_context ctx, const char *name, int dimension, int components,
                                                kry_pointwise *function);
KRY_API void kry_pointwise_destroy(kry_pointwise function);

// New bytes for its context, for later calls. Not in a recording.
KRY_API kry_status kry_pointwise_set_context(kry_context ctx, const void *context, kry_pointwise function);
// Those bytes as a column of KRY_F64, borrowed from it. Calls in a graph can write the doubles among them.
KRY_API kry_scalar kry_pointwise_context(kry_pointwise function);

#ifdef __cplusplus
}
#endif
