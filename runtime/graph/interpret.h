// Runs the scalar side of a node from its description: on the CPU, and on the GPU when nothing has been compiled.
#pragma once

#include "runtime/graph/control.h"
#include "runtime/graph/formula.h"
#include "runtime/graph/reduction.h"

typedef enum {
  NODE_POINTWISE, // a formula on each row
  NODE_PRODUCT,   // each row from any rows of its inputs
  NODE_REDUCTION,
  NODE_SCALAR, // a formula on each entry of small matrices, or a routine
  NODE_CONTROL,
  NODE_HOST,     // code that needs a task of its own
  NODE_OPAQUE,   // code that fuses with nothing, but shares a task with its neighbours
  NODE_EXCHANGE, // operands x, the rows of x to send, and the ghosts received
} NodeKind;

// An operand with its addresses on one device. A literal has no data.
typedef struct {
  Block whole;
  const long long *given_by[4];
  long long constant[4];
  Value literal;
} BoundOperand;

PORTABLE Block operand_block(const BoundOperand *operand, bool *fits) {
  kry_type type = operand->whole.type;
  if (!operand->whole.data) {
    const void *field = type_domain(type) <= DOMAIN_INT ? (const void *)&operand->literal.whole : &operand->literal.re;
    return block_make((void *)field, 1, 1, 1, type);
  }
  long long bounds[4];
  for (int k = 0; k < 4; k++) bounds[k] = operand->given_by[k] ? *operand->given_by[k] : operand->constant[k];
  return block_cut(operand->whole, bounds[0], bounds[1], bounds[2], bounds[3], fits);
}

// False if the shapes do not agree.
PORTABLE bool interpret_formula(const Formula *formula, Domain domain, const Block *operands, int count) {
  Block output = operands[count - 1];
  for (int k = 0; k < count - 1; k++)
    if (!block_spreads_to(operands[k], output)) return false;

  Value values[FIRST_TERM + MAX_TERMS];
  values[0] = value_real(0);
  for (long long column = 0; column < output.columns; column++) {
    for (long long row = 0; row < output.rows; row++) {
      for (int k = 0; k < count - 1; k++) values[k] = block_get_spread(operands[k], row, column);
      Value result = values[0];
      for (int t = 0; t < formula->count; t++) {
        Term term = formula->terms[t];
        result = term_on_scalars(term.kind, domain, values[term.a], values[term.b], values[term.c]);
        values[FIRST_TERM + t] = result;
      }
      block_set(result, output, row, column);
    }
  }
  return true;
}

// A control node's operand is its condition, its limit, or the index that it writes. A poll has a count and its answer.
PORTABLE void interpret_control(ControlAction action, int body, const Block *operands, Control *control) {
  if (action == CONTROL_INDEX) {
    block_set(value_whole(control->index[body]), operands[0], 0, 0);
    return;
  }
  if (action == CONTROL_POLL) {
    block_set(value_whole(control_is_cancelled(control, block_get(operands[0], 0, 0).whole)), operands[1], 0, 0);
    return;
  }
  if (action == CONTROL_NEXT) control->turns++;
  Value input = control_has_input(action) ? block_get(operands[0], 0, 0) : value_whole(0);
  control_act(action, body, input, &control->off, &control->index[body], &control->limit[body]);
}
