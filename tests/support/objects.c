#include "tests/support/objects.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_OBJECTS = 16384 };

typedef struct {
  kry_layout layout;
  kry_vec vector;
  kry_scalar scalar;
  kry_mat matrix;
  kry_solver solver;
  kry_formula formula;
  void *memory;
} Object;

static Object objects[MAX_OBJECTS];
static int object_count;

static Object *new_object(void) {
  assert_true(object_count < MAX_OBJECTS);
  objects[object_count] = (Object){0};
  return &objects[object_count++];
}

void destroy_objects(void) {
  for (const Object *object = objects; object < objects + object_count; object++) {
    kry_layout_destroy(object->layout);
    kry_vec_destroy(object->vector);
    kry_scalar_destroy(object->scalar);
    kry_mat_destroy(object->matrix);
    kry_solver_destroy(object->solver);
    kry_formula_destroy(object->formula);
    free(object->memory);
  }
  object_count = 0;
}

Number *make_numbers(int64_t count) {
  return new_object()->memory = calloc(count + 1, sizeof(Number));
}

Number load_number(const void *entries, int64_t at, kry_type type) {
  switch (type) {
  case KRY_F32:
    return ((const float *)entries)[at];
  case KRY_F64:
    return ((const double *)entries)[at];
  case KRY_C32:
    return ((const float complex *)entries)[at];
  case KRY_C64:
    return ((const double complex *)entries)[at];
  case KRY_INT:
    return (double)((const int64_t *)entries)[at];
  default:
    return ((const bool *)entries)[at];
  }
}

void store_number(Number value, void *entries, int64_t at, kry_type type) {
  if (type == KRY_F32) ((float *)entries)[at] = (float)creal(value);
  if (type == KRY_F64) ((double *)entries)[at] = creal(value);
  if (type == KRY_C32) ((float complex *)entries)[at] = (float complex)value;
  if (type == KRY_C64) ((double complex *)entries)[at] = value;
  if (type == KRY_INT) ((int64_t *)entries)[at] = (int64_t)creal(value);
  if (type == KRY_BOOL) ((bool *)entries)[at] = value != 0;
}

kry_scalar literal(const Variant *variant, Number value) {
  return variant->is_complex ? kry_complex(creal(value), cimag(value)) : kry_real(creal(value));
}

kry_layout make_layout(const Variant *variant, int64_t rows) {
  int64_t first_block = variant->ranks > 1 ? rows / 3 : rows;
  int64_t own = variant->rank == 0 ? first_block : variant->rank == variant->ranks - 1 ? rows - first_block : 0;
  Object *object = new_object();
  OK(kry_layout_create_local(variant->ctx, own, &object->layout));
  return object->layout;
}

kry_layout make_private_layout(const Variant *variant, int64_t rows) {
  Object *object = new_object();
  OK(kry_layout_create_private(variant->ctx, rows, &object->layout));
  return object->layout;
}

void *make_entries(const Variant *variant, int64_t count, const Number *values) {
  void *entries = make_numbers(count);
  for (int64_t at = 0; at < count; at++) store_number(values[at], entries, at, variant->type);
  return entries;
}

kry_mat keep_matrix(kry_mat A) {
  return new_object()->matrix = A;
}

kry_formula make_formula(const char *text) {
  Object *object = new_object();
  OK(kry_formula_create(text, &object->formula));
  return object->formula;
}

void begin_if(const Variant *variant, bool is_recorded) {
  if (is_recorded) OK(kry_loop_begin(variant->ctx, 1));
}

void end_if(const Variant *variant, bool is_recorded) {
  if (is_recorded) OK(kry_loop_end(variant->ctx));
}

kry_plan_info end_and_plan(const Variant *variant, bool compiles) {
  kry_graph graph = NULL;
  kry_plan_info info;
  OK(kry_graph_end(variant->ctx, &graph));
  OK(kry_graph_get_plan_info(variant->ctx, graph, KRY_DEVICE_CUDA, &info));
  if (compiles) OK(kry_graph_compile(variant->ctx, graph, 90));
  kry_graph_destroy(graph);
  return info;
}

kry_vec make_vector(const Variant *variant, kry_layout layout, int64_t columns, const Number *values) {
  Object *object = new_object();
  OK(kry_vec_create(variant->ctx, layout, variant->type, columns, &object->vector));
  if (!values) return object->vector;
  int64_t own = kry_layout_local_rows(layout);
  void *entries = make_numbers(own * columns);
  for (int64_t j = 0; j < columns; j++)
    for (int64_t i = 0; i < own; i++)
      store_number(values[kry_layout_first_row(layout) + i + j * kry_layout_rows(layout)], entries, i + j * own,
                   variant->type);
  OK(kry_vec_set_values(variant->ctx, entries, object->vector));
  return object->vector;
}

kry_vec make_columns(const Variant *variant, kry_vec v, kry_scalar first, kry_scalar count) {
  Object *object = new_object();
  OK(kry_vec_columns_view(variant->ctx, v, first, count, &object->vector));
  return object->vector;
}

kry_scalar make_dense(const Variant *variant, kry_type type, int64_t rows, int64_t columns, const Number *values) {
  Object *object = new_object();
  OK(kry_scalar_create_dense(variant->ctx, type, rows, columns, &object->scalar));
  if (!values) return object->scalar;
  void *entries = make_numbers(rows * columns);
  for (int64_t at = 0; at < rows * columns; at++) store_number(values[at], entries, at, type);
  OK(kry_scalar_set_values(variant->ctx, entries, object->scalar));
  return object->scalar;
}

kry_scalar make_scalar(const Variant *variant, kry_type type) {
  return make_dense(variant, type, 1, 1, NULL);
}

kry_scalar make_block(const Variant *variant, kry_scalar s, kry_scalar first_row, kry_scalar rows,
                      kry_scalar first_column, kry_scalar columns) {
  Object *object = new_object();
  OK(kry_scalar_block_view(variant->ctx, s, first_row, rows, first_column, columns, &object->scalar));
  return object->scalar;
}

kry_mat make_matrix(const Variant *variant, kry_layout rows, kry_layout columns, const Number *dense) {
  int64_t own = kry_layout_local_rows(rows), width = kry_layout_rows(columns), count = 0;
  int64_t *start = (int64_t *)make_numbers(own), *column_of = (int64_t *)make_numbers(own * width);
  void *values = make_numbers(own * width);
  for (int64_t i = 0; i < own; start[++i] = count) {
    for (int64_t j = 0; j < width; j++) {
      Number entry = dense[(kry_layout_first_row(rows) + i) * width + j];
      if (entry == 0) continue;
      column_of[count] = j;
      store_number(entry, values, count++, variant->type);
    }
  }
  Object *object = new_object();
  OK(kry_mat_create_csr(variant->ctx, rows, columns, variant->type, start, column_of, values, &object->matrix));
  return object->matrix;
}

kry_mat make_gallery(const Variant *variant, const char *name, int64_t side) {
  Object *object = new_object();
  OK(kry_mat_create_gallery(variant->ctx, name, side, variant->type, &object->matrix));
  return object->matrix;
}

kry_solver make_solver(const Variant *variant, kry_mat A, const char *method, const char *pc, double rtol) {
  Object *object = new_object();
  OK(kry_solver_create(variant->ctx, A, &object->solver));
  OK(kry_solver_set_type(object->solver, method));
  OK(kry_solver_set_pc_type(object->solver, pc));
  OK(kry_solver_set_tolerances(object->solver, rtol, 0, 10000));
  return object->solver;
}

static void expect_number(Number got, Number expected, double tolerance, int64_t row, int64_t column) {
  bool is_nan = isnan(creal(expected)) || isnan(cimag(expected));
  if (is_nan ? isnan(creal(got)) || isnan(cimag(got)) : got == expected || cabs(got - expected) <= tolerance) return;
  fail_msg("entry (%lld, %lld) is %.17g%+.17gi, and should be %.17g%+.17gi within %g", (long long)row,
           (long long)column, creal(got), cimag(got), creal(expected), cimag(expected), tolerance);
}

void expect_vector(const Variant *variant, kry_vec v, const Number *expected, double tolerance) {
  kry_layout layout = kry_vec_layout(v);
  int64_t own = kry_layout_local_rows(layout), first = kry_layout_first_row(layout), columns = kry_vec_column_count(v);
  void *entries = make_numbers(own * columns);
  OK(kry_vec_get_values(variant->ctx, v, entries));
  for (int64_t j = 0; j < columns; j++)
    for (int64_t i = 0; i < own; i++)
      expect_number(load_number(entries, i + j * own, kry_vec_type(v)),
                    expected[first + i + j * kry_layout_rows(layout)], tolerance, first + i, j);
}

void expect_scalar(const Variant *variant, kry_scalar s, kry_type type, int count, const Number *expected,
                   double tolerance) {
  void *entries = make_numbers(count);
  OK(kry_scalar_get_values(variant->ctx, s, entries));
  for (int at = 0; at < count; at++) expect_number(load_number(entries, at, type), expected[at], tolerance, at, 0);
}

void expect_entries(const Variant *variant, const void *entries, int64_t count, const Number *expected) {
  for (int64_t at = 0; at < count; at++) expect_number(load_number(entries, at, variant->type), expected[at], 0, at, 0);
}

double read_real(const Variant *variant, kry_scalar s) {
  double value = NAN;
  OK(kry_scalar_get_real(variant->ctx, s, &value));
  return value;
}

kry_solve_result solve_and_wait(const Variant *variant, kry_solver solver, kry_vec b, kry_vec x) {
  kry_solve_handle solve = NULL;
  kry_solve_result result = {0};
  OK(kry_solve(variant->ctx, solver, b, x, &solve));
  OK(kry_solve_wait(solve, &result));
  return result;
}

int random_below(Random *random, int bound) {
  random->state = random->state * 6364136223846793005U + 1442695040888963407U;
  uint64_t mixed = (random->state ^ random->state >> 29) * 0x9E6C63D0676A9A99U;
  return (int)((mixed >> 33) % bound);
}

Number random_number(Random *random, const Variant *variant) {
  double real = random_below(random, 2049) / 1024.0 - 1, imaginary = random_below(random, 2049) / 1024.0 - 1;
  return variant->is_complex ? real + imaginary * I : real;
}

Number *random_numbers(Random *random, const Variant *variant, int64_t count) {
  Number *numbers = make_numbers(count);
  for (int64_t k = 0; k < count; k++) numbers[k] = random_number(random, variant);
  return numbers;
}
