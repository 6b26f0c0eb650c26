// What the parts of the interpreter share.
#pragma once

#include <math.h>

#include "tests/programs/program.h"

// Sums of a few such values are still exact in single precision.
static const double largest = 1 << 20;

typedef struct {
  const Variant *variant;
  const Program *program;
  State *state;
  int iteration; // of the innermost loop
} Machine;

static inline Number checked(const Machine *machine, Number value) {
  machine->state->is_spoiled |= !(fabs(creal(value)) + fabs(cimag(value)) <= largest);
  return value;
}

static inline Number times(const Machine *machine, Number a, Number b) {
  return checked(machine, a * b);
}

static inline Number *vector_at(const Machine *machine, int space, VectorName name) {
  int64_t first = name.index == LITERAL ? name.first : machine->state->indices[name.index];
  return machine->state->vectors[space][name.vector] + first * machine->program->rows[space];
}

static inline Number *scalar_at(const Machine *machine, ScalarName name) {
  State *state = machine->state;
  if (name.scalar < SCALARS) return &state->scalars[name.scalar];
  return &state->h[name.index == LITERAL ? name.row : state->indices[name.index]];
}

static inline Number value_of(const Machine *machine, ScalarName name) {
  return name.scalar == LITERAL ? name.literal : *scalar_at(machine, name);
}

void update_vectors(const Machine *machine, const Statement *s);
void reduce(const Machine *machine, const Statement *s);
