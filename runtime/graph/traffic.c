// What a placement moves through memory. A group loads each vector at most once, and stores it at most once.
#include "runtime/graph/passes.h"

typedef struct {
  const Plan *plan;
  const Node *nodes;
  int count;
  const int *draft_of;
} Placed;

static bool is_vector(const Plan *plan, const Operand *operand) {
  return operand->slot != NO_SLOT && operand->local < 0 && plan->slots[operand->slot].kind == BUFFER_VECTOR;
}

// The modes in which a node uses the entries of `like`, by its first `count` operands.
static unsigned modes_of(const Plan *plan, const Node *node, int count, const Operand *like) {
  unsigned modes = 0;
  for (const Operand *operand = operands_of(plan, node); operand < operands_of(plan, node) + count; operand++)
    if (operand->slot == like->slot && operands_share_view(operand, like)) modes |= operand->mode;
  return modes;
}

bool share_a_vector(const Plan *plan, const Node *a, const Node *b) {
  for (const Operand *operand = operands_of(plan, a); operand < operands_of(plan, a) + a->operand_count; operand++)
    if (is_vector(plan, operand) && modes_of(plan, b, b->operand_count, operand)) return true;
  return false;
}

static unsigned modes_so_far_in_draft(const Placed *placed, int n, int k) {
  const Operand *operand = operands_of(placed->plan, &placed->nodes[n]) + k;
  unsigned modes = modes_of(placed->plan, &placed->nodes[n], k, operand);
  for (int earlier = 0; earlier < n; earlier++)
    if (placed->draft_of[earlier] == placed->draft_of[n])
      modes |= modes_of(placed->plan, &placed->nodes[earlier], placed->nodes[earlier].operand_count, operand);
  return modes;
}

static bool is_temporary_of_draft(const Placed *placed, int n, const Operand *operand) {
  if (!placed->plan->slots[operand->slot].is_temporary) return false;
  for (int other = 0; other < placed->count; other++)
    if (placed->draft_of[other] != placed->draft_of[n] &&
        modes_of(placed->plan, &placed->nodes[other], placed->nodes[other].operand_count, operand))
      return false;
  return true;
}

int64_t count_traffic(const Plan *plan, const Node *nodes, int count, const Placement *placement) {
  Placed placed = {plan, nodes, count, placement->draft_of};
  int64_t bytes = 0;
  for (int n = 0; n < count; n++) {
    for (int k = 0; k < nodes[n].operand_count && node_has_rows(&nodes[n]); k++) {
      const Operand *operand = operands_of(plan, &nodes[n]) + k;
      if (!is_vector(plan, operand)) continue;
      unsigned before = modes_so_far_in_draft(&placed, n, k);
      bool loads = (operand->mode & KRY_READ) && !before;
      bool stores = (operand->mode & KRY_WRITE) && !(before & KRY_WRITE) && !is_temporary_of_draft(&placed, n, operand);
      int64_t columns = operand->given_by[COLUMNS] == NO_SLOT ? operand->constant[COLUMNS] : 1;
      bytes += (loads + stores) * columns * type_size(operand->type);
    }
  }
  return bytes;
}
