// The caller's arrays, in any memory, as set-up on the host reads and writes them.
#pragma once

#include <kryloom/assembly.h>

typedef struct {
  const char *name;
  void *data;
  kry_memory memory;
  kry_type type; // gives only the size of an entry
  int64_t count;
} UserArray;

// Start from {0}, and free `copy`, which is NULL unless the array is on the GPU.
typedef struct {
  void *data, *copy;
} HostArray;

[[nodiscard]] kry_status host_array_read(kry_context ctx, const char *call, UserArray array, HostArray *host);
// The two halves of writing it.
[[nodiscard]] kry_status host_array_open(const char *call, UserArray array, HostArray *host);
[[nodiscard]] kry_status host_array_send(kry_context ctx, UserArray array, const HostArray *host);

[[nodiscard]] kry_status check_csr(const char *call, kry_csr csr);

static inline kry_type index_like(kry_csr csr) {
  return csr.index_bits == 32 ? KRY_F32 : KRY_INT;
}
