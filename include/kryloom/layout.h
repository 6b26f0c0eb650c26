// Layouts: each rank owns one block of rows, in rank order. A block may be empty, and has under 2^31 - 2^22 rows.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Collective. Divides the rows evenly, or as -kry_balance has found best.
KRY_API kry_status kry_layout_create(kry_context ctx, int64_t rows, kry_layout *layout);
// Collective. Each rank names its own number of rows.
KRY_API kry_status kry_layout_create_local(kry_context ctx, int64_t local_rows, kry_layout *layout);
// Collective. Rank r owns the rows from ranges[r] up to ranges[r + 1]. All give the same list, which starts at 0.
KRY_API kry_status kry_layout_create_ranges(kry_context ctx, const int64_t *ranges, kry_layout *layout);
// Collective. The same for whole blocks.
KRY_API kry_status kry_layout_create_blocked(kry_context ctx, int64_t rows, int64_t block_size, kry_layout *layout);
// Rows of this rank's alone. Calls on its vectors are not collective, and any context can make them.
KRY_API kry_status kry_layout_create_private(kry_context ctx, int64_t rows, kry_layout *layout);
KRY_API void kry_layout_destroy(kry_layout layout);

KRY_API int kry_layout_ranks(kry_layout layout); // 1 for a private one
KRY_API int64_t kry_layout_rows(kry_layout layout);
KRY_API int64_t kry_layout_local_rows(kry_layout layout);
KRY_API int64_t kry_layout_first_row(kry_layout layout);
// One entry for each of the layout's ranks, then the total. Borrowed from the layout.
KRY_API const int64_t *kry_layout_ranges(kry_layout layout);
// -1 if there is no such row.
KRY_API int kry_layout_owner(kry_layout layout, int64_t row);

// The two setters are not collective, and must not run while another thread uses the layout.
// At first 1. It must divide every rank's rows.
KRY_API kry_status kry_layout_set_block_size(kry_layout layout, int64_t block_size);
KRY_API int64_t kry_layout_block_size(kry_layout layout);
// Local row k stands for global_rows[k], which may be any rank's. At first the local rows are this rank's own.
KRY_API kry_status kry_layout_set_local_to_global(kry_layout layout, int64_t count, const int64_t *global_rows);
// A negative row gives -1. The two arrays may be the same.
KRY_API kry_status kry_layout_local_to_global(kry_layout layout, int64_t count, const int64_t *local_rows,
                                              int64_t *global_rows);

// Whether vectors of the two can meet in one operation.
KRY_API bool kry_layout_equal(kry_layout a, kry_layout b);

#ifdef __cplusplus
}
#endif
