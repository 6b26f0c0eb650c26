// Kernels whose text an operation writes. Equal texts share one, which stays loaded until the library is finalised.
#pragma once

#include "runtime/core/text.h"
#include "runtime/graph/operation.h"

// What such a text starts with.
const char *own_kernel_prelude(void);
// The text defines `kry_own`, and may hold plain C. The first only fills the disk cache, and needs no GPU.
[[nodiscard]] kry_status own_kernel_compile(Text *source, int capability);
[[nodiscard]] kry_status own_kernel_load(Text *source, size_t shared_bytes, void **kernel);
[[nodiscard]] kry_status own_kernel_launch(void *kernel, const OpaqueCall *call, int64_t blocks, int threads,
                                           size_t shared_bytes, void *argument);
void own_kernels_unload(void);
