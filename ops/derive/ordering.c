// Orderings, and matrices in them.
#include <stdlib.h>

#include "ops/derive/graph.h"
#include "ops/derive/recipe.h"

struct kry_ordering_s {
  kry_layout old_layout, layout;
  int64_t *rows;
  kry_scatter scatter;
};

void kry_ordering_destroy(kry_ordering ordering) {
  if (!ordering) return;
  kry_layout_destroy(ordering->old_layout);
  kry_layout_destroy(ordering->layout);
  kry_scatter_destroy(ordering->scatter);
  free(ordering->rows);
  free(ordering);
}

// The new layout has this many blocks here: `nodes`, or without those the ones that the rank has now.
[[nodiscard]] static kry_status choose_rows(const Comm *comm, const int64_t *nodes, int64_t count,
                                            kry_ordering ordering) {
  int64_t size = ordering->old_layout->block_size, first = kry_layout_first_row(ordering->old_layout);
  KRY_TRY(layout_line_up(comm, count * size, NULL, &ordering->layout));
  ordering->layout->block_size = size;
  int64_t *rows = ordering->rows = allocate(count * size, sizeof *rows);
  for (int64_t k = 0; k < count * size && rows; k++) rows[k] = nodes ? nodes[k / size] * size + k % size : first + k;
  return comm_agree(comm, rows ? KRY_OK : out_of_memory());
}

[[nodiscard]] static kry_status permute_rows(const Listing *graph, int64_t first_node, kry_ordering ordering) {
  int64_t size = ordering->layout->block_size;
  int64_t *order = allocate(graph->rows, sizeof *order), *rows = allocate(graph->rows * size, sizeof *rows);
  kry_status status = order && rows ? order_by_rcm(graph, first_node, order) : out_of_memory();
  for (int64_t k = 0; k < graph->rows * size && status == KRY_OK; k++)
    rows[k] = ordering->rows[order[k / size] * size + k % size];
  free(order);
  free(status == KRY_OK ? ordering->rows : rows);
  if (status == KRY_OK) ordering->rows = rows;
  return status;
}

// The structure is in the ordering's numbering so far.
[[nodiscard]] static kry_status order_within_ranks(const Comm *comm, const Structure *structure,
                                                   kry_ordering ordering) {
  int64_t size = ordering->layout->block_size;
  kry_layout of_nodes = NULL;
  Listing graph = {0};
  kry_status status = layout_line_up(comm, kry_layout_local_rows(ordering->layout) / size, NULL, &of_nodes);
  if (status == KRY_OK) status = graph_of_blocks(comm, structure, size, of_nodes, &graph);
  if (status == KRY_OK) status = comm_agree(comm, permute_rows(&graph, kry_layout_first_row(of_nodes), ordering));
  listing_free(&graph);
  kry_layout_destroy(of_nodes);
  return status;
}

[[nodiscard]] static kry_status reorder(kry_context ctx, kry_ordering ordering, kry_mat A, kry_mat *B) {
  return derive_submatrix(ctx, A, shape_like(ctx, A, ordering->layout, ordering->layout), ordering->rows,
                          ordering->rows, B);
}

[[nodiscard]] static kry_status find_order(kry_context ctx, kry_mat A, unsigned order, kry_ordering ordering) {
  const Comm *comm = comm_for(ctx, A->rows);
  ordering->old_layout = layout_retain(A->rows);
  int64_t size = A->rows->block_size, *nodes = NULL, count = kry_layout_local_rows(A->rows) / size;
  bool divides = (order & KRY_ORDER_PARTITION) && comm->ranks > 1;
  kry_mat divided = NULL;
  kry_status status = divides ? partition(comm, A->structure, size, &nodes, &count) : KRY_OK;
  if (status == KRY_OK) status = choose_rows(comm, nodes, count, ordering);
  if (status == KRY_OK && divides && (order & KRY_ORDER_RCM)) status = reorder(ctx, ordering, A, &divided);
  if (status == KRY_OK && (order & KRY_ORDER_RCM))
    status = order_within_ranks(comm, (divided ? divided : A)->structure, ordering);
  free(nodes);
  kry_mat_destroy(divided);
  KRY_TRY(status);
  return kry_scatter_create(ctx, A->rows, ordering->layout, kry_layout_local_rows(ordering->layout), ordering->rows,
                            NULL, &ordering->scatter);
}

[[nodiscard]] static kry_status check_order(kry_context ctx, const char *call, kry_mat A, unsigned order,
                                            const kry_ordering *ordering) {
  KRY_TRY(check_matrix(ctx, call, "A", A));
  KRY_TRY(check_equal_layouts(call, A));
  if (order & ~(unsigned)(KRY_ORDER_RCM | KRY_ORDER_PARTITION))
    return kry_error(KRY_ERR_ARGUMENT, "%s: unknown order", call);
  if ((order & KRY_ORDER_PARTITION) && !kry_can_partition())
    return kry_error(KRY_ERR_UNSUPPORTED, "%s: partitioning needs METIS, and this build has none", call);
  return ordering ? KRY_OK : missing(call, "ordering");
}

kry_status kry_ordering_create(kry_context ctx, kry_mat A, unsigned order, kry_ordering *ordering) {
  KRY_TRY(begin_collective(ctx, __func__));
  kry_ordering made = calloc(1, sizeof *made);
  kry_status status = kry_context_agree(ctx, made ? check_order(ctx, __func__, A, order, ordering) : out_of_memory());
  if (status == KRY_OK && made) status = find_order(ctx, A, order, made);
  if (status == KRY_OK)
    *ordering = made;
  else
    kry_ordering_destroy(made);
  return kry_context_refuse(ctx, status);
}

kry_layout kry_ordering_layout(kry_ordering ordering) {
  return ordering ? ordering->layout : NULL;
}

const int64_t *kry_ordering_rows(kry_ordering ordering) {
  return ordering ? ordering->rows : NULL;
}

kry_scatter kry_ordering_scatter(kry_ordering ordering) {
  return ordering ? ordering->scatter : NULL;
}

[[nodiscard]] static kry_status check_ordering(const char *call, kry_ordering ordering, kry_mat A) {
  if (!ordering) return missing(call, "ordering");
  if (kry_layout_equal(A->rows, ordering->old_layout) && kry_layout_equal(A->columns, A->rows)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: A does not have the layouts that the ordering was found for", call);
}

[[nodiscard]] static kry_status reorder_modes(kry_context ctx, kry_ordering ordering, kry_vec modes, kry_mat B) {
  KRY_TRY(comm_agree(comm_for(ctx, B->rows),
                     kry_vec_create(ctx, B->columns, kry_vec_type(modes), kry_vec_column_count(modes), &B->modes)));
  return kry_scatter_apply(ctx, ordering->scatter, KRY_FORWARD, KRY_INSERT, modes, B->modes);
}

kry_status kry_mat_reorder(kry_context ctx, kry_ordering ordering, kry_mat A, kry_mat *B) {
  kry_mat made = NULL;
  kry_status status = begin_deriving(ctx, __func__, A, B);
  if (status == KRY_OK) status = comm_agree(comm_for(ctx, A->rows), check_ordering(__func__, ordering, A));
  if (status == KRY_OK && ordering) status = reorder(ctx, ordering, A, &made);
  if (status == KRY_OK && made && A->modes) status = reorder_modes(ctx, ordering, A->modes, made);
  return matrix_hand_over(ctx, status, made, B);
}
