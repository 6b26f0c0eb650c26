// A rank's rows as CSR arrays.
#include <stdlib.h>

#include "ops/matrix/arrays.h"
#include "ops/matrix/matrix.h"

enum { STARTS, COLUMNS_OF, VALUES, ARRAYS };

static void store_index(kry_csr csr, int64_t index, void *array, int64_t at) {
  if (array && csr.index_bits == 32) ((int32_t *)array)[at] = (int32_t)(index + csr.base);
  if (array && csr.index_bits == 64) ((int64_t *)array)[at] = index + csr.base;
}

[[nodiscard]] static kry_status fill_arrays(kry_mat A, const char *values, kry_csr csr, const HostArray *arrays) {
  Entry *entries = allocate(A->structure->longest_row, sizeof *entries);
  if (!entries) return out_of_memory();
  size_t size = type_size(A->type);
  store_index(csr, 0, arrays[STARTS].data, 0);
  for (int row = 0, at = 0; row < kry_layout_local_rows(A->rows); row++) {
    for (int k = 0, length = structure_row(A->structure, row, entries); k < length; k++, at++) {
      store_index(csr, entries[k].column, arrays[COLUMNS_OF].data, at);
      if (values && arrays[VALUES].data)
        memcpy((char *)arrays[VALUES].data + at * size, values + entries[k].position * size, size);
    }
    store_index(csr, at, arrays[STARTS].data, row + 1);
  }
  free(entries);
  return KRY_OK;
}

[[nodiscard]] static kry_status export_csr(kry_context ctx, const char *call, kry_mat A, kry_csr csr,
                                           HostArray *arrays) {
  int64_t entries = A->structure->local_entries;
  const UserArray given[] = {
      {"row_start", csr.row_start, csr.memory, index_like(csr), kry_layout_local_rows(A->rows) + 1},
      {"column_of", csr.column_of, csr.memory, index_like(csr), entries},
      {"values", csr.values, csr.memory, A->type, entries}};
  for (int k = 0; k < ARRAYS; k++)
    if (given[k].data) KRY_TRY(host_array_open(call, given[k], &arrays[k]));
  kry_array values = {0};
  if (csr.values) KRY_TRY(kry_vec_get_array(ctx, A->values, KRY_MEMORY_HOST, KRY_READ, &values, NULL));
  kry_status status = fill_arrays(A, values.data, csr, arrays);
  if (csr.values) KRY_TRY(kry_vec_restore_array(ctx, A->values, &values));
  for (int k = 0; k < ARRAYS && status == KRY_OK; k++) status = host_array_send(ctx, given[k], &arrays[k]);
  return status;
}

kry_status kry_mat_export_csr_sized(kry_context ctx, kry_mat A, const kry_csr *given, size_t size) {
  static const char call[] = "kry_mat_export_csr";
  KRY_TRY(context_check_not_recording(ctx, call));
  KRY_TRY(check_matrix(ctx, call, "A", A));
  if (!given) return missing(call, "csr");
  kry_csr csr;
  kry_copy_sized(given, size, &csr, sizeof csr);
  KRY_TRY(check_csr(call, csr));
  if (csr.column_of && csr.index_bits == 32 && kry_layout_rows(A->columns) + csr.base - 1 > INT32_MAX)
    return kry_error(KRY_ERR_ARGUMENT, "%s: A has too many columns for 32 bits", call);
  HostArray arrays[ARRAYS] = {0};
  kry_status status = export_csr(ctx, call, A, csr, arrays);
  for (int k = 0; k < ARRAYS; k++) free(arrays[k].copy);
  return status;
}
