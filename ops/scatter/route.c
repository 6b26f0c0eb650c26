// Setting up a route: each entry is sent to the rank that it goes to, which finds its ghosts and lists its moves.
#include "ops/scatter/route.h"

#include <stdlib.h>

#include "runtime/comm/halo.h"

// In the numbering of all the ranks' rows together.
typedef struct {
  int64_t from, to;
} Entry;

typedef struct {
  const Comm *comm;
  const char *call;
  int64_t count;
  Side from, to;
  kry_layout all_from, all_to; // where a side is private, the ranks' rows one after the other
  Entry *listed, *arrived;
  int *listed_for; // each rank
  int arrived_count;
  int64_t *ghosts;
  int *per_row;
} Setup;

[[nodiscard]] static kry_status check_side(kry_context ctx, const Setup *setup, Side side) {
  KRY_TRY(check_layout(ctx, setup->call, "a layout", side.layout));
  if (side.rows) return check_indices(setup->call, side.name, setup->count, side.rows, kry_layout_rows(side.layout));
  if (setup->count <= kry_layout_local_rows(side.layout)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: %s is NULL, but count is more than this rank's rows", setup->call, side.name);
}

[[nodiscard]] static kry_status check_entries(kry_context ctx, const Setup *setup) {
  if (setup->count < 0 || setup->count > INT32_MAX)
    return kry_error(KRY_ERR_ARGUMENT, "%s: a count of %lld is not from 0 to 2^31 - 1", setup->call,
                     (long long)setup->count);
  KRY_TRY(check_side(ctx, setup, setup->from));
  return check_side(ctx, setup, setup->to);
}

[[nodiscard]] static kry_status begin(kry_context ctx, Setup *setup) {
  KRY_TRY(check_entries(ctx, setup));
  const Comm *comm = setup->comm;
  setup->all_from = layout_new(comm->id, comm->rank, comm->ranks);
  setup->all_to = layout_new(comm->id, comm->rank, comm->ranks);
  setup->listed = allocate(setup->count, sizeof(Entry));
  setup->listed_for = allocate(2 * (size_t)comm->ranks, sizeof(int));
  return setup->all_from && setup->all_to && setup->listed && setup->listed_for ? KRY_OK : out_of_memory();
}

[[nodiscard]] static kry_status line_up(const Comm *comm, kry_layout layout, kry_layout all) {
  int64_t rows = kry_layout_local_rows(layout);
  KRY_TRY(comm_all_gather(comm, &rows, all->first_row + 1, sizeof rows));
  for (int rank = 0; rank < comm->ranks; rank++) all->first_row[rank + 1] += all->first_row[rank];
  return KRY_OK;
}

static int64_t row_among_all(Side side, kry_layout all, int64_t k) {
  if (!side.rows) return kry_layout_first_row(all) + k;
  return side.rows[k] < 0 ? -1 : side.rows[k] + kry_layout_first_row(all) - kry_layout_first_row(side.layout);
}

// By the rank that they go to, and otherwise in the caller's order.
static void list_entries(const Setup *setup) {
  int *counts = setup->listed_for, *next = counts + setup->comm->ranks;
  for (int pass = 0; pass < 2; pass++) {
    for (int64_t k = 0; k < setup->count; k++) {
      Entry entry = {row_among_all(setup->from, setup->all_from, k), row_among_all(setup->to, setup->all_to, k)};
      if (entry.from < 0 || entry.to < 0) continue;
      int owner = kry_layout_owner(setup->all_to, entry.to);
      if (pass == 0)
        counts[owner]++;
      else
        setup->listed[next[owner]++] = entry;
    }
    for (int rank = 1; rank < setup->comm->ranks && pass == 0; rank++) next[rank] = next[rank - 1] + counts[rank - 1];
  }
}

static bool is_ghost(const Setup *setup, int64_t row) {
  int64_t local = row - kry_layout_first_row(setup->all_from);
  return local < 0 || local >= kry_layout_local_rows(setup->all_from);
}

static int32_t source_of(const Setup *setup, const Route *route, int64_t row) {
  if (!is_ghost(setup, row)) return (int32_t)(row - kry_layout_first_row(setup->all_from));
  return ~ghost_number(setup->ghosts, route->ghost_count, row);
}

[[nodiscard]] static kry_status list_moves(Setup *setup, Route *route) {
  int64_t rows = kry_layout_local_rows(setup->all_to), first = kry_layout_first_row(setup->all_to);
  setup->ghosts = allocate(setup->arrived_count, sizeof(int64_t));
  int *per_row = setup->per_row = allocate(rows, sizeof(int));
  if (!setup->ghosts || !per_row) return out_of_memory();
  const Entry *end = setup->arrived + setup->arrived_count;
  int64_t changed = 0;
  for (const Entry *entry = setup->arrived; entry < end; entry++) {
    if (is_ghost(setup, entry->from)) setup->ghosts[route->ghost_count++] = entry->from;
    changed += per_row[entry->to - first]++ == 0;
  }
  route->ghost_count = ghosts_sort(setup->ghosts, route->ghost_count);
  route->fills_target = changed == rows;

  KRY_TRY(buffer_create_indices(2 + 2 * changed + setup->arrived_count, &route->moves));
  int32_t *words = route->moves->host, *targets = words + 1, *starts = targets + changed,
          *sources = starts + changed + 1;
  words[0] = (int32_t)changed;
  for (int row = 0, number = 0; row < rows; row++) {
    if (per_row[row] == 0) continue;
    targets[number] = row;
    starts[number + 1] = starts[number] + per_row[row];
    per_row[row] = starts[number++];
  }
  for (const Entry *entry = setup->arrived; entry < end; entry++)
    sources[per_row[entry->to - first]++] = source_of(setup, route, entry->from);
  return KRY_OK;
}

[[nodiscard]] static kry_status set_up(kry_context ctx, Setup *setup, Route *route) {
  const Comm *comm = setup->comm;
  kry_status own = begin(ctx, setup);
  KRY_TRY(comm_agree(comm, own));
  KRY_TRY(own);
  route->comm_id = comm->id;
  route->from = layout_retain(setup->from.layout);
  route->to = layout_retain(setup->to.layout);
  KRY_TRY(line_up(comm, route->from, setup->all_from));
  KRY_TRY(line_up(comm, route->to, setup->all_to));
  list_entries(setup);
  KRY_TRY(comm_deliver(comm, setup->listed, setup->listed_for, sizeof(Entry), (void **)&setup->arrived,
                       &setup->arrived_count));
  KRY_TRY(comm_agree(comm, list_moves(setup, route)));

  int on_any_rank[] = {route->ghost_count > 0, !route->fills_target};
  KRY_TRY(comm_all_reduce(comm, on_any_rank, LENGTH(on_any_rank), MPI_INT, MPI_MAX));
  route->fills_target = !on_any_rank[1];
  return on_any_rank[0] ? halo_create(comm, setup->all_from, setup->ghosts, route->ghost_count, &route->sent_rows)
                        : KRY_OK;
}

kry_status route_create(kry_context ctx, const char *call, int64_t count, Side from, Side to, Route *route) {
  bool is_private = from.layout->ranks == 1 && to.layout->ranks == 1;
  Setup setup = {is_private ? comm_alone() : &ctx->family->comm, call, count, from, to};
  kry_status status = set_up(ctx, &setup, route);
  kry_layout_destroy(setup.all_from);
  kry_layout_destroy(setup.all_to);
  free(setup.listed);
  free(setup.arrived);
  free(setup.listed_for);
  free(setup.ghosts);
  free(setup.per_row);
  return status;
}

void route_free(const Route *route) {
  kry_layout_destroy(route->from);
  kry_layout_destroy(route->to);
  buffer_unuse(route->moves);
  buffer_unuse(route->sent_rows);
}
