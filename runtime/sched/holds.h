// Arrays that the user has got, and not yet restored.
#pragma once

#include "runtime/sched/context.h"

// Makes a fixed view valid on the host or the GPU, and waits for that; on the GPU, until it is enqueued.
[[nodiscard]] kry_status bring_view(kry_context ctx, const View *view, bool to_gpu, kry_access_mode mode);
// The node that does so.
[[nodiscard]] kry_status add_bringing_node(Graph *graph, const View *view, bool to_gpu, kry_access_mode mode);

// `owner` is the handle that the array is restored through.
[[nodiscard]] kry_status hold_begin(kry_context ctx, const void *owner, const View *view, bool on_gpu,
                                    kry_access_mode mode, kry_array *array);
// A hold that is found ends, even if it fails a check.
[[nodiscard]] kry_status hold_end(kry_context ctx, const void *owner, const void *data, bool *was_found);
// Before a context ends: lets any other of its family restore its arrays, after what is now on its stream.
[[nodiscard]] kry_status holds_outlive(kry_context ctx);

// These end the holds that were never restored, which -kry_check reports.
void holds_forget_owner(const void *owner);
void holds_forget_buffer(Buffer *buffer);
void holds_forget_family(const Family *family);
