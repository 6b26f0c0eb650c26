#include "ops/solver/workspace.h"

static void destroy(WorkObject *object) {
  kry_vec_destroy(object->vector);
  kry_scalar_destroy(object->scalar);
  *object = (WorkObject){0};
}

void workspace_begin(Workspace *work, kry_context ctx) {
  work->ctx = ctx;
  work->taken = 0;
}

void workspace_end(Workspace *work) {
  while (work->view_count > 0) destroy(&work->views[--work->view_count]);
  for (int unused = work->taken; unused < work->held; unused++) destroy(&work->kept[unused]);
  work->held = work->taken;
}

void workspace_clear(Workspace *work) {
  work->taken = 0;
  workspace_end(work);
}

static WorkObject *next(const Workspace *work, WorkObject *list, int *count) {
  if (*count < MAX_WORK_OBJECTS) return &list[(*count)++];
  kry_context_refuse(work->ctx,
                     kry_error(KRY_ERR_UNSUPPORTED, "a method needs more than %d work objects", MAX_WORK_OBJECTS));
  return NULL;
}

static WorkObject take(Workspace *work, kry_layout layout, kry_type type, int64_t rows, int64_t columns) {
  WorkObject *object = next(work, work->kept, &work->taken);
  if (!object) return (WorkObject){0};
  bool is_alike = layout ? kry_layout_equal(kry_vec_layout(object->vector), layout) : rows > 0 && object->rows == rows;
  if (is_alike && object->type == type && object->columns == columns) return *object;
  destroy(object);
  kry_status status = layout ? kry_vec_create(work->ctx, layout, type, columns, &object->vector)
                             : kry_scalar_create_dense(work->ctx, type, rows, columns, &object->scalar);
  if (status == KRY_OK) *object = (WorkObject){object->vector, object->scalar, type, rows, columns};
  return *object;
}

kry_vec work_vector(Workspace *work, kry_layout layout, kry_type type, int64_t columns) {
  return take(work, layout, type, 0, columns).vector;
}

kry_scalar work_dense(Workspace *work, kry_type type, int64_t rows, int64_t columns) {
  return take(work, NULL, type, rows, columns).scalar;
}

kry_vec work_columns(Workspace *work, kry_vec v, kry_scalar first, kry_scalar count) {
  WorkObject *view = next(work, work->views, &work->view_count);
  if (!view) return NULL;
  kry_vec_columns_view(work->ctx, v, first, count, &view->vector);
  return view->vector;
}

kry_scalar work_block(Workspace *work, kry_scalar s, kry_scalar first_row, kry_scalar rows, kry_scalar first_column,
                      kry_scalar columns) {
  WorkObject *view = next(work, work->views, &work->view_count);
  if (!view) return (kry_scalar){0};
  kry_scalar_block_view(work->ctx, s, first_row, rows, first_column, columns, &view->scalar);
  return view->scalar;
}
