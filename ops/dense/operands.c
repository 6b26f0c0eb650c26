#include "ops/dense/operands.h"

void call_matrices(Call *call, int count, const Matrix *matrices) {
  for (int k = 0; k < count; k++) {
    const Argument *added = call_scalar(call, matrices[k].name, matrices[k].scalar, matrices[k].mode);
    for (const Argument *other = call->arguments; added && other < added; other++)
      if (other->view.buffer == added->view.buffer && ((other->mode | added->mode) & KRY_WRITE))
        call_refuse(call, "%s and %s must be different objects", call->names[other - call->arguments],
                    matrices[k].name);
  }
}

void call_like_matrices(Call *call, int count, const Matrix *matrices) {
  call_matrices(call, count, matrices);
  for (int k = 1; k < count && call->status == KRY_OK; k++)
    if (call->arguments[k].type != call->arguments->type)
      call_refuse(call, "%s and %s must have the same floating type", matrices->name, matrices[k].name);
  if (call->status == KRY_OK && !is_floating(call->arguments->type))
    call_refuse(call, "%s must have a floating type", matrices->name);
}

void call_check_shapes(Call *call, Shapes shapes) {
  if (call->status != KRY_OK || !shapes.fit) return;
  Block blocks[MAX_OPERANDS];
  for (int k = 0; k < call->count; k++) {
    blocks[k] = (Block){.rows = argument_rows(&call->arguments[k]), .columns = argument_columns(&call->arguments[k])};
    if (blocks[k].rows < 0 || blocks[k].columns < 0) return;
  }
  if (!shapes.fit(blocks)) call_refuse(call, "%s", shapes.words);
}

kry_status submit_on_matrices(kry_context ctx, const Operation *operation, int count, const Matrix *matrices,
                              Shapes shapes) {
  Call call;
  call_begin(&call, ctx, operation);
  call_like_matrices(&call, count, matrices);
  call_check_shapes(&call, shapes);
  return call_submit(&call);
}
