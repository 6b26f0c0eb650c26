// Objects for tests, made from and read into whole arrays of double complex. The driver destroys them after each case.
#pragma once

#include "tests/support/driver.h"

typedef double complex Number;

// Uneven blocks. On three ranks the second is empty, and on two the first is if there are under three rows.
kry_layout make_layout(const Variant *variant, int64_t rows);
kry_layout make_private_layout(const Variant *variant, int64_t rows);
// `values` is the whole vector, by columns, or NULL for zeros.
kry_vec make_vector(const Variant *variant, kry_layout layout, int64_t columns, const Number *values);
kry_vec make_columns(const Variant *variant, kry_vec v, kry_scalar first, kry_scalar count);
kry_scalar make_scalar(const Variant *variant, kry_type type);
kry_scalar make_dense(const Variant *variant, kry_type type, int64_t rows, int64_t columns, const Number *values);
kry_scalar make_block(const Variant *variant, kry_scalar s, kry_scalar first_row, kry_scalar rows,
                      kry_scalar first_column, kry_scalar columns);
// From the entries that are not zero in a dense matrix, by rows.
kry_mat make_matrix(const Variant *variant, kry_layout rows, kry_layout columns, const Number *dense);
// Has the driver destroy it.
kry_mat keep_matrix(kry_mat A);
kry_mat make_gallery(const Variant *variant, const char *name, int64_t side);
kry_solver make_solver(const Variant *variant, kry_mat A, const char *method, const char *pc, double rtol);
// Memory that lasts until the end of the case.
Number *make_numbers(int64_t count);
// The same, holding the values in the variant's type.
void *make_entries(const Variant *variant, int64_t count, const Number *values);
kry_formula make_formula(const char *text);
void destroy_objects(void);

// Around calls that are made once plainly and once in a recording.
void begin_if(const Variant *variant, bool is_recorded);
void end_if(const Variant *variant, bool is_recorded);
// Ends a graph, and gives its CUDA plan.
kry_plan_info end_and_plan(const Variant *variant, bool compiles);

Number load_number(const void *entries, int64_t at, kry_type type);
void store_number(Number value, void *entries, int64_t at, kry_type type);
kry_scalar literal(const Variant *variant, Number value);

// This rank's rows of the vector must be within `tolerance` of those of `expected`; NaN must meet NaN.
void expect_vector(const Variant *variant, kry_vec v, const Number *expected, double tolerance);
void expect_scalar(const Variant *variant, kry_scalar s, kry_type type, int count, const Number *expected,
                   double tolerance);
void expect_entries(const Variant *variant, const void *entries, int64_t count, const Number *expected);
double read_real(const Variant *variant, kry_scalar s);
kry_solve_result solve_and_wait(const Variant *variant, kry_solver solver, kry_vec b, kry_vec x);

// A seeded generator, the same on every rank.
typedef struct {
  uint64_t state;
} Random;

int random_below(Random *random, int bound);
// In [-1, 1], complex if the variant is, and exact in single precision.
Number random_number(Random *random, const Variant *variant);
Number *random_numbers(Random *random, const Variant *variant, int64_t count);
