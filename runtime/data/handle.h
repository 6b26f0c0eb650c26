// A buffer as StarPU sees it. The data interface is Kryloom's own, so that a copy waits for the buffer's fences, is
// counted, and touches nothing between the columns of a user's array.
#pragma once

#include "runtime/data/buffer.h"

// StarPU's number for the GPU's memory.
void handles_use_gpu(unsigned memory_node);

void handle_register(Buffer *buffer);
// If it `goes_home`, the entries are first copied there.
void handle_unregister(Buffer *buffer, bool goes_home);

// From one of the interfaces that a task is given.
void *handle_address_in(void *replica);
// Whether the copy there holds the entries, as the tasks that have ended left them.
bool handle_is_valid(const Buffer *buffer, bool on_gpu);

// Keeps a valid copy where it is, and other tasks away from it, until handle_release. Returns its address.
void *handle_acquire(Buffer *buffer, bool on_gpu, bool writes);
void handle_release(Buffer *buffer, bool on_gpu);

// Puts the buffer's last copy in that direction into the profile, if nothing has yet.
void handle_explain_copy(Buffer *buffer, bool to_gpu, const char *stage, const char *call);
