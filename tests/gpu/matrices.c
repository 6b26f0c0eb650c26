// Matrices and the GPU's memory.
#include "tests/gpu/kernels.h"
#include "tests/gpu/memory.h"
#include "tests/support/dense.h"

enum { ROWS = 70 };

static void *device_array(int64_t count) {
  void *array = NULL;
  CUDA_OK(cudaMalloc(&array, (count + 1) * sizeof(Number)));
  return array;
}

static void csr_comes_and_goes_on_the_gpu(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){1}, SCATTERED, ROWS, ROWS);
  kry_mat A = make_sparse(variant, dense), B = NULL;
  int64_t entries = info_of(A).local_entries;
  kry_csr csr = {device_array(ROWS), device_array(entries), device_array(entries), KRY_MEMORY_CUDA, 32, 1};
  OK(kry_mat_export_csr(variant->ctx, A, &csr));
  OK(kry_mat_import_csr(variant->ctx, kry_mat_row_layout(A), kry_mat_column_layout(A), variant->type, &csr, &B));
  expect_matrix(variant, keep_matrix(B), dense);
  csr.memory = KRY_MEMORY_HOST;
  REFUSED(KRY_ERR_ARGUMENT, "row_start is not in host memory", kry_mat_export_csr(variant->ctx, A, &csr));
  CUDA_OK(cudaFree(csr.row_start));
  CUDA_OK(cudaFree(csr.column_of));
  CUDA_OK(cudaFree(csr.values));
}

static void expect_mask(const Variant *variant, kry_mat A, kry_offload_mask expected) {
  kry_offload_mask mask;
  OK(kry_mat_get_offload_mask(variant->ctx, A, &mask));
  assert_int_equal(mask, expected);
}

static void values_from_the_gpu_stay_there(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  kry_mat A = NULL;
  OK(kry_mat_create_coo(ctx, layout, layout, variant->type, 3, (int64_t[]){1, 0, 1}, (int64_t[]){0, 1, 0}, 0, &A));
  expect_mask(variant, keep_matrix(A), KRY_OFFLOAD_NONE);
  void *values = upload(variant, 3, (Number[]){1, 2, 3});
  OK(kry_mat_set_coo_array(ctx, KRY_INSERT, KRY_MEMORY_CUDA, values, A));
  OK(kry_mat_set_coo_array(ctx, KRY_ADD, KRY_MEMORY_CUDA, values, A));
  expect_mask(variant, A, KRY_OFFLOAD_DEVICE);
  expect_matrix(variant, A, (Dense){2, 2, (Number[]){0, 4, 8, 0}});
  expect_mask(variant, A, KRY_OFFLOAD_BOTH);
  CUDA_OK(cudaFree(values));

  OK(kry_mat_bind_to_cpu(ctx, true, A));
  OK(kry_mat_shift(ctx, kry_real(1), A));
  assert_true(kry_mat_is_bound_to_cpu(A));
  expect_matrix(variant, A, (Dense){2, 2, (Number[]){1, 4, 8, 1}});
  expect_mask(variant, A, KRY_OFFLOAD_HOST);
}

static void a_users_kernel_adds_into_the_pattern(const Variant *variant) {
  Dense dense = dense_random(variant, &(Random){2}, BANDED, ROWS, ROWS);
  kry_mat A = make_sparse(variant, dense);
  kry_locator locator;
  OK(kry_mat_get_locator(variant->ctx, A, KRY_MEMORY_CUDA, &locator));
  kry_access access = kry_access_vec(KRY_READ_WRITE, kry_mat_values(A));
  OK(kry_loop_begin(variant->ctx, 2));
  OK(kry_task(variant->ctx, &(kry_task_description){.cuda = add_entries_on_gpu, .argument = &locator}, 1, &access));
  OK(kry_loop_end(variant->ctx));
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < ROWS; j++)
      if (*at(dense, i, j) != 0) *at(dense, i, j) += 2.0 * ADDERS * (j + (variant->is_complex ? (Number)I : 0));
  expect_matrix(variant, A, dense);
}

const Test gpu_matrix_tests[] = {TEST(csr_comes_and_goes_on_the_gpu, CUDA_ONLY | DOUBLES | FUSED_ONLY),
                                 TEST(values_from_the_gpu_stay_there, CUDA_ONLY | DOUBLES | ONE_RANK),
                                 TEST(a_users_kernel_adds_into_the_pattern, CUDA_ONLY | FUSED_ONLY),
                                 {0}};
