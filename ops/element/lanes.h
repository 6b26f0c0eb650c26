// The CPU takes several elements at a time, one in each lane of a vector.
#pragma once

#include "ops/element/kernel.h"

enum { LANES = 4 };

typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), may_alias));

// Asks for memory that the next elements will need, a little at a time.
typedef struct {
  const char *next, *end;
} Prefetch;

// The Lanes of room that the next two need.
int64_t basis_room(kry_basis basis);
// For one component. The directions of a gradient are `spacing` apart.
void lanes_evaluate(const KernelField *field, const Lanes *at_nodes, Lanes *at_points, int64_t spacing, Lanes *room,
                    Prefetch *prefetch);
void lanes_evaluate_transpose(const KernelField *field, const Lanes *at_points, int64_t spacing, Lanes *at_nodes,
                              Lanes *room, Prefetch *prefetch);
