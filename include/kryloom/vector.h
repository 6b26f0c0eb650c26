// Vectors: n x k blocks whose rows are divided over the ranks.
//
// The vectors of a call have one type, layout and number of columns; dense.h has calls that mix columns. They may be
// the same object, or overlap. A coefficient is 1 x 1, or 1 x k with one entry a column; a zero one overwrites, so
// 0 * NaN is 0. Reductions are collective, and give one entry a column.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// A new vector is zero, though -kry_check takes it as unwritten. It has 1 to 65536 columns.
KRY_API kry_status kry_vec_create(kry_context ctx, kry_layout layout, kry_type type, int64_t columns, kry_vec *v);
// A new vector of the same shape and type.
KRY_API kry_status kry_vec_duplicate(kry_context ctx, kry_vec like, kry_vec *v);
KRY_API void kry_vec_destroy(kry_vec v);

// A view of some columns, which shares their entries and is destroyed like any vector. Each bound is kry_int(n) or a
// 1 x 1 KRY_INT scalar, which is read whenever the view is used. If a scalar gives `count`, the view can only be the
// V of a call in dense.h. A view of a view needs literal bounds in both.
KRY_API kry_status kry_vec_columns_view(kry_context ctx, kry_vec v, kry_scalar first, kry_scalar count, kry_vec *view);

// Views with a private layout: of this rank's rows, and of those followed by the ghosts of a ghosted vector. With
// KRY_READ, calls that would write through the view are refused.
KRY_API kry_status kry_vec_local_view(kry_context ctx, kry_vec v, kry_access_mode mode, kry_vec *view);
KRY_API kry_status kry_vec_ghosted_view(kry_context ctx, kry_vec v, kry_access_mode mode, kry_vec *view);

KRY_API kry_layout kry_vec_layout(kry_vec v); // borrowed from the vector
KRY_API kry_type kry_vec_type(kry_vec v);
KRY_API int64_t kry_vec_column_count(kry_vec v); // -1 if a scalar gives it
// Whether the two are, or are views of, one vector.
KRY_API bool kry_vec_shares_entries(kry_vec a, kry_vec b);

// Host access to this rank's rows, column after column. Not in a recording. The read waits, for that vector alone.
KRY_API kry_status kry_vec_set_values(kry_context ctx, const void *values, kry_vec v);
KRY_API kry_status kry_vec_get_values(kry_context ctx, kry_vec v, void *values);
// Starts the calls that write it, and says whether they have ended. It moves nothing.
KRY_API kry_status kry_vec_poll(kry_context ctx, kry_vec v, bool *is_ready);

// Declares that the entries of `v`, not a view, will be written before they are read again. They need not be moved
// between devices, and an earlier failure no longer marks them.
KRY_API kry_status kry_vec_discard(kry_context ctx, kry_vec v);

// y = a
KRY_API kry_status kry_vec_set(kry_context ctx, kry_scalar a, kry_vec y);
// y = x
KRY_API kry_status kry_vec_copy(kry_context ctx, kry_vec x, kry_vec y);
// The same between any two types. A real y takes the real parts.
KRY_API kry_status kry_vec_convert(kry_context ctx, kry_vec x, kry_vec y);
// The two are the same columns, or share none.
KRY_API kry_status kry_vec_swap(kry_context ctx, kry_vec x, kry_vec y);
// Each part of each entry is uniform in [0, 1), and depends only on the KRY_INT seed, the global row and the column.
KRY_API kry_status kry_vec_random(kry_context ctx, kry_scalar seed, kry_vec y);
// y = y + a
KRY_API kry_status kry_vec_shift(kry_context ctx, kry_scalar a, kry_vec y);
// y = a y
KRY_API kry_status kry_vec_scale(kry_context ctx, kry_scalar a, kry_vec y);
// y = a x + y
KRY_API kry_status kry_vec_axpy(kry_context ctx, kry_scalar a, kry_vec x, kry_vec y);
// y = x + b y
KRY_API kry_status kry_vec_aypx(kry_context ctx, kry_scalar b, kry_vec x, kry_vec y);
// y = a x + b y
KRY_API kry_status kry_vec_axpby(kry_context ctx, kry_scalar a, kry_vec x, kry_scalar b, kry_vec y);
// w = a x + y
KRY_API kry_status kry_vec_waxpy(kry_context ctx, kry_scalar a, kry_vec x, kry_vec y, kry_vec w);
// z = a x + b y + c z
KRY_API kry_status kry_vec_axpbypcz(kry_context ctx, kry_scalar a, kry_vec x, kry_scalar b, kry_vec y, kry_scalar c,
                                    kry_vec z);
// Entry by entry. Division by 0 gives Inf or NaN. Min and max go by real parts, and give NaN if either is.
// x or y may have one column, which then stands for all.
KRY_API kry_status kry_vec_pointwise_multiply(kry_context ctx, kry_vec x, kry_vec y, kry_vec w);
KRY_API kry_status kry_vec_pointwise_divide(kry_context ctx, kry_vec x, kry_vec y, kry_vec w);
KRY_API kry_status kry_vec_pointwise_min(kry_context ctx, kry_vec x, kry_vec y, kry_vec w);
KRY_API kry_status kry_vec_pointwise_max(kry_context ctx, kry_vec x, kry_vec y, kry_vec w);
KRY_API kry_status kry_vec_reciprocal(kry_context ctx, kry_vec y); // 0 stays 0
KRY_API kry_status kry_vec_conjugate(kry_context ctx, kry_vec y);
KRY_API kry_status kry_vec_abs(kry_context ctx, kry_vec y);

// x^H y. PETSc's VecDot(x, y) is y^H x.
KRY_API kry_status kry_vec_dot(kry_context ctx, kry_vec x, kry_vec y, kry_scalar result);
// The same without conjugating.
KRY_API kry_status kry_vec_tdot(kry_context ctx, kry_vec x, kry_vec y, kry_scalar result);
// x^H y and y^H y, in one pass and one message.
KRY_API kry_status kry_vec_dotnorm2(kry_context ctx, kry_vec x, kry_vec y, kry_scalar dot, kry_scalar norm_squared);
KRY_API kry_status kry_vec_sum(kry_context ctx, kry_vec x, kry_scalar result);

// Norms, without early overflow or underflow. The first is the 2-norm; the others go by each entry's modulus.
KRY_API kry_status kry_vec_norm(kry_context ctx, kry_vec x, kry_scalar result);
KRY_API kry_status kry_vec_norm_1(kry_context ctx, kry_vec x, kry_scalar result);
KRY_API kry_status kry_vec_norm_1_and_2(kry_context ctx, kry_vec x, kry_scalar norm_1, kry_scalar norm_2);
KRY_API kry_status kry_vec_norm_infinity(kry_context ctx, kry_vec x, kry_scalar result);

// The least or greatest real part, or NaN if there is one, and the lowest global row that has it. `index` is KRY_INT,
// or kry_no_scalar(). Without rows they give +Inf or -Inf, and -1.
KRY_API kry_status kry_vec_min(kry_context ctx, kry_vec x, kry_scalar result, kry_scalar index);
KRY_API kry_status kry_vec_max(kry_context ctx, kry_vec x, kry_scalar result, kry_scalar index);

#ifdef __cplusplus
}
#endif
