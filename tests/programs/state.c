// What a program starts from.
#include <stdlib.h>
#include <string.h>

#include "tests/programs/program.h"

// Three diagonals, and one entry far away.
Number matrix_entry(int row, int column, int columns) {
  if (column == (row * 7 + 5) % columns) return -1;
  return abs(row - column) <= 1 ? (row + 2 * column) % 3 - 1 : 0;
}

int source_row(int entry, int from_rows) {
  return entry % 7 == 3 ? -1 : (entry * 5 + 1) % from_rows;
}

int target_row(int entry, int to_rows) {
  return entry * 3 % to_rows;
}

Number seed_value(const Variant *variant, int seed, int at) {
  int mixed = (seed * 31 + at) * 17 % 101;
  return mixed % 5 - 2 + (variant->is_complex ? mixed % 3 - 1 : 0) * (Number)I;
}

static int entries_of(const Program *program, int space, int vector) {
  return program->rows[space] * (vector == WIDE ? WIDE_COLUMNS : 1);
}

void state_create(const Variant *variant, const Program *program, State *state) {
  *state = (State){.indices = {1, 2}};
  for (int space = 0; space < SPACES; space++) {
    for (int v = 0; v < VECTORS; v++) {
      state->vectors[space][v] = make_numbers(entries_of(program, space, v));
      for (int at = 0; at < entries_of(program, space, v); at++)
        state->vectors[space][v][at] = seed_value(variant, v, at);
    }
  }
  for (int k = 0; k < SCALARS; k++) state->scalars[k] = seed_value(variant, 9, k);
  for (int k = 0; k < WIDTH; k++) state->h[k] = seed_value(variant, 8, k);
}

void state_copy(const Program *program, const State *from, State *to) {
  State own = *to;
  *to = *from;
  for (int space = 0; space < SPACES; space++)
    for (int v = 0; v < VECTORS; v++)
      to->vectors[space][v] =
          memcpy(own.vectors[space][v], from->vectors[space][v], entries_of(program, space, v) * sizeof(Number));
}
