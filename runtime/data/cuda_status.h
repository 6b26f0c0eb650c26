// CUDA's errors as the library's.
#pragma once

#include <cuda_runtime_api.h>

#include <kryloom/status.h>

[[nodiscard]] static inline kry_status cuda_status(cudaError_t error) {
  if (error == cudaSuccess) return KRY_OK;
  cudaGetLastError();
  kry_status status = error == cudaErrorMemoryAllocation ? KRY_ERR_MEMORY : KRY_ERR_DEVICE;
  kry_error(status, "CUDA failed: %s", cudaGetErrorString(error));
  return status;
}
