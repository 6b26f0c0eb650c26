// A scatter's moves on the GPU.
#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

[[nodiscard]] kry_status launch_inserts(struct LibraryCall *call);
[[nodiscard]] kry_status launch_additions(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
