// Moving entries by index: between layouts, to and from ghosts, and in assembly. All of it can be recorded.
//
// The calls are collective, unless all their layouts are private. Indices are copied, and a negative one is ignored.
// Entries that meet in one row do so in the order of the ranks that listed them, and then of their lists. A rank lists
// fewer than 2^31.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_scatter_s *kry_scatter;
typedef struct kry_coo_s *kry_coo;

typedef enum { KRY_INSERT = 0, KRY_ADD = 1 } kry_insert_mode;
typedef enum { KRY_FORWARD = 0, KRY_REVERSE = 1 } kry_direction;

// Entry k goes from row from_rows[k] of one layout to row to_rows[k] of the other. The rows are global, and any rank's;
// those of a private layout are the listing rank's own. NULL stands for this rank's rows, in order: so a gather has no
// `to_rows`.
KRY_API kry_status kry_scatter_create(kry_context ctx, kry_layout from, kry_layout to, int64_t count,
                                      const int64_t *from_rows, const int64_t *to_rows, kry_scatter *scatter);
KRY_API void kry_scatter_destroy(kry_scatter scatter);
// Moves entries of x into y, in every column; in reverse x has the `to` layout. Other rows of y stay. Of several
// entries inserted into one row the last stays. x may be y.
KRY_API kry_status kry_scatter_apply(kry_context ctx, kry_scatter scatter, kry_direction direction,
                                     kry_insert_mode mode, kry_vec x, kry_vec y);

// A layout equal to `owned`, whose vectors also have room for copies of the global rows `ghosts`. Its local-to-global
// map is this rank's rows, then those. Operations leave the ghosts alone, so overwriting such a vector does not
// clear the mark of a failure: call kry_vec_discard first.
KRY_API kry_status kry_layout_create_ghosted(kry_context ctx, kry_layout owned, int64_t count, const int64_t *ghosts,
                                             kry_layout *layout);
// Forward, from the owners' rows into the ghosts. In reverse, from the ghosts into the owners' rows.
KRY_API kry_status kry_vec_update_ghosts(kry_context ctx, kry_direction direction, kry_insert_mode mode, kry_vec v);

enum {
  KRY_INDEX_LOCAL = 1,  // through the layout's local-to-global map
  KRY_INDEX_BLOCKS = 2, // each index names a block of rows, and has that many values
};

// The rows of an assembly, which may repeat and be other ranks'.
KRY_API kry_status kry_coo_create(kry_context ctx, kry_layout layout, int64_t count, const int64_t *rows,
                                  unsigned flags, kry_coo *coo);
KRY_API void kry_coo_destroy(kry_coo coo);
// The layout of a vector of values: this rank has one for each row that it listed. Borrowed from `coo`.
KRY_API kry_layout kry_coo_layout(kry_coo coo);
// Adds the values to their rows of v. KRY_INSERT first sets all of v to zero.
KRY_API kry_status kry_vec_assemble(kry_context ctx, kry_coo coo, kry_insert_mode mode, kry_vec values, kry_vec v);
// The same from an array of v's type, column after column, which is copied. Not in a recording.
KRY_API kry_status kry_vec_assemble_array(kry_context ctx, kry_coo coo, kry_insert_mode mode, kry_memory memory,
                                          const void *values, kry_vec v);

#ifdef __cplusplus
}
#endif
