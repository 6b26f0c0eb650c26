// The matrices' built-in kernels.
#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct LibraryCall;

// By cuSPARSE if the blocks are plain CSR, and otherwise as a product of several columns.
[[nodiscard]] kry_status launch_product(struct LibraryCall *call);
[[nodiscard]] kry_status launch_columns(struct LibraryCall *call);
[[nodiscard]] kry_status launch_pieces(struct LibraryCall *call);
[[nodiscard]] kry_status launch_residual(struct LibraryCall *call);
[[nodiscard]] kry_status launch_fold(struct LibraryCall *call);
[[nodiscard]] kry_status launch_sweep(struct LibraryCall *call);

#ifdef __cplusplus
}
#endif
