#include "tests/gpu/kernels.h"

namespace {

template <class Real> __global__ void add(kry_array y, kry_array a, int parts, long long *calls) {
  for (long long j = 0; j < y.columns; j++)
    for (long long at = threadIdx.x; at < y.rows * parts; at += blockDim.x)
      ((Real *)y.data)[j * y.stride * parts + at] += ((const Real *)a.data)[at % parts];
  if (threadIdx.x == 0) ++*calls;
}

template <class Real> __global__ void add_entries(kry_locator locator, bool is_complex, Real *values) {
  if (is_complex)
    kry_add_entry<Real>(locator, blockIdx.x, threadIdx.x, threadIdx.x, 1, values);
  else
    kry_add_entry<Real>(locator, blockIdx.x, threadIdx.x, threadIdx.x, values);
}

__global__ void wait_at(GpuGate *gate) {
  constexpr long long patience_cycles = 6000000000;
  for (long long began = clock64(); !gate->is_open && !gate->has_timed_out;)
    if (clock64() - began > patience_cycles) gate->has_timed_out = 1;
}

__global__ void open_gate(GpuGate *gate) {
  gate->is_open = 1;
}

} // namespace

kry_status add_on_gpu(const kry_array *arrays, kry_stream stream, void *synchronizes) {
  kry_type type = arrays[0].type;
  auto kernel = kry_type_real(type) == KRY_F32 ? add<float> : add<double>;
  kernel<<<1, 256, 0, (cudaStream_t)stream>>>(arrays[0], arrays[1], kry_type_real(type) == type ? 1 : 2,
                                              (long long *)arrays[2].data);
  if (synchronizes) cudaStreamSynchronize((cudaStream_t)stream);
  return KRY_OK;
}

kry_status wait_on_gpu(const kry_array *, kry_stream stream, void *gate) {
  wait_at<<<1, 1, 0, (cudaStream_t)stream>>>((GpuGate *)gate);
  return KRY_OK;
}

kry_status open_on_gpu(const kry_array *, kry_stream stream, void *gate) {
  open_gate<<<1, 1, 0, (cudaStream_t)stream>>>((GpuGate *)gate);
  return KRY_OK;
}

kry_status add_entries_on_gpu(const kry_array *values, kry_stream stream, void *locator) {
  const dim3 blocks(128, ADDERS);
  bool is_complex = values->type == KRY_C32 || values->type == KRY_C64;
  if (values->type == KRY_F32 || values->type == KRY_C32)
    add_entries<<<blocks, 128, 0, (cudaStream_t)stream>>>(*(kry_locator *)locator, is_complex, (float *)values->data);
  else
    add_entries<<<blocks, 128, 0, (cudaStream_t)stream>>>(*(kry_locator *)locator, is_complex, (double *)values->data);
  return KRY_OK;
}
