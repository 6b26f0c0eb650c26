#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

[[nodiscard]] kry_status launch_substitution(struct LibraryCall *call);
[[nodiscard]] kry_status launch_factoring(struct LibraryCall *call);
[[nodiscard]] kry_status launch_tridiagonal(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
