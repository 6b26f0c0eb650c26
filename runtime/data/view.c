#include "runtime/data/view.h"

View view_whole(Buffer *buffer) {
  View view = {.buffer = buffer};
  view.constant[ROWS] = buffer->kind == BUFFER_SCALAR ? (int32_t)buffer->rows : 0;
  view.constant[COLUMNS] = (int32_t)buffer->columns;
  return view;
}

bool view_equal(const View *a, const View *b) {
  for (int bound = 0; bound < BOUNDS; bound++)
    if (a->given_by[bound] != b->given_by[bound] || a->constant[bound] != b->constant[bound]) return false;
  return a->buffer == b->buffer;
}

bool view_is_whole(const View *view) {
  const Buffer *buffer = view->buffer;
  return view_is_fixed(view) && view->constant[COLUMNS] == buffer->columns &&
         (buffer->kind != BUFFER_SCALAR || view->constant[ROWS] == buffer->rows) &&
         (!view->shape || view->shape->spans_its_buffer);
}

bool view_is_fixed(const View *view) {
  for (int bound = 0; bound < BOUNDS; bound++)
    if (view->given_by[bound]) return false;
  return true;
}

static bool are_apart(const View *a, const View *b, Bound first, Bound count) {
  return a->constant[first] + a->constant[count] <= b->constant[first] ||
         b->constant[first] + b->constant[count] <= a->constant[first];
}

bool views_may_overlap(const View *a, const View *b) {
  if (a->buffer != b->buffer || view_equal(a, b)) return false;
  if (!view_is_fixed(a) || !view_is_fixed(b)) return true;
  if (a->buffer->kind == BUFFER_SCALAR && are_apart(a, b, FIRST_ROW, ROWS)) return false;
  return !are_apart(a, b, FIRST_COLUMN, COLUMNS);
}

void view_use(const View *view) {
  buffer_use(view->buffer);
  buffer_use(view->shape);
  for (int bound = 0; bound < BOUNDS; bound++) buffer_use(view->given_by[bound]);
}

void view_unuse(const View *view) {
  buffer_unuse(view->buffer);
  buffer_unuse(view->shape);
  for (int bound = 0; bound < BOUNDS; bound++) buffer_unuse(view->given_by[bound]);
}
