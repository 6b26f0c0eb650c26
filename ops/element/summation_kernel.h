#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

[[nodiscard]] kry_status launch_summation(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
