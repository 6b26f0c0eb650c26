// What is behind a matrix's handle, and what its operations share.
#pragma once

#include <pthread.h>

#include <kryloom/assembly.h>
#include <kryloom/matrix.h>

#include "ops/sparse/gather.h"

struct kry_mat_s {
  atomic_int references;
  kry_layout rows, columns;
  kry_layout row_numbering, column_numbering; // the caller's, with their ghosts and local-to-global maps
  kry_type type;
  Structure *structure; // this and the values are NULL for a shell
  kry_vec values;
  Buffer *partial_sums; // if the structure has pieces: new GPU memory for each product would cost as much as it does
  pthread_t maker;      // no other thread uses those, since its calls could come between the two of a product
  kry_mat_shell shell;
  kry_keeper keeper;                     // in place of shell.destroy, if that is the user's
  uint64_t (*shell_version)(void *data); // these three may be NULL
  kry_status (*shell_refresh)(kry_context ctx, const char *call, void *data);
  const char *(*shell_field)(void *data, kry_vec v);
  uint64_t assembled_from; // an element matrix's serial, or 0
  kry_vec modes;           // its near-null space, which nothing writes; or NULL

  unsigned flags;
  Extra stash; // for kry_mat_set_values
  bool is_unassembled;

  // The ways into its values: from coordinates, from the last matrix of another structure that was added to it, and
  // from what its recipe computes.
  kry_layout coo_layout;
  Gather from_coo, from_addend, from_recipe;
  uint64_t addend_id;
  Extra recipe;
  kry_mat next_unwanted; // see matrix_release_source
};

// Checks the context, and that the matrix can be used. The second also refuses a shell.
[[nodiscard]] kry_status check_operator(kry_context ctx, const char *call, const char *name, kry_mat A);
[[nodiscard]] kry_status check_matrix(kry_context ctx, const char *call, const char *name, kry_mat A);
// The same for what a matrix B was derived from, when that had this structure.
[[nodiscard]] kry_status check_source(kry_context ctx, const char *call, kry_mat source, uint64_t structure_id);
// The same for an A that will be changed.
[[nodiscard]] kry_status check_editable(kry_context ctx, const char *call, kry_mat A);
// Only that it is neither NULL nor a shell.
[[nodiscard]] kry_status check_has_entries(const char *call, const char *name, kry_mat A);
// check_matrix for a call that communicates at once: all ranks get the same answer.
[[nodiscard]] kry_status begin_with(kry_context ctx, const char *call, const char *name, kry_mat A);
[[nodiscard]] kry_status check_equal_layouts(const char *call, kry_mat A);
[[nodiscard]] kry_status check_matrix_type(const char *call, kry_type type);

typedef enum { ALONG_ROWS, ALONG_COLUMNS } Axis;
// Adds a vector that must have A's type, and one of its layouts.
void call_vector_along(Call *call, kry_mat A, Axis axis, const char *name, kry_vec v, kry_access_mode mode);
// The same check alone, for a vector of one column that is not A's values.
[[nodiscard]] kry_status check_column(kry_context ctx, const char *call, kry_mat A, Axis axis, const char *name,
                                      kry_vec v, kry_access_mode mode);
// A 1 x 1 scalar that multiplies A's values, or with KRY_WRITE takes a norm.
[[nodiscard]] kry_status check_number(kry_context ctx, const char *call, kry_mat A, const char *name, kry_scalar s,
                                      kry_access_mode mode);

// Checks a new matrix's layouts and type, and reads its storage from the options.
[[nodiscard]] kry_status shape_from_options(kry_context ctx, const char *call, kry_layout rows, kry_layout columns,
                                            kry_type type, Shape *shape);
// For a matrix that is derived from A.
Shape shape_like(kry_context ctx, kry_mat A, kry_layout rows, kry_layout columns);

// The caller destroys what these make, also after a failure.
//
// A matrix with nothing in it yet. NULL if memory ran out.
kry_mat matrix_new(kry_layout rows, kry_layout columns, kry_type type);
// With values of zero. It takes a reference to the structure.
[[nodiscard]] kry_status matrix_on(kry_context ctx, Structure *structure, kry_type type, kry_mat *A);
// Collective. The same, with a new structure.
[[nodiscard]] kry_status matrix_create(kry_context ctx, Shape shape, kry_type type, const Rows *rows, kry_mat *A);
// Gives the caller a matrix that has been made, or destroys it after a failure.
[[nodiscard]] kry_status matrix_hand_over(kry_context ctx, kry_status status, kry_mat made, kry_mat *A);
// kry_mat_destroy for what another matrix was derived from. A long chain of those takes no stack.
void matrix_release_source(kry_mat source);
void matrix_set_numbering(kry_layout rows, kry_layout columns, kry_mat A);
// A vector that is part of a matrix, or passes between two.
[[nodiscard]] kry_status values_create(kry_context ctx, kry_layout layout, kry_type type, NewEntries entries,
                                       kry_vec *values);

[[nodiscard]] kry_status partial_sums_create(int piece_count, kry_type type, int64_t columns, Buffer **partial_sums);

// Collective. Enlarges the pattern if it lacks entries of a tidy listing.
[[nodiscard]] kry_status matrix_cover(kry_context ctx, const char *call, const Listing *listing, kry_mat A);

// Collective. From rows whose columns are in any order, with a value for each entry.
[[nodiscard]] kry_status matrix_from_rows(kry_context ctx, const char *call, Shape shape, kry_type type, Rows rows,
                                          const void *values, kry_mat *A);
// Refuses a rank's share of a matrix that is past the limits, or this machine's memory.
[[nodiscard]] kry_status check_matrix_size(int64_t rows, int64_t entries, kry_type type);

// Of a buffer that is watched.
uint64_t version_of(Buffer *buffer);

// Follows each call of a shell's function, which returned `status`.
[[nodiscard]] kry_status shell_has_run(kry_context ctx, kry_mat A, kry_status status);
// Products by a shell's functions.
[[nodiscard]] kry_status shell_multiply(kry_context ctx, const char *call, kry_mat_shell_product product, kry_mat A,
                                        kry_vec x, kry_vec y);
