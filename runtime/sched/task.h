// A plan's tasks as StarPU tasks.
#pragma once

#include "runtime/sched/launch.h"

typedef void TaskEnded(Launch *launch, const Task *task);

// Under the dispatcher's lock. With the plan's `whole`, the task only marks all the outputs as failed.
[[nodiscard]] kry_status task_submit(Launch *launch, const Task *task, TaskEnded *ended);

struct starpu_task;
// Whether a task that StarPU takes for ready would keep its worker waiting for the GPU: to copy a buffer, or to follow
// another context.
bool task_awaits_gpu(const struct starpu_task *task);
// The GPU memory that it needs; 0 for any other.
size_t task_gpu_bytes(const struct starpu_task *task);
// StarPU 1.4 caps the priority of each task at 0 as it is submitted.
int task_priority(const struct starpu_task *task);
