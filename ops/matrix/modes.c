// A matrix's near-null space.
#include "ops/matrix/modes.h"

#include <stdlib.h>

#include <kryloom/coarsen.h>

kry_status modes_share(kry_context ctx, kry_mat A, kry_mat B) {
  if (!A->modes || !kry_layout_equal(A->columns, B->columns)) return KRY_OK;
  if (type_domain(kry_vec_type(A->modes)) > type_domain(B->type)) return KRY_OK;
  return kry_vec_columns_view(ctx, A->modes, kry_int(0), kry_int(kry_vec_column_count(A->modes)), &B->modes);
}

kry_vec kry_mat_near_null_space(kry_mat A) {
  return A ? A->modes : NULL;
}

[[nodiscard]] static kry_status begin_setting(kry_context ctx, const char *call, kry_mat A) {
  KRY_TRY(context_check_not_recording(ctx, call));
  return begin_with(ctx, call, "A", A);
}

// Takes `modes` in any case.
[[nodiscard]] static kry_status keep(kry_context ctx, kry_status status, kry_vec modes, kry_mat A) {
  status = comm_agree(comm_for(ctx, A->rows), status);
  kry_vec_destroy(status == KRY_OK ? A->modes : modes);
  if (status == KRY_OK) A->modes = modes;
  return kry_context_refuse(ctx, status);
}

[[nodiscard]] static kry_status copy_modes(kry_context ctx, const char *call, kry_vec modes, kry_mat A, kry_vec *copy) {
  int64_t count = kry_vec_column_count(modes);
  if (count < 1 || count > MAX_MODES)
    return kry_error(KRY_ERR_ARGUMENT, "%s: there must be 1 to %d modes, not %lld", call, MAX_MODES, (long long)count);
  if (!kry_layout_equal(kry_vec_layout(modes), A->columns))
    return kry_error(KRY_ERR_ARGUMENT, "%s: the modes do not have the column layout of A", call);
  bool is_complex = type_domain(kry_vec_type(modes)) == DOMAIN_COMPLEX;
  if (is_complex && type_domain(A->type) != DOMAIN_COMPLEX)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the modes are complex, but A is real", call);
  KRY_TRY(kry_vec_create(ctx, A->columns, is_complex ? KRY_C64 : KRY_F64, count, copy));
  return kry_vec_convert(ctx, modes, *copy);
}

kry_status kry_mat_set_near_null_space(kry_context ctx, kry_vec modes, kry_mat A) {
  KRY_TRY(kry_context_refuse(ctx, begin_setting(ctx, __func__, A)));
  kry_vec copy = NULL;
  kry_status status = modes ? copy_modes(ctx, __func__, modes, A, &copy) : KRY_OK;
  return keep(ctx, status, copy, A);
}

// A translation along each axis, and then a rotation in the plane of each pair.
static void fill_rigid_modes(int dimension, int64_t rows, const double *coordinates, double *modes) {
  for (int64_t row = 0; row < rows; row++) modes[row % dimension * rows + row] = 1;
  double *rotation = modes + dimension * rows;
  for (int axis = 0; axis < dimension; axis++) {
    for (int other = axis + 1; other < dimension; other++, rotation += rows) {
      for (int64_t node = 0; node < rows; node += dimension) {
        rotation[node + axis] = -coordinates[node + other];
        rotation[node + other] = coordinates[node + axis];
      }
    }
  }
}

[[nodiscard]] static kry_status check_coordinates(const char *call, int dimension, const double *coordinates,
                                                  kry_layout layout) {
  if (dimension < 1 || dimension > 3)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the dimension must be 1 to 3, not %d", call, dimension);
  if (dimension != layout->block_size)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the dimension is %d, but the block size of A is %lld", call, dimension,
                     (long long)layout->block_size);
  for (int64_t row = 0; row < kry_layout_local_rows(layout); row++) {
    if (!coordinates) return missing(call, "coordinates");
    if (!isfinite(coordinates[row]))
      return kry_error(KRY_ERR_ARGUMENT, "%s: a coordinate of node %lld (counting from 0) is not finite", call,
                       (long long)(kry_layout_first_row(layout) + row) / dimension);
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status make_rigid_modes(kry_context ctx, int dimension, const double *coordinates,
                                                 kry_layout layout, kry_vec *modes) {
  int64_t rows = kry_layout_local_rows(layout), count = dimension * (dimension + 1) / 2;
  KRY_TRY(kry_vec_create(ctx, layout, KRY_F64, count, modes));
  double *entries = allocate(rows * count, sizeof *entries);
  if (!entries) return out_of_memory();
  fill_rigid_modes(dimension, rows, coordinates, entries);
  kry_status status = kry_vec_set_values(ctx, entries, *modes);
  free(entries);
  return status;
}

kry_status kry_mat_set_coordinates(kry_context ctx, int dimension, const double *coordinates, kry_mat A) {
  KRY_TRY(kry_context_refuse(ctx, begin_setting(ctx, __func__, A)));
  kry_vec modes = NULL;
  kry_status status = check_coordinates(__func__, dimension, coordinates, A->columns);
  if (status == KRY_OK) status = make_rigid_modes(ctx, dimension, coordinates, A->columns, &modes);
  return keep(ctx, status, modes, A);
}
