// Products with the columns of a tall vector.
#include <kryloom/dense.h>

#include "ops/call/call.h"
#include "ops/dense/kernels.h"
#include "ops/dense/update.h"
#include "ops/dense/update_rows.h"

// After the vectors: the scalar must have a column for each of Y's, and a row for each of a panel's.
static void check_entries(Call *call, int position, int panel, bool is_interleaved) {
  if (call->status != KRY_OK) return;
  const Argument *entries = &call->arguments[position];
  int columns = argument_columns(&call->arguments[panel + 1]), panels = is_interleaved ? columns : 1;
  int depth = argument_columns(&call->arguments[panel]);
  if (columns == 0) {
    call_refuse(call, "Y has no columns");
    return;
  }
  if (depth > 0 && depth % panels != 0)
    call_refuse(call, "V has %d columns, which is no multiple of Y's %d", depth, columns);
  if (argument_columns(entries) != columns || (argument_rows(entries) >= 0 && argument_rows(entries) < depth / panels))
    call_refuse(call, "%s must have %d column%s, with an entry for each column of V", call->names[position], columns,
                columns == 1 ? "" : "s");
}

[[nodiscard]] static kry_status reduce(kry_context ctx, const Operation *operation, kry_vec V, kry_vec Y,
                                       kry_scalar G) {
  Call call;
  call_begin(&call, ctx, operation);
  call_vector(&call, "V", V, KRY_READ, ROLE_PANEL);
  call_vector(&call, "Y", Y, KRY_READ, ROLE_ROW);
  if (operation->reduction == REDUCE_PANEL_TDOT && kry_vec_column_count(Y) != 1)
    call_refuse(&call, "y must have one column");
  Argument *result = call_result(&call, "G", G, call.domain);
  bool is_interleaved = operation->reduction != REDUCE_GRAM;
  check_entries(&call, 2, 0, is_interleaved);
  // Room is set aside for the most columns that V can have.
  if (result && !is_interleaved && kry_vec_column_count(V) < 0 &&
      V->view.buffer->columns * kry_vec_column_count(Y) > MAX_SCALAR_ENTRIES)
    call_refuse(&call, "V may have %lld columns, and G would then have more than %d entries",
                (long long)V->view.buffer->columns, MAX_SCALAR_ENTRIES);
  if (result)
    result->partial = kry_vec_column_count(V) < 0 ||
                      kry_vec_column_count(V) != argument_rows(result) * (is_interleaved ? kry_vec_column_count(Y) : 1);
  return call_submit(&call);
}

kry_status kry_vec_mdot(kry_context ctx, kry_vec V, kry_vec Y, kry_scalar G) {
  static const Operation of_one = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_PANEL_DOT};
  static const Operation of_several = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_GRAM};
  return reduce(ctx, kry_vec_column_count(Y) == 1 ? &of_one : &of_several, V, Y, G);
}

kry_status kry_vec_mdot_each(kry_context ctx, kry_vec V, kry_vec Y, kry_scalar G) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_PANEL_DOT};
  return reduce(ctx, &op, V, Y, G);
}

kry_status kry_vec_mtdot(kry_context ctx, kry_vec V, kry_vec y, kry_scalar g) {
  static const Operation op = {.name = __func__, .kind = NODE_REDUCTION, .reduction = REDUCE_PANEL_TDOT};
  return reduce(ctx, &op, V, y, g);
}

typedef struct {
  kry_scalar a, H;
  kry_vec V, Y;
} Factors;

static void list_update(Call *call, kry_context ctx, const Operation *operation, Factors factors) {
  bool is_opaque = operation->kind == NODE_OPAQUE, solves = is_opaque && operation->variant == UPDATE_SOLVE;
  const char *name = solves ? "R" : "H";
  call_begin(call, ctx, operation);
  call_scalar(call, "a", factors.a, KRY_READ);
  const Argument *weights = call_scalar(call, name, factors.H, KRY_READ);
  call_vector(call, solves ? "Y" : "V", factors.V, KRY_READ, ROLE_PANEL);
  bool overwrites = is_opaque && operation->variant == UPDATE_SET;
  Argument *result = call_vector(call, "Y", factors.Y, overwrites ? KRY_WRITE : KRY_READ_WRITE, ROLE_ROW);
  if (!weights || !result) return;
  if (solves &&
      (argument_rows(weights) != argument_columns(result) || argument_rows(weights) != argument_columns(weights)))
    call_refuse(call, "R must be %d x %d", argument_columns(result), argument_columns(result));
  check_entries(call, UPDATE_WEIGHTS, UPDATE_PANEL, !is_opaque);
  call_check_coefficient(call, UPDATE_FACTOR);
  if (weights->type != result->type)
    call_refuse(call, "%s is %s, but Y is %s", name, kry_type_name(weights->type), kry_type_name(result->type));
  if (is_opaque) result->role = ROLE_ANY_ROW;
}

// Whether some columns of Y may be written before all that need them of V have been read.
static bool spoils_its_panel(const Call *call) {
  if (call->status != KRY_OK) return false;
  const Argument *panel = &call->arguments[UPDATE_PANEL], *result = &call->arguments[UPDATE_RESULT];
  if (call->operation->kind != NODE_OPAQUE)
    return argument_columns(result) > 1 && views_may_overlap(&panel->view, &result->view);
  return argument_columns(result) > UPDATE_TILE &&
         (view_equal(&panel->view, &result->view) || views_may_overlap(&panel->view, &result->view));
}

[[nodiscard]] static kry_status update(kry_context ctx, const Operation *operation, Factors factors) {
  Call call;
  list_update(&call, ctx, operation, factors);
  if (!spoils_its_panel(&call)) return call_submit(&call);
  kry_vec Y = factors.Y;
  factors.Y = NULL;
  kry_status status = temporary_like(ctx, Y, &factors.Y);
  if (status == KRY_OK && (call.arguments[UPDATE_RESULT].mode & KRY_READ)) status = kry_vec_copy(ctx, Y, factors.Y);
  if (status == KRY_OK) status = update(ctx, operation, factors);
  if (status == KRY_OK) status = kry_vec_copy(ctx, factors.Y, Y);
  kry_vec_destroy(factors.Y);
  return kry_context_refuse(ctx, status);
}

kry_status kry_vec_maxpy(kry_context ctx, kry_scalar a, kry_vec V, kry_scalar H, kry_vec Y) {
  static const Operation of_one = {.name = __func__,
                                   .kind = NODE_POINTWISE,
                                   .formula = {2, {{TERM_COMBINE, 1, 2}, {TERM_ADD_SCALED, 0, FIRST_TERM, 3}}}};
  static const Operation of_several = {.name = __func__,
                                       .kind = NODE_OPAQUE,
                                       .variant = UPDATE_ADD,
                                       .on_cpu = add_on_cpu,
                                       .library = IF_CUDA(launch_update)};
  return update(ctx, kry_vec_column_count(Y) == 1 ? &of_one : &of_several, (Factors){a, H, V, Y});
}

kry_status kry_vec_maxpy_each(kry_context ctx, kry_scalar a, kry_vec V, kry_scalar H, kry_vec Y) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_POINTWISE,
                               .formula = {2, {{TERM_COMBINE, 1, 2}, {TERM_ADD_SCALED, 0, FIRST_TERM, 3}}}};
  return update(ctx, &op, (Factors){a, H, V, Y});
}

kry_status kry_vec_multiply(kry_context ctx, kry_vec V, kry_scalar H, kry_vec Y) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_OPAQUE,
                               .variant = UPDATE_SET,
                               .on_cpu = set_on_cpu,
                               .library = IF_CUDA(launch_update)};
  return update(ctx, &op, (Factors){kry_real(1), H, V, Y});
}

kry_status kry_vec_solve_upper(kry_context ctx, kry_scalar R, kry_vec Y) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_OPAQUE,
                               .variant = UPDATE_SOLVE,
                               .on_cpu = solve_on_cpu,
                               .library = IF_CUDA(launch_update)};
  Call call;
  list_update(&call, ctx, &op, (Factors){kry_real(1), R, Y, Y});
  return call_submit(&call);
}
