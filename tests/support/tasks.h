// A user's tasks: y += a and calls += 1, in each of its forms, and one that fails.
#pragma once

#include "tests/support/objects.h"

kry_status add_on_host(const kry_array *arrays, void *unused);
// With a function for each device.
kry_status add_by_task(kry_context ctx, unsigned flags, kry_scalar a, kry_vec y, kry_scalar calls);
// Its argument is the message. With NULL it succeeds.
kry_status fail_with(const kry_array *arrays, void *message);
