#include "runtime/graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"

static_assert(sizeof(Operand) == 52 && sizeof(Node) == 88, "padding would make equal structures hash differently");

static int find_slot(const Graph *graph, const Buffer *buffer) {
  int slot = graph->slot_count - 1;
  while (slot >= 0 && graph->buffers[slot] != buffer) slot--;
  return slot;
}

// There is room.
static int slot_for(Graph *graph, Buffer *buffer) {
  if (!buffer) return NO_SLOT;
  int slot = find_slot(graph, buffer);
  if (slot != NO_SLOT) return slot;

  slot = graph->slot_count++;
  graph->buffers[slot] = buffer_use(buffer);
  int space = 0;
  while (buffer->layout && !kry_layout_equal(graph->buffers[space]->layout, buffer->layout)) space++;
  graph->slots[slot] = (Slot){.kind = buffer->kind,
                              .type = buffer->type,
                              .rows = buffer->kind == BUFFER_SCALAR ? (int32_t)buffer->rows : 0,
                              .columns = (int32_t)buffer->columns,
                              .space = space};
  return slot;
}

[[nodiscard]] static kry_status make_room(Graph *graph, int nodes, int operands, int slots, int literals) {
  if (graph->node_count + nodes > MAX_NODES)
    return kry_error(KRY_ERR_UNSUPPORTED, "a recording holds at most %d calls; use a loop", MAX_NODES);
  graph->digest[0] = 0;
  bool has_room =
      reserve(&graph->nodes, &graph->node_capacity, graph->node_count + nodes, sizeof(Node)) &&
      reserve(&graph->operands, &graph->operand_capacity, graph->operand_count + operands, sizeof(Operand)) &&
      reserve(&graph->slots, &graph->slot_capacity, graph->slot_count + slots, sizeof(Slot)) &&
      reserve(&graph->buffers, &graph->buffer_capacity, graph->slot_count + slots, sizeof(Buffer *)) &&
      reserve(&graph->literals, &graph->literal_capacity, graph->literal_count + literals, sizeof(Value));
  return has_room ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status too_deep(void) {
  return kry_error(KRY_ERR_UNSUPPORTED, "loops and conditions nest at most %d deep", MAX_DEPTH);
}

// Finds the body that a control node is about.
[[nodiscard]] static kry_status find_body(const Graph *graph, ControlAction action, int *body) {
  *body = graph->depth;
  switch (action) {
  case CONTROL_IF:
  case CONTROL_LOOP:
    return ++*body > MAX_DEPTH ? too_deep() : KRY_OK;
  case CONTROL_POLL:
    return KRY_OK;
  case CONTROL_INDEX:
  case CONTROL_BREAK:
    while (*body > 0 && !graph->is_loop[*body]) --*body;
    return *body > 0 ? KRY_OK : kry_error(KRY_ERR_STATE, "no loop is open");
  case CONTROL_NEXT:
    if (*body > 0 && graph->is_loop[*body]) return KRY_OK;
    return kry_error(KRY_ERR_STATE, "the innermost open construct is not a loop");
  default:
    if (*body > 0 && !graph->is_loop[*body]) return KRY_OK;
    return kry_error(KRY_ERR_STATE, "the innermost open construct is not an if");
  }
}

static void add_operand(Graph *graph, const Argument *argument) {
  const View *view = &argument->view;
  int slot = slot_for(graph, view->buffer);
  Operand *operand = &graph->operands[graph->operand_count++];
  *operand = (Operand){
      .slot = slot, .literal = -1, .local = -1, .type = argument->type, .mode = argument->mode, .role = argument->role};
  operand->shape = view->shape ? slot_for(graph, view->shape) : slot;
  operand->is_whole = !view->buffer || view_is_whole(view);
  operand->covers = operand->is_whole && (argument->mode & KRY_WRITE) && !argument->partial;
  for (int bound = 0; bound < BOUNDS; bound++) {
    operand->given_by[bound] = view->given_by[bound] ? slot_for(graph, view->given_by[bound]) : NO_SLOT;
    operand->constant[bound] = view->constant[bound];
  }
  if (!view->buffer) {
    operand->literal = graph->literal_count++;
    graph->literals[operand->literal] = argument->literal;
  }
}

kry_status graph_add(Graph *graph, const NodeRequest *request) {
  const Operation *operation = request->operation;
  int body = 0;
  if (operation->kind == NODE_CONTROL) KRY_TRY(find_body(graph, operation->control, &body));
  KRY_TRY(make_room(graph, 1, request->count, request->count * (2 + BOUNDS), request->count));

  Node *node = &graph->nodes[graph->node_count++];
  *node = (Node){.operation = operation,
                 .first_operand = graph->operand_count,
                 .operand_count = (int16_t)request->count,
                 .depth = graph->depth,
                 .body = body,
                 .domain = request->domain,
                 .communicates = request->communicates,
                 .formula = *(request->formula ? request->formula : &operation->formula)};
  graph->communicates |= request->communicates;
  for (int k = 0; k < request->count; k++) add_operand(graph, &request->arguments[k]);

  if (node_is_control(node, CONTROL_IF) || node_is_control(node, CONTROL_LOOP))
    graph->is_loop[++graph->depth] = operation->control == CONTROL_LOOP;
  if (node_is_control(node, CONTROL_END_IF) || node_is_control(node, CONTROL_NEXT)) graph->depth--;
  return KRY_OK;
}

void graph_drop_last(Graph *graph) {
  graph->operand_count = graph->nodes[--graph->node_count].first_operand;
  graph->communicates = false;
  graph->digest[0] = 0;
}

static int slot_for_other(Graph *graph, const Graph *other, int slot) {
  return slot == NO_SLOT ? NO_SLOT : slot_for(graph, other->buffers[slot]);
}

kry_status graph_append(Graph *graph, const Graph *other) {
  for (int n = 0; n < other->node_count; n++)
    if (graph->depth + other->nodes[n].depth > MAX_DEPTH) return too_deep();
  KRY_TRY(make_room(graph, other->node_count, other->operand_count, other->slot_count, other->literal_count));

  for (int n = 0; n < other->node_count; n++) {
    Node node = other->nodes[n];
    node.first_operand += graph->operand_count;
    node.depth += graph->depth;
    if (node.body) node.body += graph->depth;
    graph->nodes[graph->node_count++] = node;
  }
  for (int k = 0; k < other->operand_count; k++) {
    Operand operand = other->operands[k];
    if (operand.slot == NO_SLOT) operand.literal += graph->literal_count;
    operand.slot = slot_for_other(graph, other, operand.slot);
    operand.shape = slot_for_other(graph, other, operand.shape);
    for (int bound = 0; bound < BOUNDS; bound++)
      operand.given_by[bound] = slot_for_other(graph, other, operand.given_by[bound]);
    graph->operands[graph->operand_count++] = operand;
  }
  for (int k = 0; k < other->literal_count; k++) graph->literals[graph->literal_count++] = other->literals[k];
  graph->communicates |= other->communicates;
  return KRY_OK;
}

void graph_clear(Graph *graph) {
  for (int slot = 0; slot < graph->slot_count; slot++) buffer_unuse(graph->buffers[slot]);
  graph->node_count = graph->operand_count = graph->slot_count = graph->literal_count = graph->depth = 0;
  graph->communicates = false;
  graph->digest[0] = 0;
}

void graph_free(Graph *graph) {
  graph_clear(graph);
  free(graph->nodes);
  free(graph->operands);
  free(graph->slots);
  free(graph->buffers);
  free(graph->literals);
  *graph = (Graph){0};
}

bool graph_conflicts_with(const Graph *graph, const Buffer *buffer, bool writes) {
  int slot = find_slot(graph, buffer);
  if (slot == NO_SLOT) return false;
  for (int k = 0; k < graph->operand_count && !writes; k++)
    writes = graph->operands[k].slot == slot && (graph->operands[k].mode & KRY_WRITE);
  return writes;
}

bool operands_share_view(const Operand *a, const Operand *b) {
  return a->slot == b->slot && memcmp(a->given_by, b->given_by, sizeof a->given_by) == 0 &&
         memcmp(a->constant, b->constant, sizeof a->constant) == 0;
}
