#include "ops/sparse/gather.h"

#include <stdlib.h>

#include "ops/sparse/gather_kernel.h"
#include "ops/sparse/gather_rows.h"
#include "runtime/comm/halo.h"

extern const char gather_source[];

typedef struct {
  int64_t first, rows; // of the source, on this rank
  int64_t count;
  const int32_t *targets;
  const int64_t *sources;
  int64_t *ghosts;
  int32_t *lists;
  int list_words, list_capacity;
  int32_t *firsts;
  int64_t target_rows;
  atomic_bool needs_lists;
} Setup;

static bool is_ghost(const Setup *setup, int64_t source) {
  return source >= 0 && (source < setup->first || source >= setup->first + setup->rows);
}

[[nodiscard]] static kry_status find_ghosts(Setup *setup, Gather *gather) {
  int count = 0, capacity = 0;
  for (int64_t k = 0; k < setup->count; k++) {
    if (!is_ghost(setup, setup->sources[k])) continue;
    if (!reserve(&setup->ghosts, &capacity, (int64_t)count + 1, sizeof(int64_t))) return out_of_memory();
    setup->ghosts[count++] = setup->sources[k];
  }
  gather->ghost_count = ghosts_sort(setup->ghosts, count);
  return KRY_OK;
}

// For the items from `begin` to `end`, which have one target.
[[nodiscard]] static kry_status list_sources(Setup *setup, const Gather *gather, int64_t begin, int64_t end,
                                             int32_t *first) {
  if (!reserve(&setup->lists, &setup->list_capacity, setup->list_words + end - begin + 1, sizeof(int32_t)))
    return out_of_memory();
  int32_t *list = setup->lists + setup->list_words, count = 0;
  for (const int64_t *source = setup->sources + begin; source < setup->sources + end; source++) {
    if (*source < 0) continue;
    list[++count] = is_ghost(setup, *source) ? ~ghost_number(setup->ghosts, gather->ghost_count, *source)
                                             : (int32_t)(*source - setup->first);
  }
  if (count == 1 && list[1] >= 0) {
    *first = list[1];
  } else if (count > 0) {
    list[0] = count;
    *first = ~setup->list_words;
    setup->list_words += count + 1;
  }
  return KRY_OK;
}

static void clear_part(void *argument, int part, int parts) {
  const Setup *setup = argument;
  int64_t end = part_start(setup->target_rows, part + 1, parts);
  for (int64_t row = part_start(setup->target_rows, part, parts); row < end; row++)
    setup->firsts[row] = NOTHING_TO_GATHER;
}

static inline int64_t target_of(const Setup *setup, int64_t item) {
  return setup->targets ? setup->targets[item] : item;
}

// It is not its target's only source, or is on another rank.
static inline bool needs_list(const Setup *setup, int64_t item) {
  const int32_t *targets = setup->targets;
  if (targets && item > 0 && targets[item - 1] == targets[item]) return true;
  if (targets && item + 1 < setup->count && targets[item + 1] == targets[item]) return true;
  return is_ghost(setup, setup->sources[item]);
}

static void place_singles_part(void *argument, int part, int parts) {
  Setup *setup = argument;
  bool needs_lists = false;
  int64_t end = part_start(setup->count, part + 1, parts);
  for (int64_t item = part_start(setup->count, part, parts); item < end; item++) {
    if (needs_list(setup, item))
      needs_lists = true;
    else if (target_of(setup, item) >= 0 && setup->sources[item] >= 0)
      setup->firsts[target_of(setup, item)] = (int32_t)(setup->sources[item] - setup->first);
  }
  if (needs_lists) setup->needs_lists = true;
}

[[nodiscard]] static kry_status make_lists(Setup *setup, Gather *gather) {
  KRY_TRY(find_ghosts(setup, gather));
  for (int64_t begin = 0, end = 1; begin < setup->count; begin = end++) {
    if (!needs_list(setup, begin)) continue;
    int64_t target = target_of(setup, begin);
    while (end < setup->count && target_of(setup, end) == target) end++;
    if (target >= 0) KRY_TRY(list_sources(setup, gather, begin, end, &setup->firsts[target]));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status list_all(Setup *setup, int64_t rows, Gather *gather) {
  KRY_TRY(buffer_create_indices(rows, &gather->firsts));
  setup->firsts = gather->firsts->host;
  setup->target_rows = rows;
  team_run(team_parts_for_entries(0, rows), clear_part, setup);
  team_run(team_parts_for_entries(0, setup->count), place_singles_part, setup);
  if (setup->needs_lists) KRY_TRY(make_lists(setup, gather));
  KRY_TRY(buffer_create_indices(setup->list_words, &gather->lists));
  for (int k = 1; k < setup->list_words; k++) ((int32_t *)gather->lists->host)[k] = setup->lists[k];
  return KRY_OK;
}

kry_status gather_create(const Comm *comm, kry_layout from, int64_t rows, int64_t count, const int32_t *targets,
                         const int64_t *sources, Gather *gather) {
  Setup setup = {kry_layout_first_row(from), kry_layout_local_rows(from), count, targets, sources, .list_words = 1};
  kry_status status = comm_agree(comm, list_all(&setup, rows, gather));
  int exchanges = gather->ghost_count > 0;
  if (status == KRY_OK) status = comm_all_reduce(comm, &exchanges, 1, MPI_INT, MPI_MAX);
  if (status == KRY_OK && exchanges)
    status = halo_create(comm, from, setup.ghosts, gather->ghost_count, &gather->sent_rows);
  free(setup.ghosts);
  free(setup.lists);
  return status;
}

kry_status gather_into(const Comm *comm, kry_layout from, const Listing *listing, const Structure *structure,
                       Gather *gather) {
  int32_t *positions = NULL;
  kry_status status = comm_agree(comm, listing_locate(listing, structure, &positions, &(bool){false}));
  if (status == KRY_OK)
    status = gather_create(comm, from, kry_layout_local_rows(structure->of_values), listing_entries(listing), positions,
                           listing->source_of, gather);
  free(positions);
  return status;
}

void gather_free(Gather *gather) {
  buffer_unuse(gather->firsts);
  buffer_unuse(gather->lists);
  buffer_unuse(gather->sent_rows);
  *gather = (Gather){0};
}

Gather gather_share(const Gather *gather) {
  return (Gather){buffer_use(gather->firsts), buffer_use(gather->lists), buffer_use(gather->sent_rows),
                  gather->ghost_count};
}

kry_status gather_compose(const Gather *first, const Gather *move, Gather *both) {
  if (!first->firsts) return KRY_OK;
  *both = (Gather){NULL, buffer_use(first->lists), buffer_use(first->sent_rows), first->ghost_count};
  KRY_TRY(buffer_create_indices(move->firsts->rows, &both->firsts));
  const int32_t *moved_from = move->firsts->host, *firsts = first->firsts->host;
  for (int64_t row = 0; row < move->firsts->rows; row++)
    ((int32_t *)both->firsts->host)[row] = moved_from[row] >= 0 ? firsts[moved_from[row]] : NOTHING_TO_GATHER;
  return KRY_OK;
}

static inline void fill(kry_type type, const Block *inputs, int first, int count, void *out) {
  for (int i = 0; i < count; i++) value_store(gathered_entry(type, inputs, first + i), out, i, type);
}

// Flattened, so that the type is a constant in each loop.
__attribute__((flatten)) static void gather_rows(const Block *inputs, int input_count, int64_t column, int first,
                                                 int count, void *out) {
  kry_type type = inputs[GATHERED_FROM].type;
  if (type == KRY_F32) fill(KRY_F32, inputs, first, count, out);
  if (type == KRY_F64) fill(KRY_F64, inputs, first, count, out);
  if (type == KRY_C32) fill(KRY_C32, inputs, first, count, out);
  if (type == KRY_C64) fill(KRY_C64, inputs, first, count, out);
}

kry_status gather_begin_call(Call *call, kry_context ctx, const Gathering *gathering, const Gather *gather,
                             const char *name, View from, Buffer **ghosts) {
  if (gather->sent_rows)
    KRY_TRY(call_exchange(ctx, &gathering->exchange, from, gather->sent_rows, gather->ghost_count, ghosts));
  call_begin(call, ctx, &gathering->product);
  call_view(call, name, from, KRY_READ, ROLE_ANY_ROW);
  call_view(call, "the ghosts", *ghosts ? view_whole(*ghosts) : from, KRY_READ, ROLE_ANY_ROW);
  call_view(call, "the firsts", view_whole(gather->firsts), KRY_READ, ROLE_OTHER);
  call_view(call, "the lists", view_whole(gather->lists), KRY_READ, ROLE_OTHER);
  return KRY_OK;
}

kry_status gather_apply(kry_context ctx, const Gather *gather, kry_vec from, kry_vec to) {
  static const char name[] = "moving values into a matrix";
  static const Gathering gathering = {.exchange = {.name = name, .kind = NODE_EXCHANGE},
                                      .product = {.name = name,
                                                  .kind = NODE_PRODUCT,
                                                  .rows = gather_rows,
                                                  .device = {"gathered_row", gather_source},
                                                  .library = IF_CUDA(launch_gather)}};
  Buffer *ghosts = NULL, *copy = NULL;
  View source = from->view;
  kry_status status = settle_input(ctx, &to->view, &source, &copy);
  Call call;
  if (status == KRY_OK) status = gather_begin_call(&call, ctx, &gathering, gather, "the source", source, &ghosts);
  if (status == KRY_OK) {
    call_vector(&call, "the matrix", to, KRY_WRITE, ROLE_ROW);
    status = call_submit(&call);
  }
  buffer_unuse(ghosts);
  buffer_unuse(copy);
  return status;
}
