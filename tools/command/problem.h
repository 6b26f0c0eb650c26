// The matrix and right-hand side that the command line names.
#pragma once

#include "tools/command/arguments.h"

typedef struct {
  const char *name; // the file or the gallery
  char gallery[32];
  int64_t side, rows;
  int64_t random_columns; // of b, or 0
  int dimension;          // of the coordinates, or 0
  kry_file_info file;
  kry_type type;
  kry_load_options for_matrix, for_rhs;
  kry_save_options for_output;
} Problem;

// Reads only headers, so that mistakes show at once, and before the library is started. One rank writes.
[[nodiscard]] kry_status problem_inspect(const Arguments *arguments, bool writes, Problem *problem);
bool has_entries(kry_mat A);
// Only for a solve does an element operator stay without entries.
[[nodiscard]] kry_status problem_load_matrix(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                             kry_mat *A);
[[nodiscard]] kry_status problem_load_rhs(kry_context ctx, const Arguments *arguments, const Problem *problem,
                                          kry_mat A, kry_vec *b);
