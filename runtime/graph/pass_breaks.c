// An update that nothing before a loop's break needs may be cheaper after it, beside others that use its vectors. The
// iteration that breaks would then miss it, so it is repeated after the loop, if that was left by the break:
//
//   loop { x += a p; ...; break_if; p = r + b p }   becomes   loop { ...; break_if; x += a p; p = r + b p }
//                                                             if left early { x += a p }
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/graph/passes.h"

static const Operation if_left = {.name = "kry_loop_end", .kind = NODE_CONTROL, .control = CONTROL_IF_LEFT};
static const Operation end_if = {.name = "kry_loop_end", .kind = NODE_CONTROL, .control = CONTROL_END_IF};

// The runs without control flow on the two sides of a break.
typedef struct {
  int first, at, end;
} Sides;

// The place of the only break of the loop that ends at `next`, unless an if guards it. Otherwise -1.
static int find_only_break(const Plan *plan, int next) {
  int body = plan->nodes[next].body, found = -1;
  for (int n = next - 1; plan->nodes[n].depth >= body; n--) {
    const Node *node = &plan->nodes[n];
    if (!node_is_control(node, CONTROL_BREAK) || node->body != body) continue;
    if (found >= 0 || node->depth != body) return -1;
    found = n;
  }
  return found;
}

static Sides find_sides(const Plan *plan, int at) {
  Sides sides = {at, at, at + 1};
  while (!node_is_barrier(&plan->nodes[sides.first - 1])) sides.first--;
  while (!node_is_barrier(&plan->nodes[sides.end])) sides.end++;
  return sides;
}

// Such a vector may need no memory as long as the two stay together.
static bool feeds_through_temporary(const Plan *plan, const Node *maker, const Node *user) {
  const Operand *made = operands_of(plan, maker) + maker->operand_count - 1;
  for (int k = 0; k < user->operand_count && maker->operation->kind <= NODE_PRODUCT; k++)
    if (operands_of(plan, user)[k].slot == made->slot && plan->slots[made->slot].is_temporary) return true;
  return false;
}

// One after the break, which could then no longer take its sums before it.
static bool leads_to_a_reduction(const Plan *plan, Sides sides, const Node *update) {
  const Node *after = plan->nodes + sides.at + 1;
  bool follows[MAX_SEGMENT];
  for (int n = 0; n < sides.end - sides.at - 1; n++) {
    follows[n] = depend(plan, update, &after[n]) != INDEPENDENT;
    for (int earlier = 0; earlier < n; earlier++)
      follows[n] |= follows[earlier] && depend(plan, &after[earlier], &after[n]) != INDEPENDENT;
    if (follows[n] && after[n].operation->kind == NODE_REDUCTION) return true;
  }
  return false;
}

static bool may_cross(const Plan *plan, Sides sides, int n) {
  const Node *nodes = plan->nodes, *update = &nodes[n];
  if (update->operation->kind != NODE_POINTWISE) return false;
  for (int other = sides.first; other < n; other++)
    if (feeds_through_temporary(plan, &nodes[other], update)) return false;
  for (int other = n + 1; other <= sides.at; other++)
    if (depend(plan, update, &nodes[other]) != INDEPENDENT) return false;
  bool has_company = false;
  for (int other = sides.at + 1; other < sides.end; other++) has_company |= share_a_vector(plan, update, &nodes[other]);
  return has_company && !leads_to_a_reduction(plan, sides, update);
}

// Only its totals are of both sides.
static Placement fuse_sides(const Plan *plan, Sides sides) {
  Placement both, after;
  fuse(plan, plan->nodes + sides.first, sides.at - sides.first, 0, &both);
  fuse(plan, plan->nodes + sides.at + 1, sides.end - sides.at - 1, 0, &after);
  both.draft_count += after.draft_count;
  both.kernels += after.kernels;
  both.reductions += after.reductions;
  both.hidden += after.hidden;
  both.traffic += after.traffic;
  return both;
}

static void move_node(Node *nodes, int from, int to) {
  Node moved = nodes[from];
  for (; from < to; from++) nodes[from] = nodes[from + 1];
  for (; from > to; from--) nodes[from] = nodes[from - 1];
  nodes[to] = moved;
}

// Leaves the updates that gain just after the break, in their order, and returns where the break then is.
static int sink_past_break(Plan *plan, Sides sides) {
  for (int n = sides.at - 1; n >= sides.first; n--) {
    if (!may_cross(plan, sides, n)) continue;
    Placement former = fuse_sides(plan, sides);
    move_node(plan->nodes, n, sides.at--);
    Placement trial = fuse_sides(plan, sides);
    if (trial.traffic >= former.traffic || !costs_no_more_steps(&trial, &former)) move_node(plan->nodes, ++sides.at, n);
  }
  return sides.at;
}

// Keeps the room for operands that the later passes count on.
[[nodiscard]] static kry_status make_room(Plan *plan, int nodes, int operands) {
  Node *more_nodes = realloc(plan->nodes, (size_t)(plan->node_count + nodes) * sizeof(Node));
  if (!more_nodes) return out_of_memory();
  plan->nodes = more_nodes;
  plan->operand_capacity += operands;
  Operand *more_operands = realloc(plan->operands, plan->operand_capacity * sizeof(Operand));
  if (!more_operands) return out_of_memory();
  plan->operands = more_operands;
  return KRY_OK;
}

[[nodiscard]] static kry_status repeat_after_loop(Plan *plan, int first, int count, int next) {
  KRY_TRY(make_room(plan, count + 2, count * MAX_OPERANDS));
  Node *added = plan->nodes + next + 1;
  memmove(added + count + 2, added, (size_t)(plan->node_count - next - 1) * sizeof(Node));
  plan->node_count += count + 2;
  uint8_t body = plan->nodes[next].body;
  *added++ = (Node){&if_left, .depth = body - 1, .body = body};
  for (const Node *update = plan->nodes + first; update < plan->nodes + first + count; update++, added++) {
    *added = *update;
    added->first_operand = plan->operand_count;
    for (int k = 0; k < update->operand_count; k++)
      plan->operands[plan->operand_count++] = operands_of(plan, update)[k];
  }
  *added = (Node){&end_if, .depth = body, .body = body};
  return KRY_OK;
}

kry_status pass_breaks(Plan *plan) {
  for (int n = 0; n < plan->node_count && plan->mode.fused; n++) {
    int at = node_is_control(&plan->nodes[n], CONTROL_NEXT) ? find_only_break(plan, n) : -1;
    if (at < 0) continue;
    Sides sides = find_sides(plan, at);
    if (sides.end - sides.first > MAX_SEGMENT) continue;
    int new_at = sink_past_break(plan, sides);
    if (new_at < at) KRY_TRY(repeat_after_loop(plan, new_at + 1, at - new_at, n));
  }
  return KRY_OK;
}
