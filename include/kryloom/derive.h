// Matrices that are made from others. The calls are collective. They find the pattern at once, on the host, and leave
// the values to the graph: one that is made in a recording is zero until that has run.
#pragma once

#include <kryloom/scatter.h>

#ifdef __cplusplus
extern "C" {
#endif

// Both share A's pattern, and its coordinates if it has them. A real B takes the real parts.
KRY_API kry_status kry_mat_duplicate(kry_context ctx, kry_mat A, kry_mat *B);
KRY_API kry_status kry_mat_convert(kry_context ctx, kry_mat A, kry_type type, kry_mat *B);

// Each matrix below keeps its sources, and the way from their values to its own. This follows that way again, and can
// be recorded. It is refused once a source has got a new pattern or storage.
KRY_API kry_status kry_mat_refresh(kry_context ctx, kry_mat B);
// Not collective. Frees the way, and lets go of the sources.
KRY_API void kry_mat_detach(kry_mat B);

// B = A^T, and B = A^H
KRY_API kry_status kry_mat_transpose(kry_context ctx, kry_mat A, kry_mat *B);
KRY_API kry_status kry_mat_adjoint(kry_context ctx, kry_mat A, kry_mat *B);

// B is a shell whose products equal A's bit for bit, for an A whose two layouts are equal. Where A is symmetric and is
// stored by diagonals, a product with one column reads each pair of values once. B has no values of its own, so after
// A's have changed it is wrong until it is refreshed. It keeps A until it is destroyed.
KRY_API kry_status kry_mat_fold(kry_context ctx, kry_mat A, kry_mat *B);

// C = A B, C = A^T B, C = P^T A P and C = P^H A P. Entries that cancel stay in the pattern.
KRY_API kry_status kry_mat_multiply(kry_context ctx, kry_mat A, kry_mat B, kry_mat *C);
KRY_API kry_status kry_mat_transpose_multiply(kry_context ctx, kry_mat A, kry_mat B, kry_mat *C);
KRY_API kry_status kry_mat_ptap(kry_context ctx, kry_mat A, kry_mat P, kry_mat *C);
KRY_API kry_status kry_mat_galerkin(kry_context ctx, kry_mat A, kry_mat P, kry_mat *C);

// Each rank lists the rows and the columns of B that it will own, as any of A's. No column may be listed twice.
KRY_API kry_status kry_mat_submatrix(kry_context ctx, kry_mat A, int64_t row_count, const int64_t *rows,
                                     int64_t column_count, const int64_t *columns, kry_mat *B);
// The same, but each rank gets a private matrix of the rows and columns that it lists. Refreshing it is still
// collective over the ranks of A.
KRY_API kry_status kry_mat_private_submatrix(kry_context ctx, kry_mat A, int64_t row_count, const int64_t *rows,
                                             int64_t column_count, const int64_t *columns, kry_mat *B);

typedef enum {
  KRY_BLOCK_DIAGONAL = 0,     // the rank's own columns
  KRY_BLOCK_OFF_DIAGONAL = 1, // a column for each ghost
  KRY_BLOCK_MERGED = 2,       // its own columns, then the ghosts: the rows of a ghosted view
} kry_block;

// Not collective. This rank's rows, as a private matrix.
KRY_API kry_status kry_mat_local_block(kry_context ctx, kry_mat A, kry_block block, kry_mat *B);
// Not collective. The other ranks' columns that this one's rows use, ascending. Borrowed until the pattern changes.
KRY_API kry_status kry_mat_get_ghosts(kry_mat A, int64_t *count, const int64_t **columns);

// Orders for a matrix whose two layouts are equal, from the pattern of A + A^T. They keep the layout's blocks together.
enum {
  KRY_ORDER_RCM = 1,       // reverse Cuthill-McKee, within each rank
  KRY_ORDER_PARTITION = 2, // METIS first divides the rows over the ranks; rank 0 holds the whole pattern for that
};

typedef struct kry_ordering_s *kry_ordering;

// Collective also for a private matrix.
KRY_API kry_status kry_ordering_create(kry_context ctx, kry_mat A, unsigned order, kry_ordering *ordering);
KRY_API void kry_ordering_destroy(kry_ordering ordering);
// These three are borrowed from it: the new layout; the old number of each of this rank's rows there; and a scatter
// that takes vectors forward to the new numbering, and in reverse back.
KRY_API kry_layout kry_ordering_layout(kry_ordering ordering);
KRY_API const int64_t *kry_ordering_rows(kry_ordering ordering);
KRY_API kry_scatter kry_ordering_scatter(kry_ordering ordering);
// B is A, or any matrix with its layouts, with rows and columns renumbered alike.
KRY_API kry_status kry_mat_reorder(kry_context ctx, kry_ordering ordering, kry_mat A, kry_mat *B);
// Whether this build has METIS.
KRY_API bool kry_can_partition(void);

#ifdef __cplusplus
}
#endif
