// A caller who is faster than the workers is held back, so that the memory of unfinished calls stays bounded.
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "tests/support/gate.h"
#include "tests/support/objects.h"

enum { MOST_LAUNCHES = 1024 };

typedef struct Producer {
  kry_status (*step)(const struct Producer *producer); // adds 1 to `sum`
  int steps;
  kry_context ctx;
  kry_vec one, sum;
  atomic_int made;
  _Atomic kry_status status;
} Producer;

static void *produce(void *argument) {
  Producer *producer = argument;
  for (; producer->made < producer->steps && producer->status == KRY_OK; producer->made++)
    producer->status = producer->step(producer);
  return NULL;
}

// Where it stops, once it has made `least` steps. A slow machine can only make that too few.
static int steps_until_held(const Producer *producer, int least) {
  enum { MOST_LOOKS = 300 };
  int made = -1;
  for (int look = 0; look < MOST_LOOKS && (made < least || made != producer->made); look++) {
    made = producer->made;
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
  }
  return made;
}

// The workers stand still until the producer does.
static void expect_held(const Variant *variant, kry_status (*step)(const Producer *), int64_t rows, int least,
                        int most) {
  static sem_t gate;
  kry_layout layout = make_private_layout(variant, rows);
  Producer producer = {step, most + most / 4 + 1, variant->ctx, make_vector(variant, layout, 1, NULL),
                       make_vector(variant, layout, 1, NULL)};
  OK(kry_vec_set(variant->ctx, kry_real(1), producer.one));
  OK(kry_vec_set(variant->ctx, kry_real(0), producer.sum));
  gate_close(variant->ctx, producer.sum, &gate);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, produce, &producer), 0);
  int made = steps_until_held(&producer, least);
  gate_open(&gate);
  pthread_join(thread, NULL);
  OK(producer.status);
  assert_int_in_range(made, least, most);

  Number *expected = make_numbers(rows);
  for (int64_t row = 0; row < rows; row++) expected[row] = producer.steps;
  expect_vector(variant, producer.sum, expected, 0);
}

static kry_status add_on(kry_context ctx, const Producer *producer) {
  KRY_TRY(kry_vec_axpy(ctx, kry_real(1), producer->one, producer->sum));
  return kry_context_flush(ctx);
}

static kry_status add_plainly(const Producer *producer) {
  return add_on(producer->ctx, producer);
}

static kry_status add_in_a_loop(const Producer *producer) {
  KRY_TRY(kry_loop_begin(producer->ctx, 1));
  kry_vec_axpy(producer->ctx, kry_real(1), producer->one, producer->sum);
  return kry_loop_end(producer->ctx);
}

static kry_status add_on_a_new_context(const Producer *producer) {
  kry_context ctx = NULL;
  KRY_TRY(kry_context_create(producer->ctx, &ctx));
  kry_status status = add_on(ctx, producer);
  kry_context_destroy(ctx);
  return status;
}

static kry_status add_and_wait_often(const Producer *producer) {
  KRY_TRY(add_plainly(producer));
  for (int k = 0; k < MOST_LAUNCHES; k++) KRY_TRY(kry_context_wait_for(producer->ctx, producer->ctx));
  return KRY_OK;
}

static void a_producer_of_calls_is_held_back(const Variant *variant) {
  expect_held(variant, add_plainly, 2, MOST_LAUNCHES / 2, MOST_LAUNCHES);
  expect_held(variant, add_in_a_loop, 2, MOST_LAUNCHES / 2, MOST_LAUNCHES);
}

static void a_producer_of_contexts_is_held_back(const Variant *variant) {
  expect_held(variant, add_on_a_new_context, 2, MOST_LAUNCHES / 2, MOST_LAUNCHES);
  expect_held(variant, add_and_wait_often, 2, 0, 0);
}

// Only one column of it is ever touched.
static kry_status add_through_a_temporary(const Producer *producer) {
  enum { COLUMNS_IN_64_MB = 2048 };
  kry_context ctx = producer->ctx;
  kry_vec temporary = NULL, column = NULL;
  kry_status status = kry_vec_create(ctx, kry_vec_layout(producer->sum), KRY_F64, COLUMNS_IN_64_MB, &temporary);
  if (status == KRY_OK) status = kry_vec_columns_view(ctx, temporary, kry_int(0), kry_int(1), &column);
  if (status == KRY_OK) status = kry_vec_axpy(ctx, kry_real(1), column, producer->sum);
  if (status == KRY_OK) status = add_plainly(producer);
  kry_vec_destroy(column);
  kry_vec_destroy(temporary);
  return status;
}

static void a_producer_of_temporaries_is_held_back(const Variant *variant) {
  expect_held(variant, add_through_a_temporary, 4096, 12, 16);
}

const Test producer_tests[] = {TEST(a_producer_of_calls_is_held_back, F64_ONLY | FUSED_ONLY | ONE_RANK),
                               TEST(a_producer_of_contexts_is_held_back, F64_ONLY | FUSED_ONLY | ONE_RANK),
                               TEST(a_producer_of_temporaries_is_held_back, F64_ONLY | FUSED_ONLY | ONE_RANK),
                               {0}};
