// Vectors over host arrays, and access to a vector's own from the host. The work may be on either device.
#include <stdlib.h>
#include <string.h>

#include "tests/support/gate.h"
#include "tests/support/objects.h"

static void a_borrowed_array_is_left_with_the_entries_and_its_gaps(const Variant *variant) {
  enum { ROWS = 33, STRIDE = 35, ENTRIES = 2 * STRIDE };
  kry_layout layout = make_private_layout(variant, ROWS);
  Number values[ENTRIES], twice[ENTRIES], diagonal[ROWS * ROWS] = {0};
  for (int at = 0; at < ENTRIES; at++) twice[at] = (at % STRIDE < ROWS ? 2 : 1) * (values[at] = at + 1);
  for (int row = 0; row < ROWS; row++) diagonal[(int64_t)row * (ROWS + 1)] = 2;
  void *array = make_entries(variant, ENTRIES, values);
  kry_vec x = NULL, copied = NULL;
  OK(kry_vec_create_with_arrays(variant->ctx, layout, variant->type, 2, array, NULL, STRIDE, KRY_BORROW, &x));
  OK(kry_vec_create_with_arrays(variant->ctx, layout, variant->type, 2, array, NULL, STRIDE, KRY_COPY, &copied));
  OK(kry_mat_mult(variant->ctx, make_matrix(variant, layout, layout, diagonal), copied, x));
  kry_vec second = make_columns(variant, x, kry_int(1), kry_int(1));
  kry_vec_destroy(copied);
  kry_vec_destroy(x);
  expect_entries(variant, array, ENTRIES, twice);

  // The view goes on with a copy.
  OK(kry_vec_scale(variant->ctx, kry_real(0.5), second));
  expect_vector(variant, second, values + STRIDE, 0);
  expect_entries(variant, array, ENTRIES, twice);
}

static void a_placed_array_stands_in_until_it_is_reset(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 3);
  const Number own[] = {1, 2, 3}, other[] = {10, 20, 30}, doubled[] = {20, 40, 60};
  int64_t rows = kry_layout_local_rows(layout), first = kry_layout_first_row(layout);
  kry_vec x = make_vector(variant, layout, 1, own);
  kry_graph twice = NULL;
  OK(kry_graph_begin(ctx));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_graph_end(ctx, &twice));

  void *array = make_entries(variant, rows, other + first);
  OK(kry_vec_shift(ctx, kry_real(1), x));
  OK(kry_vec_place_array(ctx, KRY_MEMORY_HOST, array, 0, x));
  REFUSED(KRY_ERR_STATE, "reset it first", kry_vec_place_array(ctx, KRY_MEMORY_HOST, array, 0, x));
  OK(kry_graph_launch(ctx, twice));
  OK(kry_vec_reset_array(ctx, x));
  expect_entries(variant, array, rows, doubled + first);
  expect_vector(variant, x, (Number[]){2, 3, 4}, 0);
  REFUSED(KRY_ERR_STATE, "no placed array", kry_vec_reset_array(ctx, x));

  // LeakSanitizer sees whether owned arrays are freed.
  for (int turn = 0; turn < 2; turn++) {
    void *given = memcpy(malloc(sizeof own), array, rows * kry_type_size(variant->type));
    OK(kry_vec_replace_array(ctx, KRY_MEMORY_HOST, given, 0, x));
    OK(kry_graph_launch(ctx, twice));
  }
  expect_vector(variant, x, (Number[]){40, 80, 120}, 0);
  kry_graph_destroy(twice);
}

static void a_held_array_is_the_callers(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_private_layout(variant, 2);
  kry_vec wide = make_vector(variant, layout, 2, (Number[]){1, 2, 3, 4}), y = make_vector(variant, layout, 1, NULL);
  kry_vec x = make_columns(variant, wide, kry_int(1), kry_int(1));
  kry_array array, again;
  OK(kry_vec_scale(ctx, kry_real(2), wide));
  OK(kry_vec_get_array(ctx, x, KRY_MEMORY_HOST, KRY_READ, &array, NULL));
  OK(kry_vec_get_array(ctx, x, KRY_MEMORY_HOST, KRY_READ, &again, NULL));
  expect_entries(variant, array.data, 2, (Number[]){6, 8});
  OK(kry_vec_copy(ctx, x, y));
  expect_vector(variant, y, (Number[]){6, 8}, 0);
  REFUSED(KRY_ERR_STATE, "kry_vec_swap: the array of y is out", kry_vec_swap(ctx, y, x));
  OK(kry_vec_restore_array(ctx, x, &again));
  OK(kry_vec_restore_array(ctx, x, &array));
  REFUSED(KRY_ERR_STATE, "restored already", kry_vec_restore_array(ctx, x, &array));

  OK(kry_vec_get_array(ctx, x, KRY_MEMORY_HOST, KRY_WRITE, &array, NULL));
  for (int row = 0; row < 2; row++) store_number(-1, array.data, row, array.type);
  REFUSED(KRY_ERR_STATE, "has not been restored", kry_vec_get_values(ctx, wide, make_numbers(4)));
  OK(kry_loop_begin(ctx, 1));
  OK(kry_vec_copy(ctx, x, y));
  REFUSED(KRY_ERR_STATE, "has not been restored", kry_loop_end(ctx));
  OK(kry_vec_restore_array(ctx, x, &array));
  OK(kry_vec_scale(ctx, kry_real(3), wide));
  expect_vector(variant, wide, (Number[]){6, 12, -3, -3}, 0);
}

static void getting_an_array_waits_for_that_vector_alone(const Variant *variant) {
  static sem_t gate;
  kry_layout layout = make_private_layout(variant, 1);
  kry_vec slow = make_vector(variant, layout, 1, NULL), x = make_vector(variant, layout, 1, (Number[]){4});
  kry_array array;
  gate_close(variant->ctx, slow, &gate);
  OK(kry_vec_get_array(variant->ctx, x, KRY_MEMORY_HOST, KRY_READ_WRITE, &array, NULL));
  expect_entries(variant, array.data, 1, (Number[]){4});
  OK(kry_vec_restore_array(variant->ctx, x, &array));
  gate_open(&gate);
}

static void array_mistakes_lose_nothing(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_private_layout(variant, 2);
  double array[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  kry_vec upper = NULL, lower = NULL, refused = NULL;
  OK(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 2, array, NULL, 4, KRY_BORROW, &upper));
  REFUSED(KRY_ERR_ARGUMENT, "overlaps",
          kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, array + 3, NULL, 0, KRY_OWN, &refused));
  OK(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 2, array + 2, NULL, 4, KRY_BORROW, &lower));
  REFUSED(KRY_ERR_ARGUMENT, "a stride of 1",
          kry_vec_create_with_arrays(ctx, layout, KRY_F64, 2, array, NULL, 1, KRY_COPY, &refused));
  REFUSED(KRY_ERR_ARGUMENT, "is NULL",
          kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, NULL, NULL, 0, KRY_BORROW, &refused));
  REFUSED(KRY_ERR_ARGUMENT, "not aligned", kry_vec_place_array(ctx, KRY_MEMORY_HOST, (char *)array + 1, 0, upper));
  REFUSED(KRY_ERR_ARGUMENT, "v is a view",
          kry_vec_place_array(ctx, KRY_MEMORY_HOST, array, 0, make_columns(variant, upper, kry_int(0), kry_int(2))));
  REFUSED(variant->device == KRY_DEVICE_CUDA ? KRY_ERR_ARGUMENT : KRY_ERR_DEVICE, "GPU",
          kry_vec_place_array(ctx, KRY_MEMORY_CUDA, array, 0, upper));
  assert_null(refused);
  OK(kry_vec_swap(ctx, upper, lower));
  kry_vec_destroy(upper);
  kry_vec_destroy(lower);
  expect_entries(variant, array, 8, (Number[]){3, 4, 1, 2, 7, 8, 5, 6});
}

static kry_status add_one(const kry_array *arrays, void *byte) {
  ++*(char *)byte;
  return KRY_OK;
}

static void raw_host_memory_keeps_its_place_among_tasks(const Variant *variant) {
  kry_context ctx = variant->ctx;
  char *bytes = NULL, copy[2] = {0};
  OK(kry_malloc(ctx, KRY_MEMORY_PINNED, 2, (void **)&bytes));
  OK(kry_memset(ctx, 5, 2, bytes));
  OK(kry_host_task(ctx, add_one, bytes, 0, 0, NULL));
  OK(kry_memcpy(ctx, bytes, 2, copy));
  REFUSED(KRY_ERR_ARGUMENT, "overlap", kry_memcpy(ctx, bytes, 2, bytes + 1));
  OK(kry_free(ctx, KRY_MEMORY_PINNED, bytes));
  assert_true(copy[0] == 6 && copy[1] == 5);
}

static void giving_an_array_back_ends_the_loans_of_its_views(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_private_layout(variant, 2);
  for (int turn = 0; turn < 4; turn++) {
    bool is_placed = turn / 2;
    double borrowed[] = {1, 2, 3, 4};
    kry_vec x = NULL;
    if (is_placed) {
      OK(kry_vec_create(ctx, layout, KRY_F64, 2, &x));
      OK(kry_vec_place_array(ctx, KRY_MEMORY_HOST, borrowed, 0, x));
    } else {
      OK(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 2, borrowed, NULL, 0, KRY_BORROW, &x));
    }
    kry_vec second = make_columns(variant, x, kry_int(1), kry_int(1));
    kry_array array;
    OK(kry_vec_get_array(ctx, second, KRY_MEMORY_HOST, turn % 2 ? KRY_READ_WRITE : KRY_READ, &array, NULL));
    kry_vec_destroy(x);
    REFUSED(KRY_ERR_STATE, "given back by kry_vec_destroy", kry_vec_restore_array(ctx, second, &array));
    OK(kry_vec_scale(ctx, kry_real(2), second));
    expect_vector(variant, second, (Number[]){6, 8}, 0);
    expect_entries(variant, borrowed, 4, (Number[]){1, 2, 3, 4});
  }
}

static void an_array_outlives_the_context_that_got_it(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_private_layout(variant, 1), 1, (Number[]){0});
  for (int is_joined = 0; is_joined < 2; is_joined++) {
    kry_context child = NULL;
    kry_array array;
    OK(kry_context_fork(ctx, &child));
    OK(kry_vec_get_array(child, x, KRY_MEMORY_HOST, KRY_READ_WRITE, &array, NULL));
    REFUSED(KRY_ERR_STATE, "on this context", kry_vec_restore_array(ctx, x, &array));
    if (is_joined)
      OK(kry_context_join(ctx, child));
    else
      kry_context_destroy(child);
    *(double *)array.data += 1;
    OK(kry_vec_restore_array(ctx, x, &array));
  }
  expect_vector(variant, x, (Number[]){2}, 0);
}

static void an_array_given_back_inside_a_loop_that_writes_it_is_an_error(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  for (int writes = 0; writes < 2; writes++) {
    double borrowed[] = {1, 1};
    kry_vec x = NULL;
    kry_scalar sum = make_scalar(variant, KRY_F64);
    OK(kry_vec_create_with_arrays(ctx, layout, KRY_F64, 1, borrowed, NULL, 0, KRY_BORROW, &x));
    kry_vec view = make_columns(variant, x, kry_int(0), kry_int(1));
    OK(kry_loop_begin(ctx, 3));
    if (writes) OK(kry_vec_shift(ctx, kry_real(1), x));
    OK(kry_vec_sum(ctx, x, sum));
    kry_vec_destroy(x);
    if (writes && kry_layout_local_rows(layout) > 0)
      REFUSED(KRY_ERR_STATE, "does not get the results", kry_loop_end(ctx));
    else
      OK(kry_loop_end(ctx));
    assert_true(read_real(variant, sum) == (writes ? 8 : 2));
    expect_entries(variant, borrowed, 2, (Number[]){1, 1});

    OK(kry_loop_begin(ctx, 1));
    OK(kry_vec_shift(ctx, kry_real(1), view));
    OK(kry_loop_end(ctx));
  }
}

const Test array_tests[] = {TEST(a_borrowed_array_is_left_with_the_entries_and_its_gaps, ONE_RANK),
                            TEST(a_placed_array_stands_in_until_it_is_reset, 0),
                            TEST(a_held_array_is_the_callers, ONE_RANK),
                            TEST(getting_an_array_waits_for_that_vector_alone, F64_ONLY | ONE_RANK),
                            TEST(array_mistakes_lose_nothing, F64_ONLY | ONE_RANK),
                            TEST(raw_host_memory_keeps_its_place_among_tasks, F64_ONLY | ONE_RANK),
                            TEST(giving_an_array_back_ends_the_loans_of_its_views, F64_ONLY | ONE_RANK),
                            TEST(an_array_outlives_the_context_that_got_it, F64_ONLY | ONE_RANK),
                            TEST(an_array_given_back_inside_a_loop_that_writes_it_is_an_error, F64_ONLY),
                            {0}};
