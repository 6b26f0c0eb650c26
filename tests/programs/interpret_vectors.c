// What the statements that write vectors mean.
#include <stdlib.h>
#include <string.h>

#include "tests/programs/machine.h"
#include "tests/support/philox.h"

static Number product_entry(const Machine *machine, const Statement *s, int at) {
  int rows = machine->program->rows[s->space], from = s->count % SPACES, columns = machine->program->rows[from],
      row = at % rows;
  const Number *x = vector_at(machine, from, s->x) + (int64_t)(at / rows) * columns;
  int far = (row * 7 + 5) % columns;
  Number sum = abs(row - far) > 1 ? matrix_entry(row, far, columns) * x[far] : 0;
  for (int column = row > 0 ? row - 1 : 0; column <= row + 1 && column < columns; column++)
    sum += matrix_entry(row, column, columns) * x[column];
  return sum;
}

static Number combination_entry(const Machine *machine, const Statement *s, int at) {
  int columns = s->index == LITERAL ? s->count : machine->state->indices[s->index];
  Number sum = 0;
  for (int j = 0; j < columns; j++)
    sum += times(machine, machine->state->h[j],
                 machine->state->vectors[s->space][WIDE][j * machine->program->rows[s->space] + at]);
  return sum;
}

static double small_power_of_two(Number x) {
  return creal(x) < 0 ? -2 : creal(x) > 0 ? 4 : 1;
}

static Number random_signs(const Machine *machine, const Statement *s, int at) {
  int rows = machine->program->rows[s->space],
      seed = s->index == LITERAL ? s->count : machine->state->indices[s->index];
  Number entry = philox_entry(machine->variant, seed, at % rows, at / rows);
  return (creal(entry) < 0.5) - 2 * (cimag(entry) > 0.25);
}

// Every rank has a ghost of the first row, and adds it back.
static Number with_ghosts_added(const Machine *machine, const Statement *s, int at, Number x) {
  return at % machine->program->rows[s->space] == 0 ? x * (1 + machine->variant->ranks) : x;
}

static Number new_entry(const Machine *machine, const Statement *s, int at) {
  if (s->kind == PRODUCT) return product_entry(machine, s, at);
  if (s->kind == SCATTER || s->kind == ASSEMBLE)
    return s->kind == ASSEMBLE && !s->adds ? 0 : vector_at(machine, s->space, s->y)[at];
  Number a = value_of(machine, s->a), b = value_of(machine, s->b);
  Number x = vector_at(machine, s->space, s->x)[at], w = vector_at(machine, s->space, s->w)[at],
         y = vector_at(machine, s->space, s->y)[at];
  switch (s->kind) {
  case SET:
    return a;
  case COPY:
  case SWAP:
    return x;
  case SCALE:
    return times(machine, a, y);
  case AXPY:
  case LOCAL_AXPY:
    return times(machine, a, x) + y;
  case AYPX:
    return x + times(machine, a, y);
  case AXPBY:
    return times(machine, a, x) + times(machine, b, y);
  case WAXPY:
    return times(machine, a, x) + w;
  case MULTIPLY:
    return times(machine, x, w);
  case MAXPY:
    return y + times(machine, a, combination_entry(machine, s, at));
  case SHIFT:
    return y + a;
  case CONJUGATE:
    return conj(y);
  case AXPBYPCZ:
    return times(machine, a, x) + times(machine, b, w) + times(machine, *scalar_at(machine, s->out), y);
  case LEAST:
    return creal(w) < creal(x) ? w : x;
  case GREATEST:
    return creal(x) < creal(w) ? w : x;
  case RECIPROCAL:
    return creal(x) == 0 ? 0 : 4 / small_power_of_two(x);
  case DIVIDE:
    return 4 * x / small_power_of_two(w);
  case ABS:
    return 5 * fabs(creal(x));
  case RANDOM:
    return random_signs(machine, s, at);
  case CONVERT:
    return s->count % 4 < KRY_C32 ? creal(x) : x;
  case FORMULA:
    return creal(times(machine, x, w)) < 0 ? x * w + a : y - x * w;
  case GHOSTS:
    return with_ghosts_added(machine, s, at, x);
  case HOST_TASK:
    return y + *scalar_at(machine, s->out);
  case TASK:
    return y + machine->state->scalars[s->count % SCALARS];
  case ARRAY:
    return y + 1;
  case PLACE:
    return y + seed_value(machine->variant, s->count, at) - x;
  case WRITE:
    return seed_value(machine->variant, s->count, at);
  default:
    return 0;
  }
}

static void move_entries(const Machine *machine, const Statement *s, const Number *x, Number *y) {
  int from_rows = machine->program->rows[source_space(s)], to_rows = machine->program->rows[s->space];
  for (int k = 0; k < from_rows && s->kind == ASSEMBLE; k++) y[target_row(k, to_rows)] += x[k];
  for (int k = 0; k < (s->is_reverse ? from_rows : to_rows) + 5 && s->kind == SCATTER; k++) {
    int from = s->is_reverse ? target_row(k, from_rows) : source_row(k, from_rows);
    int to = s->is_reverse ? source_row(k, to_rows) : target_row(k, to_rows);
    if (from >= 0 && to >= 0) y[to] = x[from] + (s->adds ? y[to] : 0);
  }
}

// All is computed before any of it is stored.
void update_vectors(const Machine *machine, const Statement *s) {
  static Number fresh[2 * MAX_ROWS];
  int64_t rows = machine->program->rows[s->space], x_rows = machine->program->rows[source_space(s)];
  Number *x = vector_at(machine, source_space(s), s->x), *y = vector_at(machine, s->space, s->y), sums[2] = {0};
  for (int at = 0; at < rows * s->columns; at++) {
    fresh[at] = new_entry(machine, s, at);
    if (s->kind == FORMULA) sums[at / rows] += x[at] * vector_at(machine, s->space, s->w)[at];
  }
  for (int j = 0; j < s->columns; j++) {
    move_entries(machine, s, x + j * x_rows, fresh + j * rows);
    if (s->kind == FORMULA)
      *(s->columns == 1 ? scalar_at(machine, s->out) : &machine->state->pair[j]) = checked(machine, sums[j]);
  }
  if (s->kind == SWAP) memmove(x, y, rows * sizeof(Number));
  for (int at = 0; at < rows * s->columns; at++) y[at] = checked(machine, fresh[at]);
  machine->state->host_calls += s->kind == HOST_TASK || s->kind == TASK;
}
