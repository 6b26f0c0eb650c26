#include "ops/sparse/gather_kernel.h"

#include "ops/call/launch.cuh"
#include "ops/sparse/gather_rows.h"

namespace {

template <class T> __global__ void gather(const __grid_constant__ FixedCall call) {
  Block to = call.blocks[GATHER_INPUTS];
  if (first_row() < to.rows)
    column_of<T>(to, 0)[first_row()] = number<T>(gathered_entry(type_of<T>, call.blocks, first_row()));
}

} // namespace

kry_status launch_gather(LibraryCall *call) {
  return launch_typed(call, call->node.work.rows, [](auto zero) { return gather<decltype(zero)>; });
}
