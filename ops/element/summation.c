#include "ops/element/summation.h"

#include <stdlib.h>

#include "ops/element/arguments.h"
#include "ops/element/restriction.h"
#include "ops/element/summation_kernel.h"
#include "ops/element/summation_rows.h"
#include "ops/matrix/matrix.h"
#include "runtime/comm/halo.h"

extern const char summation_source[];

// An entry for another rank's row, by its global number among all ranks' entries.
typedef struct {
  int64_t row, entry;
} Contribution;

typedef struct {
  kry_restriction restriction;
  kry_layout all_entries;
  int *counts;
  Contribution *sent, *received;
  int received_count;
  int64_t *ghosts;
} Setup;

static bool is_ghost(int index) {
  return index < 0 && index != NO_NODE_ROW;
}

[[nodiscard]] static kry_status list_contributions(Setup *setup) {
  kry_restriction restriction = setup->restriction;
  kry_layout layout = restriction->layout;
  const int *indices = restriction->local_indices->host;
  int *next = allocate(layout->ranks + 1, sizeof *next), total = 0;
  setup->counts = allocate(layout->ranks, sizeof(int));
  for (int64_t k = 0; setup->counts && k < restriction_entries(restriction); k++)
    if (is_ghost(indices[k])) setup->counts[kry_layout_owner(layout, restriction_row(restriction, k))]++;
  for (int rank = 0; next && setup->counts && rank < layout->ranks; total += setup->counts[rank++]) next[rank] = total;
  setup->sent = next && setup->counts ? allocate(total, sizeof(Contribution)) : NULL;
  for (int64_t k = 0; setup->sent && next && k < restriction_entries(restriction); k++) {
    if (!is_ghost(indices[k])) continue;
    int64_t row = restriction_row(restriction, k);
    setup->sent[next[kry_layout_owner(layout, row)]++] =
        (Contribution){row, kry_layout_first_row(setup->all_entries) + k};
  }
  free(next);
  return setup->sent ? KRY_OK : out_of_memory();
}

// They arrive in the order of their entries, which is that of the ghosts.
[[nodiscard]] static kry_status exchange_lists(kry_context ctx, Setup *setup, Summation *summation) {
  const Comm *comm = comm_for(ctx, setup->restriction->layout);
  KRY_TRY(kry_layout_create_local(ctx, restriction_entries(setup->restriction), &setup->all_entries));
  KRY_TRY(comm_agree(comm, list_contributions(setup)));
  KRY_TRY(comm_deliver(comm, setup->sent, setup->counts, sizeof(Contribution), (void **)&setup->received,
                       &setup->received_count));
  setup->ghosts = allocate(setup->received_count, sizeof(int64_t));
  KRY_TRY(comm_agree(comm, setup->ghosts ? KRY_OK : out_of_memory()));
  for (int k = 0; setup->ghosts && k < setup->received_count; k++) setup->ghosts[k] = setup->received[k].entry;
  summation->ghost_count = setup->received_count;
  return halo_create(comm, setup->all_entries, setup->ghosts, setup->received_count, &summation->sent_rows);
}

// A counting sort, in which the starts run one row ahead.
[[nodiscard]] static kry_status sort_by_rows(const Setup *setup, Summation *summation) {
  kry_restriction restriction = setup->restriction;
  int64_t rows = kry_layout_local_rows(restriction->layout), first = kry_layout_first_row(restriction->layout);
  int64_t entries = restriction_entries(restriction);
  if (entries + setup->received_count > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "a rank's rows have more than %d entries in elements", MAX_LOCAL_ROWS);
  KRY_TRY(buffer_create_indices(rows + 2, &summation->firsts));
  KRY_TRY(buffer_create_indices(entries + setup->received_count, &summation->lists));
  const int *indices = restriction->local_indices->host;
  int *starts = summation->firsts->host, *sources = summation->lists->host;
  for (int64_t k = 0; k < entries; k++)
    if (indices[k] >= 0) starts[indices[k] + 2]++;
  for (int k = 0; k < setup->received_count; k++) starts[setup->received[k].row - first + 2]++;
  for (int64_t row = 0; row < rows; row++) starts[row + 2] += starts[row + 1];
  for (int k = 0; k < entries; k++)
    if (indices[k] >= 0) sources[starts[indices[k] + 1]++] = k;
  for (int k = 0; k < setup->received_count; k++) sources[starts[setup->received[k].row - first + 1]++] = ~k;
  return KRY_OK;
}

kry_status summation_create(kry_context ctx, kry_restriction restriction, Summation *summation) {
  Setup setup = {restriction};
  kry_status status = restriction->sent_rows ? exchange_lists(ctx, &setup, summation) : KRY_OK;
  if (status == KRY_OK) status = comm_agree(comm_for(ctx, restriction->layout), sort_by_rows(&setup, summation));
  kry_layout_destroy(setup.all_entries);
  free(setup.counts);
  free(setup.sent);
  free(setup.received);
  free(setup.ghosts);
  return status;
}

kry_status summation_create_fixed(const Summation *all, const bool *is_fixed, bool takes_input, Summation *summation) {
  int64_t rows = all->firsts->rows - 2, count = all->lists->rows;
  for (int64_t row = 0; row < rows; row++) count += is_fixed[row];
  if (count > MAX_LOCAL_ROWS) return kry_error(KRY_ERR_UNSUPPORTED, "a rank has too many rows and elements");
  *summation = (Summation){NULL, NULL, buffer_use(all->sent_rows), all->ghost_count};
  KRY_TRY(buffer_create_indices(rows + 2, &summation->firsts));
  KRY_TRY(buffer_create_indices(count, &summation->lists));
  const int *all_starts = all->firsts->host, *all_sources = all->lists->host;
  int *starts = summation->firsts->host, *sources = summation->lists->host, next = 0;
  for (int64_t row = 0; row < rows; starts[++row] = next) {
    if (is_fixed[row] && takes_input) sources[next++] = OWN_INPUT;
    for (int at = all_starts[row]; at < all_starts[row + 1] && !is_fixed[row]; at++) sources[next++] = all_sources[at];
  }
  return KRY_OK;
}

static inline void sum_rows(kry_type type, const Block *inputs, int first, int count, void *out) {
  const int *starts = inputs[SUM_STARTS].data, *sources = inputs[SUM_SOURCES].data;
  for (int row = first; row < first + count; row++) {
    double sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += summed_entry(type, inputs, row, sources[at]);
    value_store(value_real(sum), out, row - first, type);
  }
}

// Flattened, so that the type is a constant in each loop.
__attribute__((flatten)) static void sum_on_cpu(const Block *inputs, int input_count, int64_t column, int first,
                                                int count, void *out) {
  if (inputs->type == KRY_F64)
    sum_rows(KRY_F64, inputs, first, count, out);
  else
    sum_rows(KRY_F32, inputs, first, count, out);
}

kry_status summation_apply(kry_context ctx, const Summation *summation, View by_element, View input, View y) {
  static const char name[] = "kry_restriction_apply_transpose";
  static const Gathering summing = {.exchange = {.name = name, .kind = NODE_EXCHANGE},
                                    .product = {.name = name,
                                                .kind = NODE_PRODUCT,
                                                .waves = 8,
                                                .rows = sum_on_cpu,
                                                .device = {"summed_row", summation_source},
                                                .library = IF_CUDA(launch_summation)}};
  Call call;
  Buffer *ghosts = NULL;
  kry_status status = gather_begin_call(&call, ctx, &summing, summation, "the element vector", by_element, &ghosts);
  if (status == KRY_OK) {
    call_view(&call, "x", input, KRY_READ, ROLE_ANY_ROW);
    call_view(&call, "y", y, KRY_WRITE, ROLE_ROW);
    status = call_submit(&call);
  }
  buffer_unuse(ghosts);
  return status;
}
