// A gather on the GPU when nothing has been compiled.
#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

[[nodiscard]] kry_status launch_gather(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
