// A strip that passes through a temporary costs a loop of its own, which waits for memory alone.
#include "runtime/cpu/strips.h"

static bool is_one_term(const RowNode *node, TermKind kind) {
  const Node *own = node->node;
  return own->operation->kind == NODE_POINTWISE && own->formula.count == 1 && own->formula.terms[0].kind == kind;
}

static int local_of(const RowPass *pass, const RowNode *node, int operand) {
  return operands_of(pass->plan, node->node)[operand].local;
}

// Whether its result is a temporary that only this input of the next node reads.
static bool only_feeds(const RowPass *pass, const RowNode *node, int input) {
  int local = local_of(pass, node, node->node->operand_count - 1), uses = 0;
  if (local < 0 || local_of(pass, node + 1, input) != local) return false;
  for (const RowNode *later = node + 1; later < pass->nodes + pass->node_count; later++)
    for (int k = 0; k < later->node->operand_count; k++) uses += local_of(pass, later, k) == local;
  return uses == 1;
}

void merge_neighbours(RowPass *pass) {
  RowNode *end = pass->nodes + pass->node_count;
  for (RowNode *node = pass->nodes; node < end; node++) {
    node->scaling = node->copy = NULL;
    node->is_merged = false;
  }
  for (RowNode *node = pass->nodes + 1; node < end; node++) {
    bool adds = is_one_term(node, TERM_ADD);
    if ((!adds && !is_one_term(node, TERM_SUB)) || !is_one_term(node - 1, TERM_SCALE)) continue;
    Term term = node->node->formula.terms[0];
    if (term.a == term.b || !(only_feeds(pass, node - 1, term.b) || (adds && only_feeds(pass, node - 1, term.a))))
      continue;
    node->scaling = node - 1;
    node[-1].is_merged = true;
    if (node + 1 == end || !is_one_term(node + 1, TERM_COPY)) continue;
    if (!only_feeds(pass, node, node[1].node->formula.terms[0].a)) continue;
    node->copy = node + 1;
    node[1].is_merged = true;
  }
}
