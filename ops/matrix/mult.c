// The public products: checking them, and bringing their vectors into a form that kernels take.
#include "ops/matrix/mult.h"

typedef enum { PLAIN, TRANSPOSED, ADJOINT, RESIDUAL } Form;

typedef struct {
  kry_context ctx;
  const char *call;
  Form form;
  kry_mat A;
  kry_vec x, y;
  kry_vec z; // what is added, or a residual's b
  bool has_z;
  const SparseBlock *own; // in place of A's, or NULL
} Request;

[[nodiscard]] static kry_status check(const Request *request) {
  KRY_TRY(check_operator(request->ctx, request->call, "A", request->A));
  Call call;
  call_begin(&call, request->ctx, &(Operation){.name = request->call});
  bool is_transposed = request->form == TRANSPOSED || request->form == ADJOINT, is_residual = request->form == RESIDUAL;
  Axis in = is_transposed ? ALONG_ROWS : ALONG_COLUMNS, out = is_transposed ? ALONG_COLUMNS : ALONG_ROWS;
  call_vector_along(&call, request->A, in, "x", request->x, KRY_READ);
  call_vector_along(&call, request->A, out, is_residual ? "r" : "y", request->y, KRY_WRITE);
  if (request->has_z) call_vector_along(&call, request->A, out, is_residual ? "b" : "z", request->z, KRY_READ);
  for (int k = 1; k < call.count; k++)
    if (argument_columns(&call.arguments[k]) != argument_columns(&call.arguments[0]))
      call_refuse(&call, "x has %d columns, but %s has %d", argument_columns(&call.arguments[0]), call.names[k],
                  argument_columns(&call.arguments[k]));
  if (kry_vec_shares_entries(request->y, request->A->values)) call_refuse(&call, "the result is the values of A");
  return call.status;
}

typedef struct {
  Buffer *x, *b, *y, *ghosts;
} Temporaries;

[[nodiscard]] static kry_status multiply_by_blocks(const Request *request, View b, View x, View y, Buffer **ghosts) {
  static const Operation exchanges[] = {{.name = "kry_mat_mult", .kind = NODE_EXCHANGE},
                                        {.name = "kry_mat_residual", .kind = NODE_EXCHANGE}};
  const Structure *structure = request->A->structure;
  bool is_residual = request->form == RESIDUAL;
  if (structure->sent_rows)
    KRY_TRY(
        call_exchange(request->ctx, &exchanges[is_residual], x, structure->sent_rows, structure->ghost_count, ghosts));
  Factor factor = {request->own ? request->own : &structure->own,
                   *ghosts ? &structure->ghost : NULL,
                   request->A->values,
                   structure->piece_count,
                   structure->has_pieces,
                   pthread_equal(request->A->maker, pthread_self()) ? request->A->partial_sums : NULL};
  return is_residual ? factor_residual(request->ctx, &factor, b, x, *ghosts, y)
                     : factor_multiply(request->ctx, &factor, x, *ghosts, y);
}

[[nodiscard]] static kry_status multiply_stored(const Request *request, kry_vec from, kry_vec to, Temporaries *made) {
  kry_context ctx = request->ctx;
  View x = from->view, y = to->view, b = request->form == RESIDUAL ? request->z->view : (View){0};
  KRY_TRY(settle_input(ctx, &y, &x, &made->x));
  if (b.buffer) KRY_TRY(settle_input(ctx, &y, &b, &made->b));
  KRY_TRY(settle_output(&y, &made->y));
  KRY_TRY(request->form == PLAIN || request->form == RESIDUAL ? multiply_by_blocks(request, b, x, y, &made->ghosts)
                                                              : multiply_transposed(ctx, request->A, x, y));
  return made->y ? copy_view(ctx, NULL, y, to->view) : KRY_OK;
}

// Without the conjugates, and without z unless it is a stored matrix's residual.
[[nodiscard]] static kry_status multiply(const Request *request, kry_vec x, kry_vec y) {
  kry_mat A = request->A;
  bool is_plain = request->form == PLAIN || request->form == RESIDUAL;
  if (!A->structure)
    return shell_multiply(request->ctx, request->call, is_plain ? A->shell.mult : A->shell.mult_transpose, A, x, y);
  Temporaries made = {0};
  kry_status status = multiply_stored(request, x, y, &made);
  buffer_unuse(made.x);
  buffer_unuse(made.b);
  buffer_unuse(made.y);
  buffer_unuse(made.ghosts);
  return status;
}

// A^H x is the conjugate of A^T times that of x. What follows the product fuses with it.
[[nodiscard]] static kry_status compose(const Request *request, kry_vec *conjugate, kry_vec *product) {
  kry_context ctx = request->ctx;
  bool conjugates = request->form == ADJOINT && type_domain(request->A->type) == DOMAIN_COMPLEX;
  bool adds = request->has_z && !(request->form == RESIDUAL && request->A->structure);
  if (conjugates) {
    KRY_TRY(temporary_like(ctx, request->x, conjugate));
    KRY_TRY(kry_vec_copy(ctx, request->x, *conjugate));
    KRY_TRY(kry_vec_conjugate(ctx, *conjugate));
  }
  if (adds) KRY_TRY(temporary_like(ctx, request->y, product));
  kry_vec result = adds ? *product : request->y;
  KRY_TRY(multiply(request, conjugates ? *conjugate : request->x, result));
  if (conjugates) KRY_TRY(kry_vec_conjugate(ctx, result));
  return adds ? kry_vec_waxpy(ctx, kry_real(request->form == RESIDUAL ? -1 : 1), result, request->z, request->y)
              : KRY_OK;
}

[[nodiscard]] static kry_status serve(Request request) {
  kry_vec conjugate = NULL, product = NULL;
  KRY_TRY(kry_context_refuse(request.ctx, check(&request)));
  // In one task, the exchange can overlap with the interior rows.
  bool is_recorded = false;
  const Structure *structure = request.A->structure;
  kry_status status = structure && structure->sent_rows && request.form == PLAIN
                          ? batch_begin(request.ctx, 0, true, &is_recorded)
                          : KRY_OK;
  if (status == KRY_OK) status = compose(&request, &conjugate, &product);
  kry_vec_destroy(conjugate);
  kry_vec_destroy(product);
  return batch_end(request.ctx, is_recorded, status);
}

kry_status kry_mat_mult(kry_context ctx, kry_mat A, kry_vec x, kry_vec y) {
  return serve((Request){ctx, __func__, PLAIN, A, x, y});
}

kry_status multiply_with_block(kry_context ctx, kry_mat A, const SparseBlock *own, kry_vec x, kry_vec y) {
  return serve((Request){ctx, "kry_mat_mult", PLAIN, A, x, y, .own = own});
}

kry_status kry_mat_mult_transpose(kry_context ctx, kry_mat A, kry_vec x, kry_vec y) {
  return serve((Request){ctx, __func__, TRANSPOSED, A, x, y});
}

kry_status kry_mat_mult_adjoint(kry_context ctx, kry_mat A, kry_vec x, kry_vec y) {
  return serve((Request){ctx, __func__, ADJOINT, A, x, y});
}

kry_status kry_mat_mult_add(kry_context ctx, kry_mat A, kry_vec x, kry_vec z, kry_vec y) {
  return serve((Request){ctx, __func__, PLAIN, A, x, y, z, true});
}

kry_status kry_mat_mult_transpose_add(kry_context ctx, kry_mat A, kry_vec x, kry_vec z, kry_vec y) {
  return serve((Request){ctx, __func__, TRANSPOSED, A, x, y, z, true});
}

kry_status kry_mat_mult_adjoint_add(kry_context ctx, kry_mat A, kry_vec x, kry_vec z, kry_vec y) {
  return serve((Request){ctx, __func__, ADJOINT, A, x, y, z, true});
}

kry_status kry_mat_residual(kry_context ctx, kry_mat A, kry_vec b, kry_vec x, kry_vec r) {
  return serve((Request){ctx, __func__, RESIDUAL, A, x, r, b, true});
}
