// The nodes of a product. One column is a row product, which fuses, with a kernel for its blocks' kinds. Several are a
// kernel of their own, which takes them all through each entry.
#include <stdio.h>

#include "ops/matrix/launches.h"
#include "ops/matrix/mult.h"
#include "ops/matrix/products.h"

extern const char matrix_products_source[];

enum { EVEN_WAVES = 2, UNEVEN_WAVES = 8 };

// By whether the own block is uneven, and by the two blocks' kinds.
static Operation row_products[2][PATTERN_KINDS][PATTERN_KINDS];

static void describe_row_products(void) {
  static char symbols[PATTERN_KINDS][PATTERN_KINDS][48];
  for (int own = 0; own < PATTERN_KINDS; own++) {
    for (int ghost = 0; ghost < PATTERN_KINDS; ghost++) {
      snprintf(symbols[own][ghost], sizeof symbols[own][ghost], "Product<%d, %d>::of_row", own, ghost);
      Operation product = {.name = "kry_mat_mult",
                           .kind = NODE_PRODUCT,
                           .waves = EVEN_WAVES,
                           .rows = product_rows,
                           .boundary = &product_boundary,
                           .device = {symbols[own][ghost], matrix_products_source},
                           .library = IF_CUDA(launch_product)};
      row_products[false][own][ghost] = product;
      product.waves = UNEVEN_WAVES;
      row_products[true][own][ghost] = product;
    }
  }
}

// All the inputs but the partial sums.
static void begin_node(Call *call, kry_context ctx, const Operation *operation, const Factor *factor, View x,
                       Buffer *ghosts) {
  call_begin(call, ctx, operation);
  call_view(call, "x", x, KRY_READ, ROLE_ANY_ROW);
  call_view(call, "A", factor->values->view, KRY_READ, ROLE_ANY_ROW);
  call_view(call, "A", view_whole(factor->own->pattern), KRY_READ, ROLE_OTHER);
  call_view(call, "x", ghosts ? view_whole(ghosts) : x, KRY_READ, ROLE_ANY_ROW);
  call_view(call, "A", view_whole((factor->ghost ? factor->ghost : factor->own)->pattern), KRY_READ, ROLE_OTHER);
}

kry_status partial_sums_create(int piece_count, kry_type type, int64_t columns, Buffer **partial_sums) {
  return buffer_create(BUFFER_RAW, type, (int64_t)piece_count * SLICE_ROWS, columns, partial_sums);
}

[[nodiscard]] static kry_status sum_pieces(kry_context ctx, const Factor *factor, View x, Buffer *ghosts,
                                           Buffer **partial_sums) {
  static const Operation summing = {.name = "kry_mat_mult",
                                    .kind = NODE_OPAQUE,
                                    .is_preliminary = true,
                                    .on_cpu = multiply_pieces,
                                    .library = IF_CUDA(launch_pieces)};
  if (x.constant[COLUMNS] == 1) *partial_sums = buffer_use(factor->partial_sums);
  if (!*partial_sums)
    KRY_TRY(partial_sums_create(factor->piece_count, x.buffer->type, x.constant[COLUMNS], partial_sums));
  Call call;
  begin_node(&call, ctx, &summing, factor, x, ghosts);
  call_view(&call, "the partial sums", view_whole(*partial_sums), KRY_WRITE, ROLE_OTHER);
  return call_submit(&call);
}

kry_status factor_multiply(kry_context ctx, const Factor *factor, View x, Buffer *ghosts, View y) {
  static const Operation by_columns = {.name = "kry_mat_mult",
                                       .kind = NODE_OPAQUE,
                                       .multiplies = true,
                                       .on_cpu = multiply_columns,
                                       .library = IF_CUDA(launch_columns)};
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, describe_row_products);
  Buffer *partial_sums = NULL;
  kry_status status = factor->has_pieces ? sum_pieces(ctx, factor, x, ghosts, &partial_sums) : KRY_OK;
  if (status == KRY_OK) {
    bool is_single = x.constant[COLUMNS] == 1;
    const Operation *by_rows =
        &row_products[factor->own->is_uneven][factor->own->kind][factor->ghost ? factor->ghost->kind : NO_PATTERN];
    Call call;
    begin_node(&call, ctx, is_single ? by_rows : &by_columns, factor, x, ghosts);
    call_view(&call, "the partial sums", partial_sums ? view_whole(partial_sums) : factor->values->view, KRY_READ,
              ROLE_ANY_ROW);
    call_view(&call, "y", y, KRY_WRITE, is_single ? ROLE_ROW : ROLE_ANY_ROW);
    status = call_submit(&call);
  }
  buffer_unuse(partial_sums);
  return status;
}

kry_status factor_residual(kry_context ctx, const Factor *factor, View b, View x, Buffer *ghosts, View r) {
  static const Operation residual = {.name = "kry_mat_residual",
                                     .kind = NODE_PRODUCT,
                                     .rows = residual_rows,
                                     .device = {"residual_of_row", matrix_products_source},
                                     .library = IF_CUDA(launch_residual)};
  Call call;
  begin_node(&call, ctx, &residual, factor, x, ghosts);
  call_view(&call, "b", b, KRY_READ, ROLE_ANY_ROW);
  call_view(&call, "r", r, KRY_WRITE, ROLE_ROW);
  return call_submit(&call);
}
