// Where a vector's entries are, and how often they are copied.

#include "tests/gpu/kernels.h"
#include "tests/gpu/memory.h"
#include "tests/support/tasks.h"

static int64_t counted[2];

static void start_counting(void) {
  counted[0] = kry_count(KRY_COUNT_VECTORS_TO_GPU);
  counted[1] = kry_count(KRY_COUNT_VECTORS_TO_HOST);
}

// Since the last time.
static void expect_copies(const Variant *variant, kry_vec v, int to_gpu, int to_host, kry_offload_mask expected) {
  kry_offload_mask mask;
  OK(kry_vec_get_offload_mask(variant->ctx, v, &mask));
  assert_int_equal(mask, expected);
  assert_int_equal(kry_count(KRY_COUNT_VECTORS_TO_GPU) - counted[0], to_gpu);
  assert_int_equal(kry_count(KRY_COUNT_VECTORS_TO_HOST) - counted[1], to_host);
  start_counting();
}

static void touch(const Variant *variant, kry_vec v, kry_memory memory, kry_access_mode mode) {
  kry_array array;
  OK(kry_vec_get_array(variant->ctx, v, memory, mode, &array, NULL));
  for (int row = 0; row < array.rows && memory == KRY_MEMORY_HOST && mode == KRY_WRITE; row++)
    store_number(5, array.data, row, array.type);
  OK(kry_vec_restore_array(variant->ctx, v, &array));
}

static void only_reads_of_stale_copies_transfer(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_private_layout(variant, 3), 1, NULL);
  start_counting();
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_NONE);
  OK(kry_vec_shift(ctx, kry_real(1), x));
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_DEVICE);
  expect_vector(variant, x, (Number[]){1, 1, 1}, 0);
  expect_copies(variant, x, 0, 1, KRY_OFFLOAD_BOTH);
  touch(variant, x, KRY_MEMORY_HOST, KRY_READ);
  touch(variant, x, KRY_MEMORY_CUDA, KRY_READ);
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_BOTH);
  touch(variant, x, KRY_MEMORY_CUDA, KRY_READ_WRITE);
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_DEVICE);
  touch(variant, x, KRY_MEMORY_HOST, KRY_WRITE);
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_HOST);
  OK(kry_vec_set(ctx, kry_real(2), x));
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_DEVICE);
  touch(variant, x, KRY_MEMORY_HOST, KRY_WRITE);
  kry_scalar sum = make_scalar(variant, variant->type);
  for (int turn = 0; turn < 2; turn++) OK(kry_vec_sum(ctx, x, sum));
  expect_scalar(variant, sum, variant->type, 1, (Number[]){15}, 0);
  expect_copies(variant, x, 1, 0, KRY_OFFLOAD_BOTH);
}

static void vectors_lie_in_device_arrays(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_private_layout(variant, 2);
  const Number values[] = {1, 2, -1, 3, 4}, doubled[] = {2, 4, -1, 6, 8};
  void *device = upload(variant, 5, values), *host = make_entries(variant, 5, values);
  kry_vec x = NULL, copied = NULL, owning = NULL;
  make_scalar(variant, KRY_F64); // has the last case's buffers freed, before the count
  start_counting();
  OK(kry_vec_create_with_arrays(ctx, layout, variant->type, 2, NULL, device, 3, KRY_COPY, &copied));
  OK(kry_vec_create_with_arrays(ctx, layout, variant->type, 2, host, device, 3, KRY_BORROW, &x));
  expect_copies(variant, x, 0, 0, KRY_OFFLOAD_BOTH);
  OK(kry_mat_mult(ctx, make_matrix(variant, layout, layout, (Number[]){2, 0, 0, 2}), copied, x));
  kry_vec_destroy(x);
  expect_copies(variant, copied, 0, 1, KRY_OFFLOAD_DEVICE);
  expect_entries(variant, host, 5, doubled);
  expect_on_gpu(variant, device, 5, doubled);

  // A write on the host must reach the array when it is reset.
  OK(kry_vec_place_array(ctx, KRY_MEMORY_CUDA, device, 3, copied));
  touch(variant, make_columns(variant, copied, kry_int(1), kry_int(1)), KRY_MEMORY_HOST, KRY_WRITE);
  OK(kry_vec_reset_array(ctx, copied));
  expect_on_gpu(variant, device, 5, (Number[]){2, 4, -1, 5, 5});

  OK(kry_vec_create_with_arrays(ctx, layout, variant->type, 2, NULL, device, 3, KRY_OWN, &owning));
  OK(kry_vec_axpy(ctx, kry_real(1), owning, copied));
  kry_vec_destroy(owning);
  expect_vector(variant, copied, (Number[]){3, 6, 8, 9}, 0);
  OK(kry_vec_replace_array(ctx, KRY_MEMORY_CUDA, upload(variant, 4, values), 0, copied));
  expect_vector(variant, copied, values, 0);
  kry_vec_destroy(copied);
}

static void assembly_takes_device_values(const Variant *variant) {
  kry_layout layout = make_layout(variant, 3);
  kry_vec v = make_vector(variant, layout, 1, NULL);
  kry_coo coo = NULL;
  void *values = upload(variant, 4, (Number[]){1, 2, 3, 4});
  OK(kry_coo_create(variant->ctx, layout, 4, (int64_t[]){2, -1, 0, 2}, 0, &coo));
  start_counting();
  OK(kry_vec_assemble_array(variant->ctx, coo, KRY_INSERT, KRY_MEMORY_CUDA, values, v));
  CUDA_OK(cudaMemset(values, 0, 4 * kry_type_size(variant->type)));
  REFUSED(KRY_ERR_ARGUMENT, "values is not in host memory",
          kry_vec_assemble_array(variant->ctx, coo, KRY_ADD, KRY_MEMORY_HOST, values, v));
  expect_copies(variant, v, 0, 0, KRY_OFFLOAD_DEVICE);
  expect_vector(variant, v, (Number[]){3 * variant->ranks, 0, 5 * variant->ranks}, 0);
  kry_coo_destroy(coo);
  CUDA_OK(cudaFree(values));
}

static void a_bound_vector_stays_on_the_cpu(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_private_layout(variant, 2);
  kry_vec bound = make_vector(variant, layout, 1, NULL), other = make_vector(variant, layout, 1, NULL);
  OK(kry_vec_bind_to_cpu(ctx, true, bound));
  start_counting();
  OK(kry_vec_shift(ctx, kry_real(1), other));
  OK(kry_vec_shift(ctx, kry_real(2), bound));
  OK(kry_vec_shift(ctx, kry_real(3), other));
  expect_copies(variant, other, 0, 0, KRY_OFFLOAD_DEVICE);
  expect_copies(variant, bound, 0, 0, KRY_OFFLOAD_HOST);
  kry_array array;
  kry_access access = kry_access_vec(KRY_READ, bound);
  REFUSED(KRY_ERR_ARGUMENT, "bound to the CPU", kry_vec_get_array(ctx, bound, KRY_MEMORY_CUDA, KRY_READ, &array, NULL));
  REFUSED(KRY_ERR_ARGUMENT, "bound to the CPU", kry_task(ctx, &(kry_task_description){.cuda = add_on_gpu}, 1, &access));
  OK(kry_vec_bind_to_cpu(ctx, false, bound));
  OK(kry_vec_axpy(ctx, kry_real(1), other, bound));
  expect_copies(variant, bound, 1, 0, KRY_OFFLOAD_DEVICE);
  expect_vector(variant, bound, (Number[]){6, 6}, 0);
}

static bool cuda_says_pinned(const void *address) {
  struct cudaPointerAttributes facts;
  CUDA_OK(cudaPointerGetAttributes(&facts, address));
  return facts.type == cudaMemoryTypeHost;
}

// The two arrays meet in the middle of a page.
static void large_host_arrays_are_pinned(const Variant *variant) {
  enum { LARGE = 3001, SMALL = 3000 };
  Variant pinning = *variant;
  OK(kry_context_create(variant->ctx, &pinning.ctx));
  OK(kry_context_set_pinned_memory_min(pinning.ctx, LARGE * sizeof(double)));
  double *array = (double *)make_numbers(LARGE);
  const int64_t rows[] = {LARGE, SMALL};
  kry_vec vectors[2];
  for (int k = 0; k < 2; k++) {
    kry_layout layout = make_private_layout(variant, rows[k]);
    OK(kry_vec_create_with_arrays(pinning.ctx, layout, KRY_F64, 1, array + k * rows[0], NULL, 0, KRY_BORROW,
                                  &vectors[k]));
    assert_int_equal(kry_vec_is_pinned(vectors[k]), k == 0);
    OK(kry_vec_shift(pinning.ctx, kry_real(k + 1), vectors[k]));
  }
  assert_true(cuda_says_pinned(array) && kry_vec_is_pinned(make_vector(&pinning, kry_vec_layout(vectors[0]), 1, NULL)));
  kry_vec_destroy(vectors[1]);
  kry_vec_destroy(vectors[0]);
  assert_true(!cuda_says_pinned(array) && array[LARGE - 1] == 1 && array[LARGE] == 2);
  OK(kry_context_join(variant->ctx, pinning.ctx));
}

static void a_forbidden_transfer_names_its_cause(const Variant *variant) {
  Variant strict = *variant;
  kry_context ctx = strict.ctx = init_with(variant, MPI_COMM_WORLD, "-kry_forbid_transfers");
  kry_mat A = make_gallery(&strict, "poisson7", 4);
  kry_vec b = make_vector(&strict, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(&strict, kry_mat_row_layout(A), 1, NULL);
  kry_solver solver = make_solver(&strict, A, "cg", "jacobi", 1e-5);
  OK(kry_solver_set_up(solver));
  OK(kry_no_transfers_begin(ctx));
  OK(kry_vec_set(ctx, kry_real(1), b));
  assert_true(solve_and_wait(&strict, solver, b, x).reason > 0);
  REFUSED(KRY_ERR_STATE, "kry_vec_get_values: it needs a 64 x 1 vector on the host",
          kry_vec_get_values(ctx, x, make_numbers(64)));
  touch(&strict, b, KRY_MEMORY_HOST, KRY_WRITE);
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_vec_axpy(ctx, kry_real(1), b, x));
  REFUSED(KRY_ERR_STATE, "kry_vec_axpy: it needs a 64 x 1 vector on the GPU", kry_context_synchronize(ctx));
  OK(kry_no_transfers_end(ctx));
  REFUSED(KRY_ERR_STATE, "no region is open", kry_no_transfers_end(ctx));
  OK(kry_vec_copy(ctx, b, x));
  OK(kry_vec_get_values(ctx, x, make_numbers(64)));
  OK(kry_finalize(ctx));
}

const Test transfer_tests[] = {TEST(only_reads_of_stale_copies_transfer, CUDA_ONLY | ONE_RANK),
                               TEST(vectors_lie_in_device_arrays, CUDA_ONLY | ONE_RANK),
                               TEST(assembly_takes_device_values, CUDA_ONLY | F64_ONLY),
                               TEST(a_bound_vector_stays_on_the_cpu, CUDA_ONLY | F64_ONLY | ONE_RANK),
                               TEST(large_host_arrays_are_pinned, CUDA_ONLY | F64_ONLY | ONE_RANK),
                               TEST(a_forbidden_transfer_names_its_cause, CUDA_ONLY | F64_ONLY | ONE_RANK),
                               {0}};
