// A solver's work objects. A solve asks for them in the same order each time and gets the same ones, so that its CUDA
// graph can be used again. After a failure these give NULL handles and the recording is spoiled, so nothing needs
// checking.
#pragma once

#include <kryloom.h>

enum { MAX_WORK_OBJECTS = 512 };

typedef struct {
  kry_vec vector;
  kry_scalar scalar;
  kry_type type;
  int64_t rows, columns; // no rows for a vector
} WorkObject;

typedef struct {
  kry_context ctx;
  WorkObject kept[MAX_WORK_OBJECTS], views[MAX_WORK_OBJECTS];
  int taken, held, view_count;
} Workspace;

// Around the recording of one solve.
void workspace_begin(Workspace *work, kry_context ctx);
void workspace_end(Workspace *work);
void workspace_clear(Workspace *work);

// Their entries are left from earlier solves.
kry_vec work_vector(Workspace *work, kry_layout layout, kry_type type, int64_t columns);
kry_scalar work_dense(Workspace *work, kry_type type, int64_t rows, int64_t columns);

kry_vec work_columns(Workspace *work, kry_vec v, kry_scalar first, kry_scalar count);
kry_scalar work_block(Workspace *work, kry_scalar s, kry_scalar first_row, kry_scalar rows, kry_scalar first_column,
                      kry_scalar columns);
