// GPU memory of the test's own.
#pragma once

#include <cuda_runtime_api.h>

#include "tests/support/objects.h"

#define CUDA_OK(call) assert_int_equal(call, cudaSuccess)

// Free it with cudaFree.
static inline void *upload(const Variant *variant, int64_t count, const Number *values) {
  void *array = NULL;
  size_t bytes = count * kry_type_size(variant->type);
  CUDA_OK(cudaMalloc(&array, bytes));
  CUDA_OK(cudaMemcpy(array, make_entries(variant, count, values), bytes, cudaMemcpyHostToDevice));
  return array;
}

// In the order of the default stream.
static inline void expect_on_gpu(const Variant *variant, const void *array, int64_t count, const Number *expected) {
  void *entries = make_numbers(count);
  CUDA_OK(cudaMemcpy(entries, array, count * kry_type_size(variant->type), cudaMemcpyDeviceToHost));
  expect_entries(variant, entries, count, expected);
}
