// What the host and an element kernel agree on.
#pragma once

#include "runtime/graph/control.h"

enum { MAX_FIELDS = 16 };

// An index is a row of the rank's own, the complement of a ghost's number, or this.
enum { NO_NODE_ROW = -0x7fffffff - 1 };

// What a kernel does with a field. The transpose of an operator reads the function's active outputs, and writes its
// inputs.
typedef enum { FIELD_READ, FIELD_WRITTEN, FIELD_UNUSED } FieldUse;

typedef struct {
  void *data;
  const void *ghosts;
  const int *indices; // in the order of an element vector
  long long node_stride, component_stride, element_stride;
} FieldAddress;

// A GPU kernel's argument goes on with one of those for each field, and then the matrices of its tensor bases.
typedef struct {
  const Control *control;
  const void *context;
  const double *tables; // weights, and the matrices of other bases
  int depth, elements;
} ElementArguments;
