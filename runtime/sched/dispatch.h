// StarPU orders tasks as they are submitted, but a stepped loop's are not known in advance. The dispatcher submits
// each launch as far as it can, and holds back later ones that would overtake it, so that the caller need not wait.
#pragma once

#include "runtime/sched/launch.h"

Queue *queue_create(void);
void queue_release(Queue *queue);
bool queue_is_idle(Queue *queue);
// A launch has ended when its work has been enqueued; the queue's `issued` says when that is done.
void queue_wait_for_launches(Queue *queue);
// The same. Returns, and forgets, the first failure since the last wait.
const Failure *queue_wait(Queue *queue);

// The launches that a queue had at some time. It keeps the queue until it is dropped.
typedef struct {
  Queue *queue;
  uint64_t last_serial;
} Milestone;

Milestone milestone_take(Queue *queue);
// On the GPU too.
void milestone_wait(Milestone milestone);
void milestone_drop(Milestone milestone);

// Takes the launch, with its references to the plan and the buffers.
void dispatch(Launch *launch);
[[nodiscard]] kry_status dispatch_fence(Queue *queue, Queue *awaited, bool takes_failure);
// Holds back a caller who is far ahead of the workers.
void queue_wait_for_room(Queue *queue, const char *stage, const char *call);
// The same for one who keeps making contexts, and destroying them with their work unfinished.
void dispatch_wait_for_orphans(const char *stage, const char *call);
void dispatch_wait_for_buffer(const Buffer *buffer);
// Whether the launches that write it have ended, on the GPU too.
bool dispatch_has_written(const Buffer *buffer);
// Waits for every launch that uses the communicator.
void dispatch_drain(const Comm *comm);
