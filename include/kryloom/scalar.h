// Scalars: small dense matrices, most often 1 x 1, that live in the graph. Every rank has its own copy.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Literals stand wherever a scalar is read, and need no destroying.
KRY_API kry_scalar kry_real(double value);
KRY_API kry_scalar kry_complex(double real, double imaginary);
KRY_API kry_scalar kry_int(int64_t value);
KRY_API kry_scalar kry_bool(bool value);
// For a result that is not wanted, where a call allows that.
KRY_API kry_scalar kry_no_scalar(void);

// A new scalar is zero, though -kry_check takes a floating one as unwritten. A dense one has at most 2^24 entries,
// stored by columns.
KRY_API kry_status kry_scalar_create(kry_context ctx, kry_type type, kry_scalar *s);
KRY_API kry_status kry_scalar_create_dense(kry_context ctx, kry_type type, int64_t rows, int64_t columns,
                                           kry_scalar *s);
KRY_API void kry_scalar_destroy(kry_scalar s);

// A view of a block of `s`, which shares its entries and is destroyed like any scalar. Each bound is kry_int(n) or a
// 1 x 1 KRY_INT scalar, which is read whenever the view is used. A view of a view needs literal bounds in both.
KRY_API kry_status kry_scalar_block_view(kry_context ctx, kry_scalar s, kry_scalar first_row, kry_scalar rows,
                                         kry_scalar first_column, kry_scalar columns, kry_scalar *view);

// A literal has a type too, and is 1 x 1. A count is -1 if a scalar gives it.
KRY_API kry_type kry_scalar_type(kry_scalar s);
KRY_API int64_t kry_scalar_row_count(kry_scalar s);
KRY_API int64_t kry_scalar_column_count(kry_scalar s);

// Host access, to entries of the scalar's own type, by columns. Not in a recording, nor on a view whose size a scalar
// gives. Reads wait, for that scalar alone.
KRY_API kry_status kry_scalar_set_values(kry_context ctx, const void *values, kry_scalar s);
KRY_API kry_status kry_scalar_get_values(kry_context ctx, kry_scalar s, void *values);
// Starts the calls that write it, and says whether they have ended.
KRY_API kry_status kry_scalar_poll(kry_context ctx, kry_scalar s, bool *is_ready);
// Reads of a 1 x 1 scalar, which convert a bool to an int, and either to the nearest double.
KRY_API kry_status kry_scalar_get_real(kry_context ctx, kry_scalar s, double *value);
KRY_API kry_status kry_scalar_get_int(kry_context ctx, kry_scalar s, int64_t *value);
KRY_API kry_status kry_scalar_get_bool(kry_context ctx, kry_scalar s, bool *value);

// Entry-wise arithmetic. An input has the output's shape or is 1 x 1. It is done in int64_t if the inputs and the
// output are all integers or booleans, and otherwise in double, to the same bits on every device. The output must
// be of a kind (boolean < integer < real < complex) that holds the result. An integer divided by 0 gives 0.
KRY_API kry_status kry_scalar_copy(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_neg(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_conj(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_abs(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_real_part(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_sqrt(kry_context ctx, kry_scalar a, kry_scalar out); // of a real number
KRY_API kry_status kry_scalar_add(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_sub(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_mul(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_div(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_min(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out); // NaN if either is
KRY_API kry_status kry_scalar_max(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);

// Tests and logic give booleans. Any value but zero is true. Complex numbers have no order.
KRY_API kry_status kry_scalar_less(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_less_equal(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_equal(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_is_finite(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_and(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_or(kry_context ctx, kry_scalar a, kry_scalar b, kry_scalar out);
KRY_API kry_status kry_scalar_not(kry_context ctx, kry_scalar a, kry_scalar out);
// out = condition ? a : b
KRY_API kry_status kry_scalar_select(kry_context ctx, kry_scalar condition, kry_scalar a, kry_scalar b, kry_scalar out);

// Over all entries, into a 1 x 1 scalar: whether any is true, and how many are, as a KRY_INT.
KRY_API kry_status kry_scalar_any(kry_context ctx, kry_scalar a, kry_scalar out);
KRY_API kry_status kry_scalar_count(kry_context ctx, kry_scalar a, kry_scalar out);
// The greatest entry of one row that is not complex, or NaN if there is one; and the first column that has it. `index`
// is a KRY_INT, or kry_no_scalar().
KRY_API kry_status kry_scalar_greatest(kry_context ctx, kry_scalar a, kry_scalar out, kry_scalar index);
// Sets out(rows[c], c) = a[c] in each column c, for two rows of which `rows` is KRY_INT. A row that `out` lacks is
// skipped.
KRY_API kry_status kry_scalar_put(kry_context ctx, kry_scalar a, kry_scalar rows, kry_scalar out);

#ifdef __cplusplus
}
#endif
