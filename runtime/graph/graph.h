// A graph is a list of nodes in call order. Its structure (nodes, operands, slots) is kept apart from its binding
// (buffers, literals), so that a plan can be found by the first and run on any of the second.
#pragma once

#include "runtime/data/view.h"
#include "runtime/graph/operation.h"

enum { NO_SLOT = -1, MAX_NODES = 1 << 18 };

// Which entries a node touches while it works on row i.
typedef enum : uint8_t {
  ROLE_ROW,        // row i
  ROLE_PANEL,      // row i of several columns at once
  ROLE_ONE_COLUMN, // row i of its only column, for each of the node's
  ROLE_ANY_ROW,    // any row
  ROLE_SCALAR,
  ROLE_OTHER, // raw arrays, tokens, and all that a host task touches
} Role;

// What a call hands over for one operand. It is a literal if the view has no buffer.
typedef struct {
  View view;
  Value literal;
  kry_type type;
  kry_access_mode mode;
  Role role;
  bool partial; // a write that may leave some of the view as it was
} Argument;

// The structure is hashed as bytes, so these three have no padding.
typedef struct {
  int32_t slot, literal;
  int32_t shape; // the slot that has its rows and layout
  int32_t given_by[BOUNDS], constant[BOUNDS];
  uint16_t type;
  uint8_t mode;
  Role role;
  bool is_whole; // the view is the whole buffer
  bool covers;   // every entry of the buffer is written
  int16_t local; // in a plan: which of its group's temporaries this is, or -1
} Operand;

typedef struct {
  const Operation *operation;
  int32_t first_operand;
  int16_t operand_count;
  int16_t is_early; // in a plan: a scalar node that runs before its group's rows, which may then use its result
  uint8_t depth;
  uint8_t body; // of a control node: the depth of the body that it is about
  Domain domain;
  bool communicates;
  int32_t first_sum; // in a plan: where a reduction's sums start among its group's
  Formula formula;
} Node;
static_assert(MAX_DEPTH <= UINT8_MAX, "Node.depth and Node.body are one byte each");

typedef struct {
  int32_t kind, type;
  int32_t rows; // of a scalar; the rows of others are not structure
  int32_t columns;
  int32_t space;        // the first slot with an equal layout
  int32_t is_temporary; // nothing outside the graph can read it any more
} Slot;

typedef struct {
  Node *nodes;
  Operand *operands;
  Slot *slots;
  Buffer **buffers; // one for each slot
  Value *literals;
  int node_count, operand_count, slot_count, literal_count;
  int node_capacity, operand_capacity, slot_capacity, buffer_capacity, literal_capacity;

  int depth;
  bool is_loop[MAX_DEPTH + 1]; // of each open construct
  bool communicates;
  uint64_t digest[2];     // of the nodes and operands; 0 once they have changed
  kry_device last_device; // where it was launched; KRY_DEVICE_AUTO before that
} Graph;

typedef struct {
  const Operation *operation;
  const Argument *arguments;
  int count;
  Domain domain;
  bool communicates;
  const Formula *formula; // NULL for the operation's
} NodeRequest;

// A graph starts as {0}. A refused node leaves it as it was.
[[nodiscard]] kry_status graph_add(Graph *graph, const NodeRequest *request);
// Takes back the node that was added last, which was no control node and the only one that might communicate.
void graph_drop_last(Graph *graph);
// Adds all of a complete graph, inside the constructs that are open.
[[nodiscard]] kry_status graph_append(Graph *graph, const Graph *other);
// Lets go of the nodes and their buffers, and keeps the memory.
void graph_clear(Graph *graph);
void graph_free(Graph *graph);

// Whether the graph must run before a node that uses `buffer` in this way.
bool graph_conflicts_with(const Graph *graph, const Buffer *buffer, bool writes);

static inline bool operand_is_fixed(const Operand *operand) {
  for (int bound = 0; bound < BOUNDS; bound++)
    if (operand->given_by[bound] != NO_SLOT) return false;
  return true;
}

bool operands_share_view(const Operand *a, const Operand *b);

static inline bool node_has_rows(const Node *node) {
  return node->operation->kind <= NODE_REDUCTION;
}

static inline bool node_is_control(const Node *node, ControlAction action) {
  return node->operation->kind == NODE_CONTROL && node->operation->control == action;
}

// Nothing moves across it.
static inline bool node_is_barrier(const Node *node) {
  return node->operation->kind == NODE_CONTROL && !node_is_control(node, CONTROL_INDEX) &&
         !node_is_control(node, CONTROL_POLL);
}

static inline bool node_is_panel_dot(const Node *node) {
  return node->operation->kind == NODE_REDUCTION && reduction_is_panel(node->operation->reduction);
}

static inline bool node_is_gram(const Node *node) {
  return node->operation->kind == NODE_REDUCTION && node->operation->reduction == REDUCE_GRAM;
}

static inline bool node_is_extreme(const Node *node) {
  return node->operation->kind == NODE_REDUCTION && reduction_is_extreme(node->operation->reduction);
}

static inline bool node_stands_alone(const Node *node) {
  return node->operation->kind == NODE_HOST || node->operation->kind == NODE_OPAQUE;
}
