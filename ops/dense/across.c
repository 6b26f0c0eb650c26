// The calls that go across the entries of a scalar.
#include "ops/dense/entries.h"
#include "ops/dense/kernels.h"
#include "ops/dense/operands.h"

extern const char dense_entries_source[];

static void check_holds(Call *call, Domain domain) {
  kry_type type = call->arguments[call->count - 1].type;
  if (type_domain(type) < domain) call_refuse(call, "out is %s, and cannot hold the result", kry_type_name(type));
}

[[nodiscard]] static kry_status count_entries(kry_context ctx, const Operation *operation, Domain gives, kry_scalar a,
                                              kry_scalar out) {
  Call call;
  call_begin(&call, ctx, operation);
  call_scalar(&call, "a", a, KRY_READ);
  if (call_scalar(&call, "out", out, KRY_WRITE)) check_holds(&call, gives);
  call_check_shapes(&call, (Shapes){count_fits, "out must be 1 x 1"});
  return call_submit(&call);
}

kry_status kry_scalar_any(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_ANY,
                               .routine = entries_any,
                               .device = {"entries_any", dense_entries_source},
                               .library = IF_CUDA(launch_routine)};
  return count_entries(ctx, &op, DOMAIN_BOOL, a, out);
}

kry_status kry_scalar_count(kry_context ctx, kry_scalar a, kry_scalar out) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_COUNT,
                               .routine = entries_count,
                               .device = {"entries_count", dense_entries_source},
                               .library = IF_CUDA(launch_routine)};
  return count_entries(ctx, &op, DOMAIN_INT, a, out);
}

kry_status kry_scalar_greatest(kry_context ctx, kry_scalar a, kry_scalar out, kry_scalar index) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_GREATEST,
                               .routine = entries_greatest,
                               .device = {"entries_greatest", dense_entries_source},
                               .library = IF_CUDA(launch_routine)};
  Call call;
  call_begin(&call, ctx, &op);
  const Argument *row = call_scalar(&call, "a", a, KRY_READ);
  const Argument *place = call_scalar(&call, index.object ? "index" : "out", index.object ? index : out, KRY_WRITE);
  const Argument *result = call_scalar(&call, "out", out, KRY_WRITE);
  if (!row || !place || !result) return call_submit(&call);
  if (type_domain(row->type) == DOMAIN_COMPLEX) call_refuse(&call, "a is complex");
  if (index.object && place->type != KRY_INT) call_refuse(&call, "index must be a KRY_INT");
  if (index.object) call_check_apart(&call, "index", &place->view, "out", &result->view);
  check_holds(&call, type_domain(row->type));
  call_check_shapes(&call, (Shapes){greatest_fits, "a must be one row with some entries, and the results 1 x 1"});
  return call_submit(&call);
}

kry_status kry_scalar_put(kry_context ctx, kry_scalar a, kry_scalar rows, kry_scalar out) {
  static const Operation op = {.name = __func__,
                               .kind = NODE_SCALAR,
                               .variant = ROUTINE_PUT,
                               .routine = entries_put,
                               .device = {"entries_put", dense_entries_source},
                               .library = IF_CUDA(launch_routine)};
  Call call;
  call_begin(&call, ctx, &op);
  call_matrices(&call, 3, (Matrix[]){{"a", a, KRY_READ}, {"rows", rows, KRY_READ}, {"out", out, KRY_READ_WRITE}});
  if (call.status != KRY_OK) return call_submit(&call);
  if (call.arguments[1].type != KRY_INT) call_refuse(&call, "rows must be KRY_INT");
  check_holds(&call, type_domain(call.arguments->type));
  call_check_shapes(&call, (Shapes){put_fits, "a and rows must be one row, with an entry for each column of out"});
  return call_submit(&call);
}
