// The caller is not held up by work on the GPU, nor that work by what it does not depend on. Each test keeps the GPU
// waiting at a gate while it makes its calls. It makes them first with the gate open, since loading a kernel may wait
// for the whole device.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "tests/gpu/kernels.h"
#include "tests/gpu/memory.h"
#include "tests/support/tasks.h"

enum { OPEN_ROUNDS = 2, STREAM_TEST = CUDA_ONLY | F64_ONLY | ONE_RANK };

typedef struct {
  GpuGate gate;
  double values[3];
} Pinned;

static void behind_a_gate(const Variant *variant, void (*calls)(const Variant *, Pinned *)) {
  if (getenv("KRY_TEST_LAUNCHES_BLOCK")) skip_because("a kernel cannot wait for the host under this tool");
  Pinned *pinned = NULL;
  CUDA_OK(cudaMallocHost((void **)&pinned, sizeof *pinned));
  for (int round = 0; round <= OPEN_ROUNDS; round++) {
    *pinned = (Pinned){{.is_open = round < OPEN_ROUNDS}};
    calls(variant, pinned);
    OK(kry_context_synchronize(variant->ctx));
    assert_false(pinned->gate.has_timed_out);
    destroy_objects();
  }
  CUDA_OK(cudaFreeHost(pinned));
}

static void hold_up(kry_context ctx, kry_vec v, GpuGate *gate) {
  kry_access access = kry_access_vec(KRY_READ_WRITE, v);
  OK(kry_task(ctx, &(kry_task_description){.cuda = wait_on_gpu, .argument = gate}, 1, &access));
}

static void access_the_device(const Variant *variant, Pinned *pinned) {
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_layout(variant, 3), 1, (Number[]){1, 2, 3});
  kry_array array;
  kry_stream stream;
  hold_up(ctx, x, &pinned->gate);
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_context_flush(ctx));
  OK(kry_loop_begin(ctx, 4));
  OK(kry_vec_shift(ctx, kry_real(1), x));
  OK(kry_loop_end(ctx));
  OK(kry_vec_get_array(ctx, x, KRY_MEMORY_CUDA, KRY_READ_WRITE, &array, &stream));
  CUDA_OK(cudaMemcpyAsync(pinned->values, array.data, sizeof pinned->values, cudaMemcpyDeviceToHost, stream));
  CUDA_OK(cudaMemsetAsync(array.data, 0, sizeof(double), stream));
  OK(kry_vec_restore_array(ctx, x, &array));
  OK(kry_vec_shift(ctx, kry_real(1), x));
  bool is_idle = true;
  OK(kry_context_query_idle(ctx, &is_idle));
  assert_true(pinned->gate.is_open || !is_idle);
  pinned->gate.is_open = true;
  expect_vector(variant, x, (Number[]){1, 9, 11}, 0);
  expect_entries(variant, pinned->values, 3, (Number[]){6, 8, 10});
}

static void device_access_waits_only_until_work_is_enqueued(const Variant *variant) {
  behind_a_gate(variant, access_the_device);
}

static void multiply_on(const Variant *variant, kry_context ctx, cudaStream_t stream, Pinned *pinned) {
  kry_layout layout = make_layout(variant, 3);
  kry_mat T = make_matrix(variant, layout, layout, (Number[]){4, 1, 0, 1, 3, 1, 0, 1, 2});
  double *arrays = upload(variant, 9, (Number[9]){[6] = 1, 2, 3});
  kry_vec x = NULL, y = NULL;
  OK(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, NULL, arrays, 0, KRY_BORROW, &x));
  OK(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, NULL, arrays + 3, 0, KRY_BORROW, &y));
  OK(kry_mat_mult(ctx, T, x, y));
  Number read[3];
  OK(kry_vec_get_values(ctx, x, read));

  wait_on_gpu(NULL, stream, &pinned->gate);
  CUDA_OK(cudaMemcpyAsync(arrays, arrays + 6, 3 * sizeof(double), cudaMemcpyDeviceToDevice, stream));
  OK(kry_mat_mult(ctx, T, x, y));
  OK(kry_vec_scale(ctx, kry_real(10), y));
  CUDA_OK(cudaMemcpyAsync(pinned->values, arrays + 3, sizeof pinned->values, cudaMemcpyDeviceToHost, stream));
  kry_vec_destroy(y);
  pinned->gate.is_open = true;
  CUDA_OK(cudaStreamSynchronize(stream));
  expect_entries(variant, pinned->values, 3, (Number[]){60, 100, 80});
  expect_vector(&(Variant){ctx, KRY_F64}, x, (Number[]){1, 2, 3}, 0);
  kry_vec_destroy(x);
  OK(kry_context_join(variant->ctx, ctx));
  CUDA_OK(cudaFree(arrays));
}

static void multiply_on_a_non_blocking_stream(const Variant *variant, Pinned *pinned) {
  cudaStream_t stream;
  kry_context ctx = NULL;
  CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(kry_context_fork(variant->ctx, &ctx));
  OK(kry_context_adopt_stream(ctx, stream));
  multiply_on(variant, ctx, stream, pinned);
  CUDA_OK(cudaStreamDestroy(stream));
}

static void multiply_on_the_default_stream(const Variant *variant, Pinned *pinned) {
  kry_context ctx = NULL;
  OK(kry_context_fork_with_stream_type(variant->ctx, KRY_STREAM_DEFAULT, &ctx));
  multiply_on(variant, ctx, NULL, pinned);
}

static void an_adopted_stream_is_ordered_without_synchronising(const Variant *variant) {
  behind_a_gate(variant, multiply_on_a_non_blocking_stream);
  behind_a_gate(variant, multiply_on_the_default_stream);
}

static void note_ready(kry_status status, const kry_array *array, void *value) {
  *(volatile double *)value = *(const double *)array->data;
}

// The second chain opens the first one's gate, so they must run at once.
static void run_two_chains(const Variant *variant, Pinned *pinned) {
  kry_context contexts[2];
  kry_vec vectors[2];
  for (int k = 0; k < 2; k++) {
    OK(kry_context_fork_with_stream_type(variant->ctx, KRY_STREAM_NONBLOCKING, &contexts[k]));
    vectors[k] = make_vector(variant, make_layout(variant, 1), 1, (Number[]){k + 1});
  }

  hold_up(contexts[0], vectors[0], &pinned->gate);
  for (int k = 0; k < 40; k++) {
    OK(kry_vec_shift(contexts[k % 2], kry_real(1), vectors[k % 2]));
    OK(kry_context_flush(contexts[k % 2]));
  }
  OK(kry_vec_on_ready(contexts[0], vectors[0], note_ready, pinned->values));
  expect_vector(variant, vectors[1], (Number[]){22}, 0);
  assert_true(pinned->gate.is_open || pinned->values[0] == 0);
  kry_access access = kry_access_vec(KRY_READ, vectors[1]);
  OK(kry_task(contexts[1], &(kry_task_description){.cuda = open_on_gpu, .argument = &pinned->gate}, 1, &access));
  for (int k = 0; k < 2; k++) OK(kry_context_join(variant->ctx, contexts[k]));
  OK(kry_context_synchronize(variant->ctx));
  assert_true(pinned->values[0] == 21);
}

static void forked_chains_overlap(const Variant *variant) {
  behind_a_gate(variant, run_two_chains);
}

static void use_raw_memory(const Variant *variant, Pinned *pinned) {
  kry_context ctx = variant->ctx, urgent = NULL;
  double *array = NULL;
  OK(kry_malloc(ctx, KRY_MEMORY_CUDA, sizeof pinned->values, (void **)&array));
  OK(kry_memcpy(ctx, (double[]){1, 2, 3}, sizeof pinned->values, array));
  OK(kry_task(ctx, &(kry_task_description){.cuda = wait_on_gpu, .argument = &pinned->gate}, 0, NULL));
  OK(kry_memset(ctx, 0, sizeof(double), array + 1));
  OK(kry_context_fork(ctx, &urgent));
  OK(kry_context_set_priority(urgent, 5));
  OK(kry_vec_set(urgent, kry_real(1), make_vector(variant, make_layout(variant, 1), 1, NULL)));
  OK(kry_memcpy(urgent, array, sizeof pinned->values, pinned->values));
  OK(kry_context_join(ctx, urgent));
  OK(kry_free(ctx, KRY_MEMORY_CUDA, array));
  assert_true(pinned->gate.is_open || pinned->values[0] == 0);
  pinned->gate.is_open = true;
  OK(kry_context_synchronize(ctx));
  expect_entries(variant, pinned->values, 3, (Number[]){1, 0, 3});
}

static void raw_memory_is_in_stream_order(const Variant *variant) {
  behind_a_gate(variant, use_raw_memory);
}

static void a_task_that_synchronises_must_say_so(const Variant *variant) {
  kry_context ctx = variant->ctx;
  bool uses_graphs = true;
  OK(kry_options_get_bool(ctx, "-kry_cuda_graphs", &uses_graphs));
  if (!uses_graphs) skip_because("without CUDA graphs any task may synchronise");
  kry_vec x = make_vector(variant, make_layout(variant, 1), 1, NULL);
  const kry_access accesses[] = {kry_access_vec(KRY_READ_WRITE, x),
                                 kry_access_scalar(KRY_READ, make_dense(variant, KRY_F64, 1, 1, (Number[]){2})),
                                 kry_access_scalar(KRY_WRITE, make_scalar(variant, KRY_INT))};
  for (int says_so = 0; says_so < 2; says_so++) {
    kry_task_description task = {.cuda = add_on_gpu, .argument = x, .flags = says_so ? KRY_TASK_SYNCHRONIZES : 0};
    OK(kry_vec_set(ctx, kry_real(0), x));
    OK(kry_loop_begin(ctx, 3));
    OK(kry_task(ctx, &task, LENGTH(accesses), accesses));
    OK(kry_loop_end(ctx));
    if (!says_so) REFUSED(KRY_ERR_CALLBACK, "give it KRY_TASK_SYNCHRONIZES", kry_context_synchronize(ctx));
  }
  expect_vector(variant, x, (Number[]){6}, 0);
}

static void *open_in_a_while(void *gate) {
  nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
  ((GpuGate *)gate)->is_open = true;
  return NULL;
}

static void read_on_both_kinds_of_context(const Variant *variant, Pinned *pinned) {
  kry_context adopting = NULL;
  kry_layout layout = make_layout(variant, 3);
  double *array = upload(variant, 3, (Number[]){1, 2, 3});
  kry_vec x = NULL, y = make_vector(variant, layout, 1, NULL);
  OK(kry_context_fork_with_stream_type(variant->ctx, KRY_STREAM_DEFAULT, &adopting));
  OK(kry_vec_create_with_arrays(variant->ctx, layout, KRY_F64, 1, NULL, array, 0, KRY_BORROW, &x));
  kry_access access = kry_access_vec(KRY_READ, x);
  OK(kry_task(variant->ctx, &(kry_task_description){.cuda = wait_on_gpu, .argument = &pinned->gate}, 1, &access));
  pthread_t opener;
  assert_int_equal(pthread_create(&opener, NULL, open_in_a_while, &pinned->gate), 0);
  OK(kry_vec_copy(adopting, x, y));
  kry_vec_destroy(x);
  bool has_waited = pinned->gate.is_open;
  pthread_join(opener, NULL);
  OK(kry_context_join(variant->ctx, adopting));
  expect_vector(variant, y, (Number[]){1, 2, 3}, 0);
  CUDA_OK(cudaFree(array));
  assert_true(has_waited);
}

static void a_borrowed_array_comes_back_after_a_plain_contexts_work(const Variant *variant) {
  behind_a_gate(variant, read_on_both_kinds_of_context);
}

const Test stream_tests[] = {TEST(device_access_waits_only_until_work_is_enqueued, STREAM_TEST | FUSED_ONLY),
                             TEST(an_adopted_stream_is_ordered_without_synchronising, STREAM_TEST),
                             TEST(forked_chains_overlap, STREAM_TEST),
                             TEST(raw_memory_is_in_stream_order, STREAM_TEST),
                             TEST(a_task_that_synchronises_must_say_so, STREAM_TEST | FUSED_ONLY),
                             TEST(a_borrowed_array_comes_back_after_a_plain_contexts_work, STREAM_TEST),
                             {0}};
