// Scatters between two layouts.
#include <stdlib.h>

#include "ops/scatter/route.h"

kry_status kry_scatter_create(kry_context ctx, kry_layout from, kry_layout to, int64_t count, const int64_t *from_rows,
                              const int64_t *to_rows, kry_scatter *scatter) {
  bool is_private = from && to && from->ranks == 1 && to->ranks == 1;
  KRY_TRY(is_private ? context_check(ctx, __func__) : begin_collective(ctx, __func__));
  kry_scatter made = calloc(1, sizeof *made);
  kry_status status = made ? KRY_OK : out_of_memory();
  if (!from || !to) status = missing(__func__, from ? "to" : "from");
  if (!scatter) status = missing(__func__, "scatter");
  if (!is_private) status = kry_context_agree(ctx, status);

  const Side sides[] = {{"from_rows", from, from_rows}, {"to_rows", to, to_rows}};
  for (int way = KRY_FORWARD; way <= KRY_REVERSE && status == KRY_OK && made; way++)
    status = route_create(ctx, __func__, count, sides[way], sides[!way], &made->routes[way]);
  if (status == KRY_OK && scatter)
    *scatter = made;
  else
    kry_scatter_destroy(made);
  return kry_context_refuse(ctx, status);
}

void kry_scatter_destroy(kry_scatter scatter) {
  if (!scatter) return;
  route_free(&scatter->routes[KRY_FORWARD]);
  route_free(&scatter->routes[KRY_REVERSE]);
  free(scatter);
}

kry_status kry_scatter_apply(kry_context ctx, kry_scatter scatter, kry_direction direction, kry_insert_mode mode,
                             kry_vec x, kry_vec y) {
  Call call;
  call_begin(&call, ctx, &scattering.exchange);
  if (!scatter || (unsigned)direction > KRY_REVERSE) {
    call_refuse(&call, scatter ? "unknown direction" : "scatter is NULL");
    return call_submit(&call);
  }
  const Route *route = &scatter->routes[direction];
  route_check(&call, route, mode, "x", x, "y", y);
  if (call.status != KRY_OK) return call_submit(&call);

  Buffer *copy = NULL;
  bool may_overlap = view_equal(&x->view, &y->view) || views_may_overlap(&x->view, &y->view);
  kry_status status = may_overlap ? copy_to_temporary(ctx, x->view, &copy) : KRY_OK;
  if (status == KRY_OK)
    status = route_follow(ctx, &scattering, route, mode, copy ? view_whole(copy) : x->view, y->view);
  buffer_unuse(copy);
  return kry_context_refuse(ctx, status);
}
