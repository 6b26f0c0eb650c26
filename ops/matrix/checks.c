// Checking the arguments of calls on matrices.
#include <strings.h>

#include <kryloom/options.h>

#include "ops/matrix/matrix.h"

kry_status check_operator(kry_context ctx, const char *call, const char *name, kry_mat A) {
  KRY_TRY(context_check(ctx, call));
  if (!A) return missing(call, name);
  KRY_TRY(check_layout(ctx, call, name, A->rows));
  if (A->is_unassembled)
    return kry_error(KRY_ERR_STATE, "%s: values have been set in %s, and kry_mat_assemble has not been called", call,
                     name);
  return A->values && !ctx->recording ? check_not_held(call, name, A->values->view.buffer, false) : KRY_OK;
}

kry_status check_has_entries(const char *call, const char *name, kry_mat A) {
  if (!A) return missing(call, name);
  if (A->structure) return KRY_OK;
  kry_error(KRY_ERR_UNSUPPORTED, "%s: %s is a shell, and has no entries", call, name);
  return KRY_ERR_UNSUPPORTED;
}

kry_status check_matrix(kry_context ctx, const char *call, const char *name, kry_mat A) {
  KRY_TRY(check_operator(ctx, call, name, A));
  return check_has_entries(call, name, A);
}

kry_status check_source(kry_context ctx, const char *call, kry_mat source, uint64_t structure_id) {
  KRY_TRY(check_matrix(ctx, call, "a source of B", source));
  if (source->structure->id == structure_id) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "%s: a source of B has got a new pattern or storage; derive B again", call);
}

kry_status check_editable(kry_context ctx, const char *call, kry_mat A) {
  KRY_TRY(check_matrix(ctx, call, "A", A));
  return ctx->recording ? KRY_OK : check_not_held(call, "A", A->values->view.buffer, true);
}

kry_status begin_with(kry_context ctx, const char *call, const char *name, kry_mat A) {
  KRY_TRY(begin_on(ctx, call, kry_mat_row_layout(A)));
  return comm_agree(comm_for(ctx, kry_mat_row_layout(A)), check_matrix(ctx, call, name, A));
}

kry_status check_equal_layouts(const char *call, kry_mat A) {
  if (kry_layout_equal(A->rows, A->columns)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: the row and column layouts of A differ", call);
}

kry_status check_matrix_type(const char *call, kry_type type) {
  return is_floating(type) ? KRY_OK : kry_error(KRY_ERR_ARGUMENT, "%s: the type must be f32, f64, c32 or c64", call);
}

void call_vector_along(Call *call, kry_mat A, Axis axis, const char *name, kry_vec v, kry_access_mode mode) {
  if (!call_vector(call, name, v, mode, ROLE_ANY_ROW)) return;
  kry_layout layout = axis == ALONG_ROWS ? A->rows : A->columns;
  const char *extent = axis == ALONG_ROWS ? "rows" : "columns";
  if (kry_vec_type(v) != A->type)
    call_refuse(call, "%s is %s, but A is %s", name, kry_type_name(kry_vec_type(v)), kry_type_name(A->type));
  else if (kry_layout_rows(kry_vec_layout(v)) != kry_layout_rows(layout))
    call_refuse(call, "%s has %lld rows, but A has %lld %s", name, (long long)kry_layout_rows(kry_vec_layout(v)),
                (long long)kry_layout_rows(layout), extent);
  else if (!kry_layout_equal(kry_vec_layout(v), layout))
    call_refuse(call, "%s is not divided over the ranks as the %s of A are", name, extent);
}

kry_status check_column(kry_context ctx, const char *call, kry_mat A, Axis axis, const char *name, kry_vec v,
                        kry_access_mode mode) {
  Call check;
  call_begin(&check, ctx, &(Operation){.name = call});
  call_vector_along(&check, A, axis, name, v, mode);
  if (kry_vec_column_count(v) != 1) call_refuse(&check, "%s must have one column", name);
  if (kry_vec_shares_entries(v, A->values)) call_refuse(&check, "%s is the values of A", name);
  return check.status;
}

kry_status check_number(kry_context ctx, const char *call, kry_mat A, const char *name, kry_scalar s,
                        kry_access_mode mode) {
  Call check;
  call_begin(&check, ctx, &(Operation){.name = call});
  const Argument *number = call_scalar(&check, name, s, mode);
  if (!number) return check.status;
  if (!argument_is_single(number)) call_refuse(&check, "%s must be 1 x 1", name);
  if (mode == KRY_READ && type_domain(number->type) > type_domain(A->type))
    call_refuse(&check, "%s is complex, but A is real", name);
  if (mode == KRY_WRITE && !is_floating(number->type)) call_refuse(&check, "%s must be real or complex", name);
  return check.status;
}

const char *kry_storage_name(kry_storage storage) {
  static const char *const names[] = {"auto", "csr", "sell", "ell", "hyb", "bsr"};
  static_assert(LENGTH(names) == KRY_STORAGE_BSR + 1);
  return (unsigned)storage < LENGTH(names) ? names[storage] : "unknown";
}

[[nodiscard]] static kry_status read_storage(kry_context ctx, const char *option, kry_storage *storage) {
  const char *name = NULL;
  KRY_TRY(kry_options_get_string(ctx, option, &name));
  if (!name) return KRY_OK;
  for (*storage = KRY_STORAGE_AUTO; *storage <= KRY_STORAGE_BSR; ++*storage)
    if (strcasecmp(name, kry_storage_name(*storage)) == 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s needs auto, csr, sell, ell, hyb or bsr, not '%s'", option, name);
}

static Shape shape_with(Wish own, kry_storage ghost_storage, kry_layout rows, kry_layout columns) {
  own.block_size = rows->block_size == columns->block_size ? rows->block_size : 1;
  Wish ghost = own;
  ghost.storage = ghost_storage;
  return (Shape){rows->plain ? rows->plain : rows, columns->plain ? columns->plain : columns, own, ghost};
}

static Wish wish_for(kry_context ctx, kry_storage storage, kry_layout rows, kry_type type) {
  return (Wish){storage, 1, type_size(type), kry_context_device_for(ctx, rows) == KRY_DEVICE_CUDA};
}

kry_status shape_from_options(kry_context ctx, const char *call, kry_layout rows, kry_layout columns, kry_type type,
                              Shape *shape) {
  KRY_TRY(check_layout(ctx, call, "the row layout", rows));
  KRY_TRY(check_layout(ctx, call, "the column layout", columns));
  if (columns->ranks != rows->ranks)
    return kry_error(KRY_ERR_ARGUMENT, "%s: one layout is private, and the other is not", call);
  KRY_TRY(check_matrix_type(call, type));

  kry_storage own = KRY_STORAGE_AUTO;
  KRY_TRY(read_storage(ctx, "-mat_storage_format", &own));
  KRY_TRY(read_storage(ctx, "-mat_cusparse_storage_format", &own));
  KRY_TRY(read_storage(ctx, "-mat_cusparse_mult_storage_format", &own));
  kry_storage ghost = own;
  KRY_TRY(read_storage(ctx, "-mat_cusparse_mult_diag_storage_format", &own));
  KRY_TRY(read_storage(ctx, "-mat_cusparse_mult_offdiag_storage_format", &ghost));
  *shape = shape_with(wish_for(ctx, own, rows, type), ghost, rows, columns);
  return KRY_OK;
}

Shape shape_like(kry_context ctx, kry_mat A, kry_layout rows, kry_layout columns) {
  const Shape *shape = &A->structure->shape;
  return shape_with(wish_for(ctx, shape->own.storage, rows, A->type), shape->ghost.storage, rows, columns);
}

kry_status check_matrix_size(int64_t rows, int64_t entries, kry_type type) {
  if (entries > MAX_LOCAL_ROWS)
    return kry_error(KRY_ERR_UNSUPPORTED, "a rank would hold %lld entries, and the limit is %d", (long long)entries,
                     MAX_LOCAL_ROWS);
  // Assembly makes another copy, and the system promises memory that it does not have.
  double bytes = 24.0 * (double)rows + (double)entries * (12 + 2.0 * type_size(type));
  if (bytes <= (double)physical_memory()) return KRY_OK;
  return kry_error(KRY_ERR_MEMORY, "assembling %lld rows with %lld entries needs %.3g GB, and this machine has %.3g GB",
                   (long long)rows, (long long)entries, 1e-9 * bytes, 1e-9 * (double)physical_memory());
}
