// The kernels that are compiled with the library.
#pragma once

#include "runtime/cuda/library.h"

#ifdef __cplusplus
extern "C" {
#endif

// A pointwise node, or this rank's part of a reduction, which it leaves in the work's sums.
[[nodiscard]] kry_status builtin_rows(const NodeCall *call, kry_type type, int blocks, cudaStream_t stream);
// A scalar or control node, or the end of a reduction.
[[nodiscard]] kry_status builtin_scalar(const NodeCall *call, cudaStream_t stream);
[[nodiscard]] kry_status builtin_set_control(const Control *from, Control *on_device, cudaStream_t stream);
// Copies the rows that an exchange node sends, column after column.
[[nodiscard]] kry_status builtin_pack(const NodeCall *call, void *packed, cudaStream_t stream);
// Tells a graph's loop node whether the body at `depth` is still running, without a fault.
[[nodiscard]] kry_status builtin_set_condition(cudaGraphConditionalHandle handle, const Control *control, int depth,
                                               cudaStream_t stream);

[[nodiscard]] kry_status builtin_begin_meter(const Meter *blank, Meter *meter, cudaStream_t stream);
// For the work's step, if `depth` is running. A panel without data is none.
[[nodiscard]] kry_status builtin_stamp(const Work *work, int depth, const BoundOperand *panel, cudaStream_t stream);
// `control` may be NULL.
[[nodiscard]] kry_status builtin_end_meter(Meter *meter, const Control *control, Meter *on_host, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
