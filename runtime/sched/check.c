#include "runtime/sched/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/comm/halo.h"
#include "runtime/core/common.h"
#include "runtime/core/extremes.h"
#include "runtime/data/gpu.h"

enum { DESCRIPTION_SIZE = 160 };

static bool is_checked(kry_context ctx) {
  return ctx->family->checks && ctx->family->comm.ranks > 1;
}

kry_status check_collective(kry_context ctx, const char *call) {
  Family *family = ctx->family;
  if (!is_checked(ctx)) return KRY_OK;
  if (family->is_out_of_step)
    return kry_error(KRY_ERR_STATE, "%s: the ranks have disagreed about a collective call, and cannot go on", call);

  // Only rank 0 adds anything, so all get its description.
  char first[DESCRIPTION_SIZE] = {0};
  if (family->comm.rank == 0) snprintf(first, sizeof first, "%s", call);
  KRY_TRY(comm_all_reduce(&family->comm, first, sizeof first, MPI_BYTE, MPI_BOR));
  kry_status status = KRY_OK;
  if (strncmp(first, call, sizeof first - 1) != 0)
    status = kry_error(KRY_ERR_STATE, "the ranks disagree: rank 0 calls %s, and rank %d calls %s", first,
                       family->comm.rank, call);
  status = comm_agree(&family->comm, status);
  family->is_out_of_step = status != KRY_OK;
  return status;
}

static long long shared_rows(kry_layout layout) {
  return layout && layout->ranks > 1 ? kry_layout_rows(layout) : 0;
}

kry_status check_collective_node(kry_context ctx, const char *call, const NodeRequest *request) {
  if (!is_checked(ctx)) return KRY_OK;
  const View *view = &request->arguments[0].view;
  char shape[DESCRIPTION_SIZE / 2] = "", pattern[DESCRIPTION_SIZE / 4] = "", description[DESCRIPTION_SIZE];
  if (view->buffer && view->buffer->kind == BUFFER_VECTOR)
    snprintf(shape, sizeof shape, " on %lld x %d of %s", shared_rows(view_layout(view)), view->constant[COLUMNS],
             kry_type_name(view->buffer->type));
  if (request->operation->kind == NODE_EXCHANGE)
    snprintf(pattern, sizeof pattern, " by exchange pattern %d",
             halo_serial(request->arguments[1].view.buffer->attachment));
  snprintf(description, sizeof description, "%s%s%s", call, shape, pattern);
  return check_collective(ctx, description);
}

// What decides the sizes of a node's messages, and where they go.
static uint64_t hash_messages(const Graph *graph, const Node *node, uint64_t hash) {
  if (!node->communicates || node->operation->kind == NODE_HOST) return hash;
  const Operand *operands = graph->operands + node->first_operand;
  bool exchanges = node->operation->kind == NODE_EXCHANGE;
  long long traits[] = {shared_rows(graph->buffers[operands[0].shape]->layout), operands[0].constant[COLUMNS],
                        operands[0].type, exchanges ? halo_serial(graph->buffers[operands[1].slot]->attachment) : 0};
  return XXH3_64bits_withSeed(traits, sizeof traits, hash);
}

kry_status check_collective_graph(kry_context ctx, const Graph *graph) {
  if (!is_checked(ctx) || !graph->communicates) return KRY_OK;
  const char *first = NULL;
  uint64_t hash = 0;
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    if (node->communicates && !first) first = node->operation->name;
    hash = XXH3_64bits_withSeed(node->operation->name, strlen(node->operation->name), hash);
    hash = hash_messages(graph, node, hash);
  }
  char description[DESCRIPTION_SIZE];
  snprintf(description, sizeof description, "a recording of %d calls with %s (%08x)", graph->node_count, first,
           (unsigned)hash);
  return check_collective(ctx, description);
}

static bool decides(const Node *node) {
  return node_is_control(node, CONTROL_IF) || node_is_control(node, CONTROL_BREAK) ||
         node_is_control(node, CONTROL_LOOP);
}

bool check_wants_decisions(kry_context ctx, const Graph *graph) {
  if (!is_checked(ctx) || !graph->communicates) return false;
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
    if (decides(node)) return true;
  return false;
}

// A loop's limit, or whether a condition holds.
static double decision_of(const Node *node, const Control *control) {
  if (node_is_control(node, CONTROL_LOOP)) return (double)max64(control->limit[node->body], 0);
  bool is_off = control->off & 1U << node->body;
  return node_is_control(node, CONTROL_BREAK) ? is_off : !is_off;
}

[[nodiscard]] static kry_status disagreement(const Node *node, const double *highest, const double *lowest) {
  int high_rank = (int)highest[EXTREME_PLACE] - 1, low_rank = (int)lowest[EXTREME_PLACE] - 1;
  if (node_is_control(node, CONTROL_LOOP))
    return kry_error(KRY_ERR_STATE, "the ranks disagree: the limit is %.0f on rank %d, and %.0f on rank %d",
                     -lowest[EXTREME_KEY], low_rank, highest[EXTREME_KEY], high_rank);
  return kry_error(KRY_ERR_STATE, "the ranks disagree: the condition is false on rank %d, and true on rank %d",
                   low_rank, high_rank);
}

void check_decision(Run *run, int rank) {
  const Node *node = &run->plan->nodes[run->task->first_node];
  if (!decides(node)) return;
  // The largest decision and the largest negated one, each with its rank; then room for `failed`.
  double own = decision_of(node, &run->control);
  double pairs[2 * EXTREME_SUMS + 1] = {own, rank + 1, -own, rank + 1};
  const double *highest = pairs, *lowest = pairs + EXTREME_SUMS;
  bool failed = run->failure != NULL;
  run_fail(run, run_agree(run, pairs, 2 * EXTREME_SUMS, 2 * EXTREME_SUMS, &failed), node);
  if (!failed && highest[EXTREME_KEY] == -lowest[EXTREME_KEY]) return;
  run_fail(run, failed ? kry_error(KRY_ERR_REMOTE, "it failed on another rank") : disagreement(node, highest, lowest),
           node);
  run->heard_failure = true;
}

kry_status lent_poison(Lent lent) {
  enum { NAN_BYTE = 0xFF };
  Block block = lent.block;
  if (type_domain(block.type) < DOMAIN_REAL) return KRY_OK;
  Extent extent = extent_of(block.rows, block.columns, block.type);
  size_t pitch = block.stride * type_size(block.type);
  if (lent.on_gpu) return gpu_fill(block.data, NAN_BYTE, extent, pitch, lent.stream);
  for (int64_t j = 0; j < block.columns; j++) memset((char *)block.data + j * pitch, NAN_BYTE, extent.column_bytes);
  return KRY_OK;
}

kry_status lent_checksum(Lent lent, uint64_t *checksum) {
  Block block = lent.block;
  size_t bytes = block.rows * type_size(block.type);
  char *fetched = lent.on_gpu ? allocate(bytes, 1) : NULL;
  kry_status status = lent.on_gpu && !fetched ? out_of_memory() : KRY_OK;
  *checksum = 0;
  for (int64_t j = 0; j < block.columns && status == KRY_OK; j++) {
    const char *column = (const char *)block.data + j * block.stride * type_size(block.type);
    if (fetched) status = gpu_copy(column, bytes, (Extent){bytes, 1}, fetched, bytes, lent.stream);
    if (fetched && status == KRY_OK) status = gpu_stream_wait(lent.stream);
    *checksum = XXH3_64bits_withSeed(fetched ? fetched : column, bytes, *checksum);
  }
  free(fetched);
  return status;
}
