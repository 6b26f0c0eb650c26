#include "ops/matrix/arrays.h"

#include "ops/call/call.h"

kry_status check_csr(const char *call, kry_csr csr) {
  if (csr.index_bits != 32 && csr.index_bits != 64)
    return kry_error(KRY_ERR_ARGUMENT, "%s: index_bits is %d, and must be 32 or 64", call, csr.index_bits);
  if (csr.base != 0 && csr.base != 1)
    return kry_error(KRY_ERR_ARGUMENT, "%s: base is %d, and must be 0 or 1", call, csr.base);
  return check_memory(call, csr.memory);
}

kry_status host_array_open(const char *call, UserArray array, HostArray *host) {
  host->data = array.data;
  if (array.count == 0) return KRY_OK;
  KRY_TRY(check_array(call, array.name, array.memory, array.data, array.type));
  if (array.memory != KRY_MEMORY_CUDA) return KRY_OK;
  host->data = host->copy = allocate(array.count, kry_type_size(array.type));
  return host->copy ? KRY_OK : out_of_memory();
}

kry_status host_array_read(kry_context ctx, const char *call, UserArray array, HostArray *host) {
  KRY_TRY(host_array_open(call, array, host));
  return host->copy ? kry_memcpy(ctx, array.data, array.count * kry_type_size(array.type), host->copy) : KRY_OK;
}

kry_status host_array_send(kry_context ctx, UserArray array, const HostArray *host) {
  return host->copy ? kry_memcpy(ctx, host->copy, array.count * kry_type_size(array.type), array.data) : KRY_OK;
}
