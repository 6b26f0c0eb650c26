// The bytes that a node must move, and its arithmetic. Within a group a vector is read once and written once.
#pragma once

#include "runtime/graph/plan.h"

typedef struct {
  double bytes, flops;
  double column_bytes, column_flops; // more for each column of its panel
} Cost;

// `buffers` has one for each slot.
Cost node_cost(const Plan *plan, const Step *step, const Node *node, Buffer *const *buffers);

// The node's operand of several columns at once, or NULL.
const Operand *panel_of(const Plan *plan, const Node *node);
