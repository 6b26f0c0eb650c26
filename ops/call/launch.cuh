// Launching an operation's own kernel, for a node whose views are all fixed, and whose only literal is from
// call_constant.
#pragma once

#include <cstring>

#include "runtime/cuda/device.cuh"
#include "runtime/cuda/library.h"

struct FixedCall {
  Block blocks[MAX_LIBRARY_OPERANDS];
  const Control *control;
  int depth;
};

// An opaque node's kernel must do nothing unless this holds.
DEVICE bool is_running(const FixedCall &call) {
  return is_running(call.control->off, call.depth);
}

inline const void *constant_of(const LibraryCall *call) {
  const void *constant;
  memcpy(&constant, &call->node.operands[call->node.operand_count - 1].literal, sizeof constant);
  return constant;
}

// Starts at least this many threads. `kernel_for` is given a number of the last buffer's type, and returns the kernel.
template <class Chooser, class... Rest>
[[nodiscard]] kry_status launch_typed(LibraryCall *call, long long threads, Chooser kernel_for, Rest... rest) {
  FixedCall fixed = {{}, call->node.work.control, call->node.depth};
  if (!library_blocks(call, fixed.blocks)) return kry_error(KRY_ERR_RANGE, "its views must be fixed");
  const decltype(kernel_for(0.0)) kernels[] = {kernel_for(0.0F), kernel_for(0.0), kernel_for(Complex<float>{}),
                                               kernel_for(Complex<double>{})};
  int last = call->node.operand_count - 1;
  kry_type type = fixed.blocks[call->node.operands[last].whole.data ? last : last - 1].type;
  kernels[type]<<<threads / BLOCK_THREADS + 1, BLOCK_THREADS, 0, call->stream>>>(fixed, rest...);
  return cuda_status(cudaGetLastError());
}
