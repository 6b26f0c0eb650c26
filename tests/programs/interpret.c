// What a program means: each statement runs to its end, with plain loops, before the next. It uses nothing of
// Kryloom's.
#include <stdlib.h>

#include "tests/programs/machine.h"

static void run_scalar_statement(const Machine *machine, const Statement *s) {
  State *state = machine->state;
  Number a = value_of(machine, s->a), b = value_of(machine, s->b), *out = scalar_at(machine, s->out);
  if (s->kind == ADD) *out = checked(machine, a + b);
  if (s->kind == SUBTRACT) *out = checked(machine, a - b);
  if (s->kind == TIMES) *out = times(machine, a, b);
  if (s->kind == NEGATE) *out = -a;
  if (s->kind == CHOOSE) *out = state->flag ? a : b;
  if (s->kind == COMPARE) state->flag = s->index == LITERAL ? creal(a) < creal(b) : state->indices[s->index] < s->count;
  if (s->kind == SET_INDEX)
    state->indices[s->count % INDICES] = WIDTH - 1 - state->indices[s->index == LITERAL ? 0 : s->index];
  if (s->kind == LOOP_INDEX) state->indices[s->count % INDICES] = machine->iteration;
}

static bool run(Machine *machine, const Statement *s);

// False if a break was taken.
static bool run_enclosed(Machine *machine, const Statement *s) {
  for (const Statement *inner = s + 1; inner <= s + s->length; inner += 1 + inner->length)
    if (!run(machine, inner)) return false;
  return true;
}

// t = x w; the enclosed statements; y += a t
static bool run_with_temporary(Machine *machine, const Statement *s) {
  int entries = machine->program->rows[s->space] * s->columns;
  Number *t = calloc(entries, sizeof(Number));
  for (int at = 0; at < entries; at++)
    t[at] = times(machine, vector_at(machine, s->space, s->x)[at], vector_at(machine, s->space, s->w)[at]);
  bool goes_on = run_enclosed(machine, s);
  Number *y = vector_at(machine, s->space, s->y);
  for (int at = 0; at < entries && goes_on; at++)
    y[at] = checked(machine, y[at] + times(machine, value_of(machine, s->a), t[at]));
  free(t);
  return goes_on;
}

static void run_loop(Machine *machine, const Statement *s) {
  int outer = machine->iteration, limit = s->index == LITERAL ? s->count : machine->state->indices[s->index];
  for (machine->iteration = 0; machine->iteration < limit && run_enclosed(machine, s);) machine->iteration++;
  machine->iteration = outer;
}

static bool run(Machine *machine, const Statement *s) {
  switch (s->kind) {
  case BREAK:
    return !machine->state->flag;
  case IF:
    return !machine->state->flag || run_enclosed(machine, s);
  case TEMPORARY:
    return run_with_temporary(machine, s);
  case LOOP:
    run_loop(machine, s);
    break;
  case GRAPH:
    for (int launch = 0; launch < s->count; launch++) run_enclosed(machine, s);
    break;

  case ADD:
  case SUBTRACT:
  case TIMES:
  case NEGATE:
  case CHOOSE:
  case COMPARE:
  case SET_INDEX:
  case LOOP_INDEX:
    run_scalar_statement(machine, s);
    break;
  case READ:
  case WAIT_FOR:
  case FLUSH:
    break;
  default:
    if (s->kind >= DOT && s->kind < ADD)
      reduce(machine, s);
    else
      update_vectors(machine, s);
  }
  return true;
}

void interpret(const Variant *variant, const Program *program, const Statement *statement, State *state) {
  run(&(Machine){variant, program, state, 0}, statement);
}
