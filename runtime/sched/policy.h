// Kryloom's StarPU scheduling policy: one queue by priority, and workers that sleep while it has nothing for them.
// StarPU's own policies pick which worker to wake, and leave the others spinning.
#pragma once

#include <starpu.h>

extern struct starpu_sched_policy sleeping_policy;

// The workers must be awake for StarPU to stop.
void policy_wake_for_good(void);
