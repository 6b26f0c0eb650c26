// Random entries on the GPU when nothing has been compiled.
#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

[[nodiscard]] kry_status launch_random(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
