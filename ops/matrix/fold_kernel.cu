#include "ops/matrix/launches.h"

#include "ops/call/launch.cuh"
#include "ops/matrix/fold_rows.h"

namespace {

// A warp a slice.
template <class T> __global__ void choose_lists(const __grid_constant__ FixedCall call) {
  if (!is_running(call)) return;
  const Pattern *mirrored = (const Pattern *)call.blocks[FOLD_MIRRORED].data;
  Pattern *chosen = (Pattern *)call.blocks[FOLD_CHOSEN].data;
  for (long long word = first_row(); word < call.blocks[FOLD_CHOSEN].rows; word += row_step())
    if (is_outside_slices(mirrored, word)) ((int *)chosen)[word] = *pattern_words(mirrored, word);

  int number = first_row() / SLICE_ROWS, lane = threadIdx.x % SLICE_ROWS;
  if ((long long)number * SLICE_ROWS >= mirrored->rows) return;
  Slice slice = pattern_slices(mirrored)[number];
  bool stays = slice.form != BANDED ||
               lane_is_mirrored(mirrored, slice, lane, call.blocks[FOLD_VALUES].data, sizeof(T) / sizeof(unsigned));
  if (!__all_sync(~0U, stays)) slice = with_own_values(slice);
  if (lane == 0) ((Slice *)(chosen + 1))[number] = slice;
}

} // namespace

kry_status launch_fold(LibraryCall *call) {
  return launch_typed(call, ((const Pattern *)call->homes[FOLD_MIRRORED])->rows,
                      [](auto zero) { return choose_lists<decltype(zero)>; });
}
