// What a GPU is, and how fast it copies.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/data/cuda_status.h"
#include "runtime/data/gpu.h"

enum { MOST_BYTES = 256 << 20, PINNED_BYTES = 16 << 20, ROUNDS = 4, COPIES = 8 };

GpuFacts gpu_facts(int device) {
  GpuFacts facts = {0};
  struct cudaDeviceProp properties;
  int kilohertz = 0;
  if (cudaGetDeviceProperties(&properties, device) != cudaSuccess ||
      cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, device) != cudaSuccess) {
    cudaGetLastError();
    return facts;
  }
  memcpy(facts.identity, properties.uuid.bytes, sizeof facts.identity);
  facts.bytes = properties.totalGlobalMem;
  facts.peak_bandwidth = 2e3 * kilohertz * properties.memoryBusWidth / 8;
  return facts;
}

// The best of a few rounds.
[[nodiscard]] static kry_status time_copies(const void *from, size_t bytes, void *to, cudaStream_t stream,
                                            double *bytes_a_second) {
  *bytes_a_second = 0;
  for (int round = 0; round < ROUNDS; round++) {
    double began = seconds_now();
    for (int k = 0; k < COPIES; k++) KRY_TRY(cuda_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream)));
    KRY_TRY(cuda_status(cudaStreamSynchronize(stream)));
    *bytes_a_second = fmax(*bytes_a_second, COPIES * (double)bytes / (seconds_now() - began));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status measure(kry_device_info *info) {
  size_t free_bytes = 0, total = 0;
  KRY_TRY(cuda_status(cudaMemGetInfo(&free_bytes, &total)));
  info->memory_bytes = (int64_t)total;
  info->free_bytes = (int64_t)free_bytes;

  size_t bytes = min64(MOST_BYTES, info->free_bytes / 4), sent = min64(PINNED_BYTES, (int64_t)bytes);
  char *on_gpu = NULL, *pinned = NULL;
  cudaStream_t stream = NULL;
  kry_status status = cuda_status(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  if (status == KRY_OK) status = cuda_status(cudaMalloc((void **)&on_gpu, 2 * bytes));
  if (status == KRY_OK) status = cuda_status(cudaMallocHost((void **)&pinned, sent));
  if (status == KRY_OK) status = time_copies(pinned, sent, on_gpu, stream, &info->transfer_bandwidth);
  if (status == KRY_OK) status = time_copies(on_gpu, bytes, on_gpu + bytes, stream, &info->bandwidth);
  info->bandwidth *= 2;
  cudaFreeHost(pinned);
  cudaFree(on_gpu);
  if (stream) cudaStreamDestroy(stream);
  return status;
}

kry_status gpu_survey(int device, kry_device_info *info) {
  struct cudaDeviceProp properties;
  KRY_TRY(cuda_status(cudaGetDeviceProperties(&properties, device)));
  *info = (kry_device_info){KRY_DEVICE_CUDA, device, .cores = properties.multiProcessorCount};
  snprintf(info->name, sizeof info->name, "%.127s", properties.name);
  return gpu_visit(device, measure, info);
}
