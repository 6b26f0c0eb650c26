#include "tools/bench/time_to_solution/harness/gpu.h"

#include <cuda_runtime_api.h>

#include "tools/bench/time_to_solution/harness/error.h"

#define CHECK_CUDA(call) check_cuda(call, #call)

static void check_cuda(cudaError_t status, const char *call) {
  if (status != cudaSuccess) EXIT_WITH_ERROR("%s: %s", call, cudaGetErrorString(status));
}

static cudaMemPool_t get_default_pool(void) {
  int device;
  cudaMemPool_t pool;
  CHECK_CUDA(cudaGetDevice(&device));
  CHECK_CUDA(cudaDeviceGetDefaultMemPool(&pool, device));
  return pool;
}

void allocate_from_gpu_pool(void **block, size_t bytes) {
  CHECK_CUDA(cudaMallocAsync(block, bytes, nullptr));
}

void free_to_gpu_pool(void *block) {
  CHECK_CUDA(cudaFreeAsync(block, nullptr));
}

void reserve_gpu_pool(size_t bytes) {
  size_t free_bytes, total_bytes;
  void *block;
  cudaMemPool_t pool = get_default_pool();
  CHECK_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  CHECK_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX}));
  allocate_from_gpu_pool(&block, bytes < free_bytes / 2 ? bytes : free_bytes / 2);
  free_to_gpu_pool(block);
  synchronize_gpu();
  CHECK_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &(uint64_t){0}));
}

void synchronize_gpu(void) {
  CHECK_CUDA(cudaDeviceSynchronize());
}

int64_t measure_gpu_memory(void) {
  size_t free_bytes, total_bytes;
  uint64_t pool_bytes, pool_peak_bytes;
  cudaMemPool_t pool = get_default_pool();
  CHECK_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  CHECK_CUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &pool_bytes));
  CHECK_CUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &pool_peak_bytes));
  return (int64_t)(total_bytes - free_bytes - pool_bytes + pool_peak_bytes);
}

static void *upload_array(const void *array, size_t bytes) {
  void *copy;
  CHECK_CUDA(cudaMalloc(&copy, bytes));
  CHECK_CUDA(cudaMemcpy(copy, array, bytes, cudaMemcpyHostToDevice));
  return copy;
}

static CsrMatrix upload_matrix(const CsrMatrix *matrix) {
  CsrMatrix copy = *matrix;
  if (!matrix->values) return copy;
  copy.row_starts = upload_array(matrix->row_starts, sizeof(int) * (matrix->row_count + 1));
  copy.row_lengths = upload_array(matrix->row_lengths, sizeof(int) * matrix->row_count);
  copy.row_indices = upload_array(matrix->row_indices, sizeof(int) * matrix->row_count);
  copy.columns = upload_array(matrix->columns, sizeof(int) * matrix->entry_count);
  copy.values = upload_array(matrix->values, count_value_bytes(matrix, matrix->entry_count));
  return copy;
}

System upload_system(const System *system) {
  size_t vector_bytes = count_value_bytes(&system->matrix, system->matrix.row_count);
  System copy = *system;
  copy.is_on_device = true;
  copy.matrix = upload_matrix(&system->matrix);
  copy.preconditioner_matrix = upload_matrix(&system->preconditioner_matrix);
  copy.rhs = upload_array(system->rhs, vector_bytes);
  copy.solution = upload_array(system->solution, vector_bytes);
  synchronize_gpu();
  return copy;
}

void download_solution(const System *device_system, const System *host_system) {
  size_t bytes = count_value_bytes(&host_system->matrix, host_system->matrix.row_count);
  CHECK_CUDA(cudaMemcpy(host_system->solution, device_system->solution, bytes, cudaMemcpyDeviceToHost));
}

static void free_uploaded_matrix(CsrMatrix *matrix) {
  CHECK_CUDA(cudaFree(matrix->row_starts));
  CHECK_CUDA(cudaFree(matrix->row_lengths));
  CHECK_CUDA(cudaFree(matrix->row_indices));
  CHECK_CUDA(cudaFree(matrix->columns));
  CHECK_CUDA(cudaFree(matrix->values));
}

void free_uploaded_system(System *device_system) {
  free_uploaded_matrix(&device_system->matrix);
  free_uploaded_matrix(&device_system->preconditioner_matrix);
  CHECK_CUDA(cudaFree(device_system->rhs));
  CHECK_CUDA(cudaFree(device_system->solution));
}
