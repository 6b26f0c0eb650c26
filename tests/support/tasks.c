#include "tests/support/tasks.h"

#include "tests/gpu/kernels.h"

kry_status add_on_host(const kry_array *arrays, void *unused) {
  kry_array y = arrays[0];
  Number added = load_number(arrays[1].data, 0, arrays[1].type);
  for (int64_t j = 0; j < y.columns; j++)
    for (int64_t at = j * y.stride; at < j * y.stride + y.rows; at++)
      store_number(load_number(y.data, at, y.type) + added, y.data, at, y.type);
  ++*(int64_t *)arrays[2].data;
  return KRY_OK;
}

kry_status add_by_task(kry_context ctx, unsigned flags, kry_scalar a, kry_vec y, kry_scalar calls) {
  const kry_access accesses[] = {kry_access_vec(KRY_READ_WRITE, y), kry_access_scalar(KRY_READ, a),
                                 kry_access_scalar(KRY_READ_WRITE, calls)};
  return kry_task(ctx, &(kry_task_description){.host = add_on_host, .cuda = add_on_gpu, .flags = flags}, 3, accesses);
}

kry_status fail_with(const kry_array *arrays, void *message) {
  return message ? kry_error(KRY_ERR_CALLBACK, "%s", (const char *)message) : KRY_OK;
}
