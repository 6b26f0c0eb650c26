// What is behind a pointwise function.
#pragma once

#include <kryloom/pointwise.h>

#include "ops/call/call.h"
#include "ops/element/arguments.h"

enum { FIELD_NAME_SIZE = 64 };

typedef void BuiltinFunction(int dimension, int components, const void *context, int points, const double *const *in,
                             double *const *out);

typedef struct {
  char name[FIELD_NAME_SIZE];
  int size;
  kry_evaluation evaluation;
} PointField;

struct kry_pointwise_s {
  atomic_int references;
  char name[FIELD_NAME_SIZE];
  char *source; // NULL if it has none
  kry_pointwise_function host;
  BuiltinFunction *builtin; // in place of that, with the next two
  int dimension, components;
  int input_count, field_count;
  PointField fields[MAX_FIELDS]; // the inputs first
  kry_scalar context;
  size_t context_size;
  bool is_definite;
};

kry_pointwise pointwise_retain(kry_pointwise function);
// The same as the public call, for a description without a host function.
[[nodiscard]] kry_status pointwise_create(kry_context ctx, const char *call,
                                          const kry_pointwise_description *description, kry_pointwise *function);
// It copies an input of that size to an output.
[[nodiscard]] kry_status pointwise_create_identity(kry_context ctx, int size, kry_evaluation input,
                                                   kry_evaluation output, kry_pointwise *function);
View pointwise_context(kry_pointwise function);

static inline void pointwise_call(kry_pointwise function, const void *context, int points, const double *const *in,
                                  double *const *out) {
  if (function->builtin)
    function->builtin(function->dimension, function->components, context, points, in, out);
  else
    function->host(context, points, in, out);
}
