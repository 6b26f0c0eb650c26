// A failure that shows late marks the outputs of its task, and spreads with the data until they are overwritten.
#include "runtime/graph/run.h"

const Failure *marks_incoming(const Run *run) {
  for (int k = 0; k < run->task->access_count; k++) {
    const Access *access = &run->task->accesses[k];
    if (access->reads && run->buffers[access->slot]->failure) return run->buffers[access->slot]->failure;
  }
  return NULL;
}

void marks_set(const Task *task, Buffer *const *buffers, const Failure *failure) {
  buffers_note_failure();
  for (int k = 0; k < task->access_count; k++) {
    Buffer *buffer = buffers[task->accesses[k].slot];
    if (task->accesses[k].writes && buffer->kind != BUFFER_TOKEN) buffer->failure = failure;
  }
}

static const Failure *failure_read_by(const Run *run, const Node *node) {
  for (int k = 0; k < node->operand_count; k++) {
    const Operand *operand = operands_of(run->plan, node) + k;
    if (operand->slot == NO_SLOT) continue;
    if ((operand->mode & KRY_READ) && run->buffers[operand->slot]->failure) return run->buffers[operand->slot]->failure;
    for (int bound = 0; bound < BOUNDS; bound++)
      if (operand->given_by[bound] != NO_SLOT && run->buffers[operand->given_by[bound]]->failure)
        return run->buffers[operand->given_by[bound]]->failure;
  }
  return NULL;
}

static bool may_have_faulted(const Run *run, const Node *node) {
  for (int k = 0; k < node->operand_count && run->control.fault > 0; k++)
    if (!operand_is_fixed(operands_of(run->plan, node) + k)) return true;
  return false;
}

// Node by node, so that a call is not marked just because it was fused with one that failed.
static void spread(const Run *run, const Failure *cause) {
  for (int n = run->task->first_node; n < run->task->end_node; n++) {
    const Node *node = &run->plan->nodes[n];
    const Failure *failure = failure_read_by(run, node);
    // The other ranks cannot tell which of the merged reductions failed, and all must mark alike.
    bool has_heard = node->communicates && run->heard_failure;
    has_heard |= node->operation->kind == NODE_EXCHANGE && run->has_spoiled_ghosts;
    if (!failure && (has_heard || may_have_faulted(run, node))) failure = cause;
    for (int k = 0; k < node->operand_count; k++) {
      const Operand *operand = operands_of(run->plan, node) + k;
      if (!(operand->mode & KRY_WRITE) || run->buffers[operand->slot]->kind == BUFFER_TOKEN) continue;
      if (failure || operand->covers) run->buffers[operand->slot]->failure = failure;
    }
  }
}

void marks_update(const Run *run) {
  const Failure *incoming = run->failed_input;
  if (run->failure && !run->is_contained) {
    marks_set(run->task, run->buffers, run->failure);
  } else if (run->failure || incoming) {
    spread(run, run->failure ? run->failure : incoming);
  } else {
    const Task *task = run->task;
    bool ran_to_its_end = task->has_control && is_running(run->control.off, task->depth);
    for (const Access *access = task->accesses; access < task->accesses + task->access_count; access++)
      if (access->overwrites || (access->overwrites_unless_left && ran_to_its_end))
        run->buffers[access->slot]->failure = NULL;
  }
}
