// Fusion: each node joins the earliest group that its dependences allow. Then reductions are merged, by holding back
// those that can wait for a later group that reduces anyway. A product that can hide a reduction's message is kept
// apart from that reduction, and from what needs it. Last, an update sinks to a later group that uses its vectors
// anyway.
#include "runtime/core/common.h"
#include "runtime/graph/passes.h"

// Each node may open one, each reduction that is held back may leave one empty, and a trial may start after all those.
enum { MAX_DRAFTS = 3 * MAX_SEGMENT + 2 };

typedef struct {
  int room, row_nodes;
  int space, columns;
  bool is_closed, has_product, reduces, sends;
  int hidden; // the draft whose sums can travel during its product, or 0
} Draft;

typedef struct {
  const Plan *plan;
  const Node *nodes;
  int count, open_room;
  signed char gap[MAX_SEGMENT][MAX_SEGMENT]; // [later][earlier]
  bool may_not_reduce[MAX_DRAFTS];
  int least_draft[MAX_SEGMENT];
} Segment;

typedef struct {
  Placement placement;
  Draft drafts[MAX_DRAFTS];
} Attempt;

static bool needs_sums_of(const Segment *segment, const Placement *placement, int n, int sender) {
  for (int earlier = 0; earlier < n && sender > 0; earlier++)
    if (placement->draft_of[earlier] == sender &&
        follows_scalars_of(segment->plan, &segment->nodes[earlier], &segment->nodes[n]))
      return true;
  return false;
}

// For a product that has just been placed.
static int find_hidden(const Segment *segment, const Attempt *attempt, int product) {
  const Placement *placement = &attempt->placement;
  int own = placement->draft_of[product], sender = own - 1;
  while (sender > 0 && !attempt->drafts[sender].sends) sender--;
  for (int n = 0; n <= product; n++)
    if (placement->draft_of[n] > sender && placement->draft_of[n] <= own &&
        needs_sums_of(segment, placement, n, sender))
      return 0;
  return sender;
}

static bool spoils_overlap(const Segment *segment, const Attempt *attempt, int index, int n) {
  const Node *node = &segment->nodes[n];
  // Saving a message is better than hiding it.
  if (node->operation->kind == NODE_PRODUCT && attempt->drafts[index].sends) return !segment->may_not_reduce[index - 1];
  return node_has_rows(node) && needs_sums_of(segment, &attempt->placement, n, attempt->drafts[index].hidden);
}

static bool accepts(const Segment *segment, const Draft *draft, int index, const Node *node) {
  NodeKind kind = node->operation->kind;
  if (kind == NODE_EXCHANGE) return index > 0;
  if (node_stands_alone(node)) return index > 0 && draft->room == MAX_GROUP_NODES;
  if (draft->is_closed || draft->room == 0) return false;
  if (!node_has_rows(node)) return true;
  if (index == 0 || (kind == NODE_REDUCTION && segment->may_not_reduce[index])) return false;
  if (draft->row_nodes == 0) return true;

  const Operand *rows = row_operand(segment->plan, node);
  return draft->row_nodes < MAX_GROUP_ROW_NODES && draft->space == segment->plan->slots[rows->shape].space &&
         draft->columns == rows->constant[COLUMNS] && !(kind == NODE_PRODUCT && draft->has_product);
}

static void join(const Plan *plan, const Node *node, Draft *draft, Placement *placement) {
  NodeKind kind = node->operation->kind;
  if (kind == NODE_EXCHANGE) return;
  draft->room--;
  draft->is_closed = node_stands_alone(node);
  if (!node_has_rows(node)) return;
  const Operand *rows = row_operand(plan, node);
  draft->space = plan->slots[rows->shape].space;
  draft->columns = rows->constant[COLUMNS];
  draft->has_product |= kind == NODE_PRODUCT;
  placement->kernels += draft->row_nodes++ == 0;
  placement->reductions += kind == NODE_REDUCTION && !draft->reduces;
  draft->reduces |= kind == NODE_REDUCTION;
  draft->sends |= node->communicates && plan_overlaps(plan);
}

static int earliest_draft(const Segment *segment, const Placement *placement, int n) {
  int index = segment->least_draft[n];
  for (int earlier = 0; earlier < n; earlier++) {
    Gap gap = (Gap)segment->gap[n][earlier];
    if (gap == LATER_GROUP && placement->is_early[earlier] && node_has_rows(&segment->nodes[n])) gap = SAME_GROUP;
    if (gap != INDEPENDENT && placement->draft_of[earlier] + (int)gap > index)
      index = placement->draft_of[earlier] + (int)gap;
  }
  return index;
}

// A scalar node need not wait for its group's rows unless it follows something that does. So reusing a coefficient
// between two updates does not split them.
static bool can_be_early(const Segment *segment, const Placement *placement, int n) {
  for (int earlier = 0; earlier < n; earlier++) {
    if (segment->gap[n][earlier] == INDEPENDENT || placement->draft_of[earlier] != placement->draft_of[n]) continue;
    if (placement->is_early[earlier]) continue;
    // Within a group, views with the same bounds must be the same entries.
    const Node *reader = &segment->nodes[earlier];
    if (reader->operation->kind != NODE_POINTWISE || moves_view_of(segment->plan, &segment->nodes[n], reader))
      return false;
  }
  return placement->draft_of[n] > 0 && fits_in_registers(segment->plan, &segment->nodes[n]);
}

static void place_all(const Segment *segment, Attempt *attempt) {
  Placement *placement = &attempt->placement;
  placement->draft_count = 1;
  attempt->drafts[0] = (Draft){.room = segment->open_room};
  placement->kernels = placement->reductions = placement->hidden = 0;

  for (int n = 0; n < segment->count; n++) {
    int index = earliest_draft(segment, placement, n);
    for (;; index++) {
      while (index >= placement->draft_count)
        attempt->drafts[placement->draft_count++] = (Draft){.room = MAX_GROUP_NODES};
      if (accepts(segment, &attempt->drafts[index], index, &segment->nodes[n]) &&
          !spoils_overlap(segment, attempt, index, n))
        break;
    }
    placement->draft_of[n] = index;
    placement->is_early[n] =
        can_be_early(segment, placement, n) && !needs_sums_of(segment, placement, n, attempt->drafts[index].hidden);
    if (segment->nodes[n].operation->kind == NODE_PRODUCT) {
      attempt->drafts[index].hidden = find_hidden(segment, attempt, n);
      placement->hidden += attempt->drafts[index].hidden > 0;
    }
    join(segment->plan, &segment->nodes[n], &attempt->drafts[index], placement);
  }
}

static void merge_reductions(Segment *segment, Attempt *best) {
  Attempt trial;
  for (int index = 1; index < best->placement.draft_count && best->placement.reductions > 1; index++) {
    if (!best->drafts[index].reduces) continue;
    segment->may_not_reduce[index] = true;
    place_all(segment, &trial);
    if (trial.placement.reductions < best->placement.reductions && trial.placement.kernels <= best->placement.kernels)
      *best = trial;
    else
      segment->may_not_reduce[index] = false;
  }
}

// The first later draft that uses one of a node's vectors, if the node can wait for it. Otherwise 0.
static int find_company(const Segment *segment, const Placement *placement, int n) {
  int last = placement->draft_count - 1, company = placement->draft_count;
  for (int other = 0; other < segment->count; other++) {
    int draft = placement->draft_of[other];
    if (other > n && segment->gap[other][n] != INDEPENDENT) last = (int)min64(last, draft - segment->gap[other][n]);
    if (draft > placement->draft_of[n] && draft < company &&
        share_a_vector(segment->plan, &segment->nodes[n], &segment->nodes[other]))
      company = draft;
  }
  return company <= last ? company : 0;
}

static void sink_updates(Segment *segment, Attempt *best) {
  Attempt trial;
  best->placement.traffic = count_traffic(segment->plan, segment->nodes, segment->count, &best->placement);
  for (int n = segment->count - 1; n >= 0; n--) {
    if (segment->nodes[n].operation->kind != NODE_POINTWISE) continue;
    segment->least_draft[n] = find_company(segment, &best->placement, n);
    if (segment->least_draft[n] == 0) continue;
    place_all(segment, &trial);
    trial.placement.traffic = count_traffic(segment->plan, segment->nodes, segment->count, &trial.placement);
    if (trial.placement.traffic < best->placement.traffic && costs_no_more_steps(&trial.placement, &best->placement))
      *best = trial;
    else
      segment->least_draft[n] = 0;
  }
}

void fuse(const Plan *plan, const Node *nodes, int count, int open_room, Placement *placement) {
  Segment segment = {.plan = plan, .nodes = nodes, .count = count, .open_room = open_room};
  for (int later = 0; later < count; later++)
    for (int earlier = 0; earlier < later; earlier++)
      segment.gap[later][earlier] = (signed char)depend(plan, &nodes[earlier], &nodes[later]);

  Attempt best;
  place_all(&segment, &best);
  merge_reductions(&segment, &best);
  sink_updates(&segment, &best);
  *placement = best.placement;
}
