// A view is a block of a buffer, whose bounds are constants or are read from integer scalars when it is used.
#pragma once

#include "runtime/data/buffer.h"

typedef enum { FIRST_ROW, ROWS, FIRST_COLUMN, COLUMNS, BOUNDS } Bound;

// Only scalars are cut by rows: for other buffers those two bounds are 0 and mean all rows.
typedef struct {
  Buffer *buffer;
  Buffer *shape;            // a label that gives a vector another layout, of its first rows; or NULL
  Buffer *given_by[BOUNDS]; // NULL where the constant holds
  int32_t constant[BOUNDS];
} View;

View view_whole(Buffer *buffer);
static inline kry_layout view_layout(const View *view) {
  return (view->shape ? view->shape : view->buffer)->layout;
}

bool view_is_whole(const View *view);
bool view_is_fixed(const View *view);
bool view_equal(const View *a, const View *b);
// Whether two views might share some entries without being the same.
bool views_may_overlap(const View *a, const View *b);

// A view that is kept counts as a user of its buffers.
void view_use(const View *view);
void view_unuse(const View *view);
