#include "ops/matrix/launches.h"

#include "ops/call/launch.cuh"
#include "ops/matrix/sweep_rows.h"

namespace {

template <class T> __global__ void sweep_rows(const __grid_constant__ FixedCall call, Sweep sweep) {
  if (is_running(call) && first_row() < ((const Pattern *)call.blocks[SWEPT_OWN].data)->rows)
    sweep_row(type_of<T>, sweep, call.blocks, first_row());
}

} // namespace

kry_status launch_sweep(LibraryCall *call) {
  Sweep sweep = *(const Sweep *)constant_of(call);
  return launch_typed(
      call, ((const Pattern *)call->homes[SWEPT_OWN])->rows, [](auto zero) { return sweep_rows<decltype(zero)>; },
      sweep);
}
