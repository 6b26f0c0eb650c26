// Assembly by coordinates: a route from a vector of values into the rows that were listed.
#include <stdlib.h>

#include "ops/scatter/route.h"

struct kry_coo_s {
  Route route;
};

static const char call_name[] = "kry_coo_create";

kry_status kry_coo_create(kry_context ctx, kry_layout layout, int64_t count, const int64_t *rows, unsigned flags,
                          kry_coo *coo) {
  KRY_TRY(begin_on(ctx, call_name, layout));
  kry_coo made = calloc(1, sizeof *made);
  int64_t *expanded = NULL;
  kry_layout of_values = NULL;
  const Comm *comm = comm_for(ctx, layout);
  kry_status status = !coo ? missing(call_name, "coo") : made ? KRY_OK : out_of_memory();
  if (status == KRY_OK) status = check_layout(ctx, call_name, "layout", layout);
  if (status == KRY_OK) status = expand_indices(call_name, "rows", layout, flags, &count, rows, &expanded);
  status = comm_agree(comm, status);
  if (status == KRY_OK) status = layout_line_up(comm, count, NULL, &of_values);
  if (status == KRY_OK && made)
    status = route_create(ctx, call_name, count, (Side){"the values", of_values}, (Side){"rows", layout, expanded},
                          &made->route);
  kry_layout_destroy(of_values);
  free(expanded);
  if (status == KRY_OK && coo)
    *coo = made;
  else
    kry_coo_destroy(made);
  return kry_context_refuse(ctx, status);
}

void kry_coo_destroy(kry_coo coo) {
  if (coo) route_free(&coo->route);
  free(coo);
}

kry_layout kry_coo_layout(kry_coo coo) {
  return coo ? coo->route.from : NULL;
}

kry_status kry_vec_assemble(kry_context ctx, kry_coo coo, kry_insert_mode mode, kry_vec values, kry_vec v) {
  if (!coo) return kry_context_refuse(ctx, missing(__func__, "coo"));
  Call call;
  call_begin(&call, ctx, &assembling.exchange);
  route_check(&call, &coo->route, mode, "values", values, "v", v);
  if (call.status == KRY_OK) call_check_apart(&call, "values", &values->view, "v", &v->view);
  if (call.status != KRY_OK) return call_submit(&call);
  if (mode == KRY_INSERT) KRY_TRY(kry_vec_set(ctx, kry_real(0), v));
  return route_follow(ctx, &assembling, &coo->route, KRY_ADD, values->view, v->view);
}

kry_status kry_vec_assemble_array(kry_context ctx, kry_coo coo, kry_insert_mode mode, kry_memory memory,
                                  const void *values, kry_vec v) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  if (!coo || !v) return missing(__func__, coo ? "v" : "coo");
  bool has_values = kry_layout_local_rows(coo->route.from) > 0;
  KRY_TRY(has_values ? check_array(__func__, "values", memory, values, kry_vec_type(v))
                     : check_memory(__func__, memory));
  kry_vec listed = NULL;
  KRY_TRY(
      vector_create(ctx, __func__, coo->route.from, kry_vec_type(v), kry_vec_column_count(v), WITHOUT_MEMORY, &listed));
  kry_status status = view_set_values(ctx, __func__, has_values ? memory : KRY_MEMORY_HOST, values, 0, &listed->view);
  if (status == KRY_OK) status = kry_vec_assemble(ctx, coo, mode, listed, v);
  kry_vec_destroy(listed);
  return status;
}
