// What the reductions mean.
#include "tests/programs/machine.h"

typedef struct {
  Number dot, tdot, sum;
  double squares, y_squares, moduli, largest;
  int least_at, greatest_at;
} Totals;

static Totals add_up(const Number *x, const Number *y, int64_t rows) {
  Totals totals = {0};
  for (int i = 0; i < rows; i++) {
    totals.dot += conj(x[i]) * y[i];
    totals.tdot += x[i] * y[i];
    totals.sum += x[i];
    totals.squares += creal(conj(x[i]) * x[i]);
    totals.y_squares += creal(conj(y[i]) * y[i]);
    totals.moduli += cabs(x[i]);
    totals.largest = fmax(totals.largest, cabs(x[i]));
    if (creal(x[i]) < creal(x[totals.least_at])) totals.least_at = i;
    if (creal(x[i]) > creal(x[totals.greatest_at])) totals.greatest_at = i;
  }
  return totals;
}

static void reduce_column(const Machine *machine, const Statement *s, int j, const Number *x, Totals totals) {
  State *state = machine->state;
  Number *out = s->columns == 1 ? scalar_at(machine, s->out) : &state->pair[j];
  if (s->kind == DOT || s->kind == DOTNORM2) *out = checked(machine, totals.dot);
  if (s->kind == DOTNORM2) state->norms[j] = totals.y_squares;
  if (s->kind == TDOT) *out = checked(machine, totals.tdot);
  if (s->kind == SUM) *out = checked(machine, totals.sum);
  if (s->kind == NORM) state->norms[j] = sqrt(totals.squares);
  if (s->kind == NORM_1 || s->kind == NORM_1_AND_2) state->norms[j] = totals.moduli;
  if (s->kind == NORM_1_AND_2) state->second_norms[j] = sqrt(totals.squares);
  if (s->kind == NORM_INFINITY) state->norms[j] = totals.largest;
  if (s->kind != MINIMUM && s->kind != MAXIMUM) return;
  int row = s->kind == MINIMUM ? totals.least_at : totals.greatest_at;
  *out = creal(x[row]);
  state->found[j] = row;
}

void reduce(const Machine *machine, const Statement *s) {
  State *state = machine->state;
  int64_t rows = machine->program->rows[s->space];
  const Number *x = vector_at(machine, s->space, s->x), *y = vector_at(machine, s->space, s->y);
  if (s->kind != MDOT && s->kind != MTDOT) {
    for (int j = 0; j < s->columns; j++)
      reduce_column(machine, s, j, x + j * rows, add_up(x + j * rows, y + j * rows, rows));
    return;
  }
  for (int j = 0; j < (s->index == LITERAL ? s->count : state->indices[s->index]); j++) {
    Totals totals = add_up(state->vectors[s->space][WIDE] + j * rows, y, rows);
    state->h[j] = checked(machine, s->kind == MDOT ? totals.dot : totals.tdot);
  }
}
