// Solving with a triangle.
#include "ops/triangular/triangle.h"

#include "ops/triangular/kernels.h"

[[nodiscard]] static kry_status refresh(kry_context ctx, const char *call, kry_triangle T) {
  if (!T) return missing(call, "T");
  KRY_TRY(check_matrix(ctx, call, "the matrix", T->A));
  if (T->A->structure->id != T->structure_id)
    return kry_error(KRY_ERR_STATE, "%s: the matrix has got a new pattern or storage; create the triangle again", call);
  KRY_TRY(gather_apply(ctx, &T->gather, T->A->values, T->values));
  return T->conjugates ? kry_vec_conjugate(ctx, T->values) : KRY_OK;
}

kry_status kry_triangle_refresh(kry_context ctx, kry_triangle T) {
  return kry_context_refuse(ctx, refresh(ctx, __func__, T));
}

static inline void substitute_rows(kry_type type, const Block *operands) {
  const Triangle *triangle = operands[TRIANGLE].data;
  for (int k = 0; k < triangle->rows; k++)
    substitute_row(type, operands, triangle->is_upper ? triangle->rows - 1 - k : k);
}

// Flattened, so that the commonest type is a constant in its loop.
[[nodiscard]] __attribute__((flatten)) static kry_status substitute_on_cpu(const OpaqueCall *call) {
  if (call->operands[SOLUTION].type == KRY_F64)
    substitute_rows(KRY_F64, call->operands);
  else
    substitute_rows(call->operands[SOLUTION].type, call->operands);
  return KRY_OK;
}

static const Operation solving = {.name = "kry_triangle_solve",
                                  .kind = NODE_OPAQUE,
                                  .multiplies = true,
                                  .on_cpu = substitute_on_cpu,
                                  .library = IF_CUDA(launch_substitution)};

[[nodiscard]] static kry_status take_turn(kry_context ctx, kry_triangle T, int turn, Buffer *rows_done, View x) {
  static const Operation exchange = {.name = "kry_triangle_solve", .kind = NODE_EXCHANGE};
  kry_layout layout = T->A->rows;
  int own_turn = ((const Triangle *)T->pattern->host)->is_upper ? layout->ranks - 1 - layout->rank : layout->rank;
  Buffer *ghosts = NULL;
  // The first rank to go has no ghosts.
  kry_status status = turn > 0 ? call_exchange(ctx, &exchange, x, T->sent_rows, T->ghost_count, &ghosts) : KRY_OK;
  if (status == KRY_OK) {
    Call call;
    call_begin(&call, ctx, &solving);
    call_view(&call, "T", view_whole(!T->sent_rows || turn == own_turn ? T->pattern : T->no_rows), KRY_READ,
              ROLE_OTHER);
    call_view(&call, "T", T->values->view, KRY_READ, ROLE_ANY_ROW);
    call_view(&call, "the ghosts", ghosts ? view_whole(ghosts) : x, KRY_READ, ROLE_ANY_ROW);
    call_view(&call, "the rows that are done", view_whole(rows_done), KRY_WRITE, ROLE_OTHER);
    call_view(&call, "x", x, KRY_READ_WRITE, ROLE_ANY_ROW);
    status = call_submit(&call);
  }
  buffer_unuse(ghosts);
  return status;
}

[[nodiscard]] static kry_status solve(kry_context ctx, kry_triangle T, kry_vec b, kry_vec x, Buffer **copy,
                                      Buffer **rows_done) {
  Call check;
  call_begin(&check, ctx, &solving);
  if (!T) return missing(solving.name, "T");
  call_vector_along(&check, T->A, ALONG_ROWS, "b", b, KRY_READ);
  call_vector_along(&check, T->A, ALONG_COLUMNS, "x", x, KRY_WRITE);
  if (kry_vec_column_count(b) != kry_vec_column_count(x))
    call_refuse(&check, "b has %lld columns, but x has %lld", (long long)kry_vec_column_count(b),
                (long long)kry_vec_column_count(x));
  KRY_TRY(check.status);

  View solution = x->view;
  KRY_TRY(buffer_create(BUFFER_RAW, KRY_F32, kry_layout_local_rows(T->A->rows) + 1, 1, rows_done));
  KRY_TRY(settle_output(&solution, copy));
  KRY_TRY(kry_vec_copy(ctx, b, &(struct kry_vec_s){solution, .is_view = true}));
  for (int turn = 0; turn < (T->sent_rows ? T->A->rows->ranks : 1); turn++)
    KRY_TRY(take_turn(ctx, T, turn, *rows_done, solution));
  return *copy ? copy_view(ctx, NULL, solution, x->view) : KRY_OK;
}

kry_status kry_triangle_solve(kry_context ctx, kry_triangle T, kry_vec b, kry_vec x) {
  Buffer *copy = NULL, *rows_done = NULL;
  kry_status status = solve(ctx, T, b, x, &copy, &rows_done);
  buffer_unuse(copy);
  buffer_unuse(rows_done);
  return kry_context_refuse(ctx, status);
}
