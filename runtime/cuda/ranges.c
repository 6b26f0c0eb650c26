// Names for Nsight. Without a tool, each call returns at once.
#include <nvtx3/nvToolsExt.h>

#include "runtime/cuda/executor.h"

uint64_t cuda_range_begin(const char *name) {
  return KRY_PROFILING ? nvtxRangeStartA(name) : 0;
}

void cuda_range_end(uint64_t range) {
  if (KRY_PROFILING) nvtxRangeEnd(range);
}
