// From a kernel's text to its binary, by the disk cache or by NVRTC.
#pragma once

#include "runtime/core/status.h"
#include "runtime/core/text.h"
#include "runtime/cuda/kernel_cache.h"

// With `has_plain_c`, functions without a mark are the device's. Adds to the text. The caller frees the binary.
[[nodiscard]] kry_status compile_source(Text *source, int capability, bool has_plain_c, Binary *binary, bool *is_new);
