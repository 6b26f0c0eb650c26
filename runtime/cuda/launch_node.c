// Launches one node on a library, or on the built-in kernels.
#include "runtime/cuda/builtin.h"
#include "runtime/cuda/meter.h"
#include "runtime/data/gpu.h"

enum { BUILTIN_BLOCKS_PER_MULTIPROCESSOR = 4 };

NodeCall describe_node(const Run *run, const Step *step, Work work) {
  const Node *node = &run->plan->nodes[step->first_node];
  const Operation *operation = node->operation;
  NodeCall call = {.kind = operation->kind,
                   .formula = node->formula,
                   .reduction = operation->reduction,
                   .control = operation->control,
                   .domain = node->domain,
                   .body = node->body,
                   .sum_spacing = sum_spacing(step, node),
                   .operand_count = node->operand_count,
                   .variant = operation->variant,
                   .depth = run->plan->mode.fused ? step->depth : 0,
                   .work = work};
  for (int k = 0; k < node->operand_count; k++) call.operands[k] = run_bind(run, operands_of(run->plan, node) + k);
  return call;
}

[[nodiscard]] static kry_status launch_own_kernel(Launcher *launcher, const Step *step, Work work) {
  const Run *run = launcher->run;
  const Node *node = &run->plan->nodes[step->first_node];
  KRY_TRY(meter_stamp_step(launcher, step));
  OpaqueCall call = {.stream = launcher->lanes->streams[0],
                     .control = work.control,
                     .depth = run->plan->mode.fused ? step->depth : 0,
                     .may_start_early = launcher->follows_group && gpu_capability() >= FIRST_WITH_EARLY_LAUNCH};
  BoundOperand bound[MAX_OPAQUE_OPERANDS];
  run_bind_opaque(run, node, bound, &call);
  launcher->follows_group = true;
  return node->operation->own_kernel(&call);
}

kry_status launch_node(Launcher *launcher, const Step *step, Work work) {
  const Run *run = launcher->run;
  const Node *node = &run->plan->nodes[step->first_node];
  if (node->operation->own_kernel) return launch_own_kernel(launcher, step, work);
  cudaStream_t stream = launcher->lanes->streams[0];
  launcher->follows_group = false;
  KRY_TRY(meter_stamp_step(launcher, step));
  LibraryCall call = {describe_node(run, step, work), launcher->track, stream, .communicates = step->communicates};
  if (node->operation->library) {
    const Operand *operands = operands_of(run->plan, node);
    for (int k = 0; k < node->operand_count; k++)
      if (operands[k].slot != NO_SLOT) call.homes[k] = run->buffers[operands[k].slot]->host;
    KRY_TRY(node->operation->library(&call));
    if (!call.declined) return KRY_OK;
  }
  if (node_has_rows(node)) {
    int blocks = blocks_for(launcher->track, step, work.rows, BUILTIN_BLOCKS_PER_MULTIPROCESSOR);
    KRY_TRY(builtin_rows(&call.node, node_type(run->plan, node), blocks, stream));
  }
  return call.node.kind == NODE_POINTWISE || step->communicates ? KRY_OK : builtin_scalar(&call.node, stream);
}
