#include "tools/command/modes.h"

#include <stdio.h>
#include <stdlib.h>

#include "tools/command/files.h"

kry_status inspect_modes(const Arguments *arguments, int64_t rows, int *dimension) {
  kry_file_info info = {0};
  if (arguments->coordinates && arguments->modes)
    return kry_error(KRY_ERR_ARGUMENT, "give -coordinates or -near_null_space, not both");
  if (arguments->modes) return inspect_input(arguments->modes, NULL, &info);
  if (!arguments->coordinates) return KRY_OK;
  KRY_TRY(inspect_input(arguments->coordinates, NULL, &info));
  if (info.columns < 1 || info.columns > 3 || rows % info.columns != 0 || info.rows != rows / info.columns)
    return kry_error(KRY_ERR_ARGUMENT,
                     "%s: it is %lld x %lld; -coordinates needs a row for each node, 1 to 3 columns, and as many "
                     "numbers as the matrix has rows, %lld",
                     arguments->coordinates, (long long)info.rows, (long long)info.columns, (long long)rows);
  *dimension = (int)info.columns;
  return KRY_OK;
}

kry_status suggest_block_size(kry_context ctx, int dimension) {
  const char *given = NULL;
  char text[16];
  KRY_TRY(kry_options_get_string(ctx, "-mat_block_size", &given));
  if (given || dimension == 0) return KRY_OK;
  snprintf(text, sizeof text, "%d", dimension);
  return kry_options_set(ctx, "-mat_block_size", text);
}

[[nodiscard]] static kry_status set_coordinates(kry_context ctx, kry_vec table, kry_mat A) {
  int64_t nodes = kry_layout_local_rows(kry_vec_layout(table)), dimension = kry_vec_column_count(table);
  double *by_axis = calloc(2 * nodes * dimension + 1, sizeof(double));
  if (!by_axis) return kry_context_agree(ctx, kry_error(KRY_ERR_MEMORY, "out of host memory"));
  double *by_node = by_axis + nodes * dimension;
  kry_status status = kry_context_agree(ctx, kry_vec_get_values(ctx, table, by_axis));
  for (int64_t k = 0; k < nodes * dimension; k++) by_node[k] = by_axis[k % dimension * nodes + k / dimension];
  if (status == KRY_OK) status = kry_mat_set_coordinates(ctx, (int)dimension, by_node, A);
  free(by_axis);
  return status;
}

[[nodiscard]] static kry_status load_coordinates(kry_context ctx, const char *path, int dimension, kry_mat A) {
  kry_layout rows = kry_mat_column_layout(A), nodes = NULL;
  kry_vec table = NULL;
  if (kry_layout_block_size(rows) != dimension)
    return kry_error(KRY_ERR_ARGUMENT, "%s: it has %d coordinates for a node, but the block size is %lld", path,
                     dimension, (long long)kry_layout_block_size(rows));
  KRY_TRY(kry_layout_create_local(ctx, kry_layout_local_rows(rows) / dimension, &nodes));
  kry_status status = kry_vec_load(ctx, path, nodes, KRY_F64, &table);
  if (status == KRY_OK) status = set_coordinates(ctx, table, A);
  kry_vec_destroy(table);
  kry_layout_destroy(nodes);
  return status;
}

kry_status load_modes(kry_context ctx, const Arguments *arguments, int dimension, kry_mat A) {
  if (arguments->coordinates) return load_coordinates(ctx, arguments->coordinates, dimension, A);
  if (!arguments->modes) return KRY_OK;
  kry_vec modes = NULL;
  bool is_real = kry_type_real(kry_mat_type(A)) == kry_mat_type(A);
  KRY_TRY(kry_vec_load(ctx, arguments->modes, kry_mat_column_layout(A), is_real ? KRY_F64 : KRY_C64, &modes));
  kry_status status = kry_mat_set_near_null_space(ctx, modes, A);
  kry_vec_destroy(modes);
  return status == KRY_OK ? KRY_OK : kry_error(status, "%s: %s", arguments->modes, kry_error_message());
}
