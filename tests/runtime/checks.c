// What -kry_check finds.
#include <math.h>

#include "tests/gpu/kernels.h"
#include "tests/support/tasks.h"

static Variant with_checks(const Variant *variant) {
  Variant checked = *variant;
  checked.ctx = init_with(variant, MPI_COMM_WORLD, "-kry_check");
  return checked;
}

static kry_status do_nothing(const kry_array *arrays, void *unused) {
  return KRY_OK;
}

static void unwritten_data_is_nan(const Variant *variant) {
  Variant checked = with_checks(variant);
  kry_context ctx = checked.ctx;
  kry_layout layout = make_layout(&checked, 3);
  const Number values[] = {1, 2, 3}, unwritten[] = {NAN, NAN, NAN};
  kry_vec fresh = make_vector(&checked, layout, 1, NULL), x = make_vector(&checked, layout, 1, values);
  OK(kry_vec_axpy(ctx, kry_real(1), fresh, x));
  expect_vector(&checked, x, unwritten, 0);
  assert_true(isnan(read_real(&checked, make_scalar(&checked, KRY_F64))));

  kry_array array;
  for (int way = 0; way < 3; way++) {
    kry_access access = kry_access_vec(KRY_WRITE, x);
    OK(kry_vec_set(ctx, kry_real(1), x));
    if (way == 0) OK(kry_host_task(ctx, do_nothing, NULL, 0, 1, &access));
    if (way == 1) OK(kry_vec_discard(ctx, x));
    if (way == 2)
      OK(kry_vec_get_array(ctx, x, variant->device == KRY_DEVICE_CUDA ? KRY_MEMORY_CUDA : KRY_MEMORY_HOST, KRY_WRITE,
                           &array, NULL));
    if (way == 2) OK(kry_vec_restore_array(ctx, x, &array));
    expect_vector(&checked, x, unwritten, 0);
  }
  OK(kry_finalize(ctx));
}

static void sound_programs_pass(const Variant *variant) {
  static const char *const methods[] = {"cg", "gmres", "bcgs"};
  Variant checked = with_checks(variant);
  kry_mat A = make_gallery(&checked, "poisson7", 4);
  kry_vec b = make_vector(&checked, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(&checked, kry_mat_row_layout(A), 1, NULL);
  OK(kry_vec_random(checked.ctx, kry_int(1), b));
  OK(add_by_task(checked.ctx, 0, make_dense(&checked, KRY_F64, 1, 1, (Number[]){1}), b,
                 make_scalar(&checked, KRY_INT)));
  for (int m = 0; m < LENGTH(methods); m++)
    assert_true(solve_and_wait(&checked, make_solver(&checked, A, methods[m], "jacobi", 1e-8), b, x).reason > 0);
  OK(kry_finalize(checked.ctx));
}

static void an_undeclared_write_is_named(const Variant *variant) {
  Variant checked = with_checks(variant);
  kry_context ctx = checked.ctx;
  kry_vec x = make_vector(&checked, make_private_layout(&checked, 2), 1, (Number[]){1, 2});
  const kry_access accesses[] = {kry_access_vec(KRY_READ, x),
                                 kry_access_scalar(KRY_READ, make_dense(&checked, KRY_F64, 1, 1, (Number[]){1})),
                                 kry_access_scalar(KRY_READ_WRITE, make_scalar(&checked, KRY_INT))};
  OK(kry_task(ctx, &(kry_task_description){.name = "adder", .host = add_on_host, .cuda = add_on_gpu}, 3, accesses));
  REFUSED(KRY_ERR_STATE, "kry_task: 'adder': access 0 is declared KRY_READ, but has been written",
          kry_context_synchronize(ctx));

  kry_array array;
  OK(kry_vec_get_array(ctx, x, KRY_MEMORY_HOST, KRY_READ, &array, NULL));
  ((double *)array.data)[1] = 9;
  REFUSED(KRY_ERR_STATE, "kry_vec_restore_array: the array was got for KRY_READ",
          kry_vec_restore_array(ctx, x, &array));
  OK(kry_finalize(ctx));
}

static void an_array_that_is_not_restored_is_named(const Variant *variant) {
  Variant checked = with_checks(variant);
  kry_layout layout = make_private_layout(&checked, 2);
  kry_vec destroyed = NULL;
  kry_array array;
  OK(kry_vec_create(checked.ctx, layout, KRY_F64, 1, &destroyed));
  OK(kry_vec_get_array(checked.ctx, destroyed, KRY_MEMORY_HOST, KRY_WRITE, &array, NULL));
  kry_vec_destroy(destroyed);
  REFUSED(KRY_ERR_STATE, "kry_vec_get_array: an array of 2 x 1 was not restored before kry_vec_destroy",
          kry_context_synchronize(checked.ctx));
  OK(kry_vec_get_array(checked.ctx, make_vector(&checked, layout, 3, NULL), KRY_MEMORY_HOST, KRY_READ, &array, NULL));
  REFUSED(KRY_ERR_STATE, "2 x 3 was not restored before kry_finalize", kry_finalize(checked.ctx));
}

static void ranks_that_disagree_are_told(const Variant *variant) {
  static const char *const words[] = {"rank 0 calls kry_vec_norm on 6 x 1 of f64, and rank 1 calls kry_vec_dot",
                                      "rank 0 calls kry_vec_norm on 6 x 1 of f64, and rank 1 calls kry_layout_create",
                                      "rank 0 calls kry_vec_norm on 6 x 1 of f64, and rank 1 calls kry_finalize"};
  for (int way = 0; way < LENGTH(words); way++) {
    Variant checked = with_checks(variant);
    kry_context ctx = checked.ctx;
    kry_layout layout = make_layout(&checked, 6);
    kry_vec x = make_vector(&checked, layout, 1, NULL);
    kry_scalar s = make_scalar(&checked, KRY_F64);
    int own_way = variant->rank == 0 ? -1 : way;
    if (own_way == -1) REFUSED(KRY_ERR_STATE, words[way], kry_vec_norm(ctx, x, s));
    if (own_way == 0) REFUSED(KRY_ERR_STATE, words[way], kry_vec_dot(ctx, x, x, s));
    if (own_way == 1) REFUSED(KRY_ERR_STATE, words[way], kry_layout_create(ctx, 1, &layout));
    if (own_way == 2) {
      REFUSED(KRY_ERR_STATE, words[way], kry_finalize(ctx));
      continue;
    }
    REFUSED(KRY_ERR_STATE, "cannot go on", kry_vec_sum(ctx, x, s));
    OK(kry_finalize(ctx));
  }
}

static kry_status write_first_access(const kry_array *arrays, void *unused) {
  *(double *)arrays[0].data = 9;
  return KRY_OK;
}

static void rows_that_interleave_are_checked_apart(const Variant *variant) {
  Variant checked = with_checks(variant);
  kry_scalar square = make_dense(&checked, KRY_F64, 2, 2, (Number[]){1, 2, 3, 4}), rows[2];
  for (int row = 0; row < 2; row++)
    rows[row] = make_block(&checked, square, kry_int(row), kry_int(1), kry_int(0), kry_int(2));
  kry_access accesses[] = {kry_access_scalar(KRY_READ, rows[0]), kry_access_scalar(KRY_READ_WRITE, square)};
  OK(kry_host_task(checked.ctx, write_first_access, NULL, 0, 2, accesses));
  OK(kry_context_synchronize(checked.ctx));

  accesses[1] = kry_access_scalar(KRY_WRITE, rows[1]);
  OK(kry_scalar_copy(checked.ctx, kry_real(1), square));
  OK(kry_host_task(checked.ctx, write_first_access, NULL, 0, 2, accesses));
  REFUSED(KRY_ERR_STATE, "access 0 is declared KRY_READ", kry_context_synchronize(checked.ctx));
  OK(kry_finalize(checked.ctx));
}

typedef enum { BY_DIRECTION, BY_SCATTER, BY_MATRIX, DIFFERENCES } Difference;

typedef struct {
  kry_scatter scatters[2];
  kry_mat matrices[2];
  kry_vec x, y;
} Exchanges;

static Exchanges make_exchanges(const Variant *variant) {
  kry_layout layout = make_layout(variant, 3);
  Exchanges made = {.x = make_vector(variant, layout, 1, NULL), .y = make_vector(variant, layout, 1, NULL)};
  made.matrices[0] = make_matrix(variant, layout, layout, (Number[9]){[2] = 1});
  made.matrices[1] = make_matrix(variant, layout, layout, (Number[9]){[6] = 1});
  const int64_t ends[] = {0, 2};
  for (int k = 0; k < 2; k++)
    OK(kry_scatter_create(variant->ctx, layout, layout, 1, &ends[k], &ends[!k], &made.scatters[k]));
  return made;
}

static kry_status exchange(kry_context ctx, const Exchanges *all, Difference difference, int choice) {
  if (difference == BY_MATRIX) return kry_mat_mult(ctx, all->matrices[choice], all->x, all->y);
  if (difference == BY_SCATTER)
    return kry_scatter_apply(ctx, all->scatters[choice], KRY_FORWARD, KRY_INSERT, all->x, all->y);
  return kry_scatter_apply(ctx, all->scatters[0], choice ? KRY_REVERSE : KRY_FORWARD, KRY_INSERT, all->x, all->y);
}

static void ranks_that_exchange_differently_are_told(const Variant *variant) {
  int own = variant->rank > 0;
  for (int turn = 0; turn < 2 * DIFFERENCES; turn++) {
    Variant checked = with_checks(variant);
    kry_context ctx = checked.ctx;
    Exchanges all = make_exchanges(&checked);
    kry_graph graphs[2];
    for (int k = 0; k < 2; k++) {
      OK(kry_graph_begin(ctx));
      OK(exchange(ctx, &all, turn / 2, k));
      OK(kry_graph_end(ctx, &graphs[k]));
    }
    if (turn % 2)
      REFUSED(KRY_ERR_STATE, "the ranks disagree: rank 0 calls a recording", kry_graph_launch(ctx, graphs[own]));
    else
      REFUSED(KRY_ERR_STATE, "by exchange pattern", exchange(ctx, &all, turn / 2, own));
    for (int k = 0; k < 2; k++) {
      kry_graph_destroy(graphs[k]);
      kry_scatter_destroy(all.scatters[k]);
    }
    OK(kry_finalize(ctx));
  }
}

static void ranks_that_decide_differently_are_told(const Variant *variant) {
  static const char *const words[] = {
      "kry_loop_begin: the ranks disagree: the limit is 2 on rank 0, and 3 on rank 1",
      "kry_if_begin: the ranks disagree: the condition is false on rank 0, and true on rank 1",
      "kry_loop_break_if: the ranks disagree: the condition is false on rank 0, and true on rank 1"};
  Variant checked = with_checks(variant);
  kry_context ctx = checked.ctx;
  kry_vec x = make_vector(&checked, make_layout(&checked, 3), 1, (Number[]){1, 2, 3});
  kry_scalar sum = make_scalar(&checked, KRY_F64), own = make_scalar(&checked, KRY_BOOL);
  OK(kry_scalar_copy(ctx, kry_bool(variant->rank > 0), own));
  for (int way = 0; way < LENGTH(words); way++) {
    OK(kry_loop_begin(ctx, way == 0 && variant->rank > 0 ? 3 : 2));
    OK(kry_if_begin(ctx, way == 1 ? own : kry_bool(true)));
    OK(kry_vec_sum(ctx, x, sum));
    OK(kry_if_end(ctx));
    OK(kry_loop_break_if(ctx, way == 2 ? own : kry_bool(false)));
    OK(kry_loop_end(ctx));
    REFUSED(KRY_ERR_STATE, words[way], kry_context_synchronize(ctx));
    REFUSED(KRY_ERR_STATE, words[way], kry_scalar_get_real(ctx, sum, &(double){0}));
    OK(kry_vec_sum(ctx, x, sum));
    assert_true(read_real(&checked, sum) == 6);
  }
  OK(kry_finalize(ctx));
}

const Test check_tests[] = {TEST(unwritten_data_is_nan, 0),
                            TEST(sound_programs_pass, F64_ONLY),
                            TEST(an_undeclared_write_is_named, F64_ONLY | ONE_RANK),
                            TEST(an_array_that_is_not_restored_is_named, F64_ONLY | ONE_RANK),
                            TEST(ranks_that_disagree_are_told, ONCE | SEVERAL_RANKS),
                            TEST(rows_that_interleave_are_checked_apart, F64_ONLY | ONE_RANK),
                            TEST(ranks_that_exchange_differently_are_told, ONCE | SEVERAL_RANKS),
                            TEST(ranks_that_decide_differently_are_told, F64_ONLY | SEVERAL_RANKS),
                            {0}};
