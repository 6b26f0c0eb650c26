// Ghosted layouts: a scatter from the owners' rows into the rows that follow a rank's own.
#include <stdlib.h>

#include "ops/scatter/route.h"

static const char call_name[] = "kry_layout_create_ghosted";

static void free_ghost_update(void *scatter) {
  kry_scatter_destroy(scatter);
}

// `rows` gets the place of each ghost.
[[nodiscard]] static kry_status begin(kry_context ctx, kry_layout owned, int64_t count, const int64_t *ghosts,
                                      kry_layout *layout, int64_t **rows) {
  KRY_TRY(check_layout(ctx, call_name, "owned", owned));
  if (!ghosts && count > 0) return missing(call_name, "ghosts");
  int64_t own = kry_layout_local_rows(owned);
  if (count < 0 || count > MAX_LOCAL_ROWS - own)
    return kry_error(KRY_ERR_ARGUMENT, "%s: a count of %lld is not from 0 to %lld", call_name, (long long)count,
                     (long long)(MAX_LOCAL_ROWS - own));
  kry_layout made = *layout = layout_new_like(owned);
  if (!made) return out_of_memory();
  made->plain = layout_retain(owned->plain ? owned->plain : owned);
  made->with_ghosts = layout_new_private(own + count);
  made->mapped_rows = own + count;
  made->global_of = allocate(own + count, sizeof(int64_t));
  made->ghost_update = calloc(1, sizeof(struct kry_scatter_s));
  made->free_ghost_update = free_ghost_update;
  *rows = allocate(count, sizeof(int64_t));
  if (!made->with_ghosts || !made->global_of || !made->ghost_update || !*rows) return out_of_memory();

  for (int64_t row = 0; row < own; row++) made->global_of[row] = kry_layout_first_row(owned) + row;
  for (int64_t k = 0; k < count; k++) {
    made->global_of[own + k] = max64(ghosts[k], -1);
    (*rows)[k] = own + k;
  }
  return KRY_OK;
}

kry_status kry_layout_create_ghosted(kry_context ctx, kry_layout owned, int64_t count, const int64_t *ghosts,
                                     kry_layout *layout) {
  KRY_TRY(begin_on(ctx, call_name, owned));
  kry_layout made = NULL;
  int64_t *rows = NULL;
  kry_status own = layout ? begin(ctx, owned, count, ghosts, &made, &rows) : missing(call_name, "layout");
  kry_status status = comm_agree(comm_for(ctx, owned), own);
  for (int way = KRY_FORWARD; way <= KRY_REVERSE && status == KRY_OK && own == KRY_OK && made; way++) {
    const Side sides[] = {{"ghosts", made->plain, ghosts}, {"ghosts", made->with_ghosts, rows}};
    kry_scatter update = made->ghost_update;
    status = route_create(ctx, call_name, count, sides[way], sides[!way], &update->routes[way]);
  }
  if (status == KRY_OK && layout) *layout = layout_retain(made);
  kry_layout_destroy(made);
  free(rows);
  return kry_context_refuse(ctx, status);
}

kry_status kry_vec_update_ghosts(kry_context ctx, kry_direction direction, kry_insert_mode mode, kry_vec v) {
  Call call;
  call_begin(&call, ctx, &updating_ghosts.exchange);
  if ((unsigned)direction > KRY_REVERSE) call_refuse(&call, "unknown direction");
  if ((unsigned)mode > KRY_ADD) call_refuse(&call, "unknown mode");
  if (!call_vector(&call, "v", v, KRY_READ_WRITE, ROLE_ANY_ROW)) return call_submit(&call);
  kry_scatter update = kry_vec_layout(v)->ghost_update;
  if (!update) {
    call_refuse(&call, "the layout of v has no ghosts");
    return call_submit(&call);
  }
  View views[] = {v->view, v->view};
  views[1].shape = NULL;
  return route_follow(ctx, &updating_ghosts, &update->routes[direction], mode, views[direction], views[!direction]);
}
