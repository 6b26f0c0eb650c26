// A program's objects in Kryloom.
#pragma once

#include "tests/programs/program.h"

typedef struct {
  Variant variant; // its context is that of the outermost statement
  const Program *program;
  kry_context contexts[CONTEXTS];
  kry_layout layouts[SPACES];
  kry_mat matrices[SPACES][SPACES];
  kry_scatter scatters[SPACES][SPACES];
  kry_coo assemblies[SPACES];
  kry_layout ghosted[SPACES];
  kry_vec vectors[SPACES][VECTORS];
  kry_scalar scalars[SCALARS], h, pair, norms, second_norms, found, indices[INDICES], flag, host_calls, left, right;
} World;

static inline kry_scalar bound(const World *world, int index, int otherwise) {
  return index == LITERAL ? kry_int(otherwise) : world->indices[index];
}

static inline kry_vec vector(const World *world, int space, VectorName name, int columns) {
  kry_vec whole = world->vectors[space][name.vector];
  return name.vector == WIDE
             ? make_columns(&world->variant, whole, bound(world, name.index, name.first), kry_int(columns))
             : whole;
}

static inline kry_scalar scalar(const World *world, ScalarName name) {
  if (name.scalar == LITERAL) return literal(&world->variant, name.literal);
  if (name.scalar < SCALARS) return world->scalars[name.scalar];
  return make_block(&world->variant, world->h, bound(world, name.index, name.row), kry_int(1), kry_int(0), kry_int(1));
}

void create_world(const State *state, World *world);
void compare_and_destroy(World *world, const State *state, kry_context parent);
// The statements before ADD.
kry_status call_on_vectors(const World *world, const Statement *s);
