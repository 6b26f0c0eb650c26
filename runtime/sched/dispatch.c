#include "runtime/sched/dispatch.h"

#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/core/profile.h"
#include "runtime/cpu/team.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/bookings.h"
#include "runtime/sched/task.h"

enum { MAX_LAUNCHES = 1024, MAX_TASKS_AHEAD = 64 };
// Past this much memory that only launches keep, a caller stays just far enough ahead to keep the workers busy.
enum { MAX_ABANDONED_BYTES = 1 << 30, FEW_LAUNCHES = 4 };

static constexpr double seconds_of_polling = 100e-6;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t launch_ended = PTHREAD_COND_INITIALIZER;
static Launch *oldest, *newest;

static int held_count, unsubmitted_count, buffer_waiters;
static uint64_t scan, last_serial;
static Queue orphans; // only counts the launches of all contexts that have gone

static void task_ended(Launch *launch, const Task *task);

static void drop_queue(Queue *queue) {
  if (queue && --queue->references == 0) free(queue);
}

static void end_launch(Launch *launch) {
  *(launch->previous ? &launch->previous->next : &oldest) = launch->next;
  *(launch->next ? &launch->next->previous : &newest) = launch->previous;
  for (int slot = 0; launch->plan && slot < launch->plan->slot_count; slot++) {
    launch->buffers[slot]->launches--;
    buffer_release(launch->buffers[slot]);
  }
  plan_release(launch->plan);
  booking_close(launch->booking, &launch->issued);
  if (launch->listener.tell) launch->listener.tell(launch->listener.self, 0, 0);

  Queue *queue = launch->queue;
  if (queue && !queue->failure) queue->failure = launch->failure;
  int unfinished = queue ? --queue->unfinished : 0;
  bool has_made_room = unfinished == MAX_LAUNCHES / 2;
  if (queue && queue->is_orphan && --orphans.unfinished == MAX_LAUNCHES / 2) has_made_room = true;
  drop_queue(queue);
  drop_queue(launch->awaited);
  if (launch->completion) {
    launch->completion->failure = launch->failure;
    funnel_close(&launch->completion->funnel);
  }
  // Waking a caller for every launch would take its core from the workers.
  if (unfinished == 0 || has_made_room || buffer_waiters > 0) pthread_cond_broadcast(&launch_ended);
  free(launch->buffers);
  free(launch->literals);
  free(launch);
}

static void submit(Launch *launch, const Task *task) {
  const Failure *failure = failure_capture(task_submit(launch, task, task_ended), NULL);
  if (!failure) {
    launch->tasks_in_flight++;
    if (task != &launch->plan->whole && launch_waits_for(task)) launch->awaited_task = task;
  } else if (task == &launch->plan->whole) {
    marks_set(task, launch->buffers, launch->failure);
  } else {
    launch->failure = failure;
    launch->is_abandoned = true;
  }
}

// Submits tasks until one must be waited for. True if the launch has ended, and is gone.
static bool advance(Launch *launch) {
  const Plan *plan = launch->plan;
  while (launch->state == LAUNCH_STEPPING) {
    // The last task need not be waited for, unless its failure would have other tasks' outputs marked.
    bool is_last = launch->next_task == plan->task_count;
    if (launch->awaited_task && (!is_last || (launch->awaited_task->has_control && plan->task_count > 1))) return false;
    if (!launch->awaited_task && launch->is_abandoned) {
      submit(launch, &plan->whole);
      is_last = true;
    }
    if (is_last) {
      launch->state = LAUNCH_SUBMITTED;
      unsubmitted_count--;
      break;
    }

    const Task *task = &plan->tasks[launch->next_task];
    if (task->kind == TASK_LOOP_END && launch->tasks_in_flight > MAX_TASKS_AHEAD) return false;
    bool runs = is_running(launch->control.off, task->depth);
    if (task->kind == (runs ? TASK_LOOP_END : TASK_LOOP_BEGIN)) launch->next_task = task->partner;
    launch->next_task++;
    if (runs && task->kind <= TASK_HOST) submit(launch, task);
  }
  if (launch->tasks_in_flight > 0) return false;
  end_launch(launch);
  return true;
}

static bool communicates(const Launch *launch) {
  return launch->plan && launch->plan->whole.communicates;
}

// A thread's messages go out in call order, as do all those on one communicator.
static bool must_wait_to_communicate(const Launch *launch) {
  for (const Launch *earlier = launch->previous; earlier && communicates(launch); earlier = earlier->previous)
    if (communicates(earlier) &&
        (earlier->channel.comm == launch->channel.comm || pthread_equal(earlier->caller, launch->caller)))
      return true;
  return false;
}

static bool must_wait(const Launch *launch) {
  if (launch->queue && launch->queue->fenced_in_scan == scan) return true;
  if (launch->awaited) return launch->awaited->busy_in_scan == scan;
  for (int k = 0; launch->plan && k < launch->plan->whole.access_count; k++) {
    const Access *access = &launch->plan->whole.accesses[k];
    const Buffer *buffer = launch->buffers[access->slot];
    if (buffer->written_in_scan == scan || (access->writes && buffer->read_in_scan == scan)) return true;
  }
  return must_wait_to_communicate(launch);
}

// Leaves word, for the launches after it in this scan, of what they may not overtake.
static void stake_claims(const Launch *launch) {
  if (launch->queue) launch->queue->busy_in_scan = scan;
  if (launch->queue && launch->awaited) launch->queue->fenced_in_scan = scan;
  for (int k = 0; launch->plan && launch->state != LAUNCH_SUBMITTED && k < launch->plan->whole.access_count; k++) {
    const Access *access = &launch->plan->whole.accesses[k];
    Buffer *buffer = launch->buffers[access->slot];
    *(access->writes ? &buffer->written_in_scan : &buffer->read_in_scan) = scan;
  }
}

// True if the launch has ended, and is gone.
static bool start(Launch *launch) {
  held_count--;
  launch->state = LAUNCH_STEPPING;
  if (launch->queue) fence_merge(&launch->queue->follows, &launch->follows);
  if (launch->plan) return advance(launch);
  if (launch->queue && launch->awaited) {
    fence_merge(&launch->awaited->issued, &launch->queue->follows);
    fence_merge(&launch->awaited->issued, &launch->queue->issued);
    if (launch->takes_failure) launch->failure = launch->awaited->failure;
  }
  unsubmitted_count--;
  end_launch(launch);
  return true;
}

static void start_what_can(void) {
  scan++;
  for (Launch *launch = oldest, *next; launch && held_count > 0; launch = next) {
    next = launch->next;
    bool has_ended = launch->state == LAUNCH_HELD && !must_wait(launch) && start(launch);
    if (!has_ended) stake_claims(launch);
  }
}

static void task_ended(Launch *launch, const Task *task) {
  pthread_mutex_lock(&lock);
  launch->tasks_in_flight--;
  if (task == launch->awaited_task) launch->awaited_task = NULL;
  LaunchState before = launch->state;
  if (advance(launch) || launch->state != before) start_what_can();
  pthread_mutex_unlock(&lock);
}

void dispatch(Launch *launch) {
  pthread_mutex_lock(&lock);
  launch->serial = ++last_serial;
  launch->previous = newest;
  *(newest ? &newest->next : &oldest) = launch;
  newest = launch;

  held_count++;
  for (int slot = 0; launch->plan && slot < launch->plan->slot_count; slot++) launch->buffers[slot]->launches++;
  if (launch->awaited) launch->awaited->references++;
  if (launch->queue) {
    launch->queue->references++;
    launch->queue->unfinished++;
  }
  if (unsubmitted_count++ == 0 && launch->plan && !communicates(launch))
    start(launch);
  else
    start_what_can();
  pthread_mutex_unlock(&lock);
}

kry_status dispatch_fence(Queue *queue, Queue *awaited, bool takes_failure) {
  Launch *fence = calloc(1, sizeof *fence);
  if (!fence) return out_of_memory();
  fence->queue = queue;
  fence->awaited = awaited;
  fence->takes_failure = takes_failure;
  dispatch(fence);
  return KRY_OK;
}

static bool keeps_too_much(const Queue *queue) {
  return queue->unfinished > FEW_LAUNCHES && buffers_abandoned_bytes() > MAX_ABANDONED_BYTES;
}

void queue_wait_for_room(Queue *queue, const char *stage, const char *call) {
  bool is_full = queue->unfinished >= MAX_LAUNCHES;
  if (!is_full && !keeps_too_much(queue)) return;
  int64_t began = profile_clock();
  pthread_mutex_lock(&lock);
  while (is_full && queue->unfinished > MAX_LAUNCHES / 2) pthread_cond_wait(&launch_ended, &lock);
  buffer_waiters++;
  while (keeps_too_much(queue)) pthread_cond_wait(&launch_ended, &lock);
  buffer_waiters--;
  pthread_mutex_unlock(&lock);
  profile_add_wait(stage, call, "the caller is too far ahead", began);
}

void dispatch_wait_for_orphans(const char *stage, const char *call) {
  queue_wait_for_room(&orphans, stage, call);
}

void dispatch_wait_for_buffer(const Buffer *buffer) {
  pthread_mutex_lock(&lock);
  buffer_waiters++;
  while (buffer->launches > 0) pthread_cond_wait(&launch_ended, &lock);
  buffer_waiters--;
  pthread_mutex_unlock(&lock);
}

static bool writes(const Launch *launch, const Buffer *buffer) {
  for (int k = 0; launch->plan && k < launch->plan->whole.access_count; k++) {
    const Access *access = &launch->plan->whole.accesses[k];
    if (access->writes && launch->buffers[access->slot] == buffer) return true;
  }
  return false;
}

bool dispatch_has_written(const Buffer *buffer) {
  pthread_mutex_lock(&lock);
  const Launch *writer = buffer->launches > 0 ? oldest : NULL;
  while (writer && !writes(writer, buffer)) writer = writer->next;
  Fence written = writer ? (Fence){0} : buffer->written;
  pthread_mutex_unlock(&lock);
  return !writer && fence_is_passed(&written);
}

// The last of them to end leaves its queue idle.
void dispatch_drain(const Comm *comm) {
  pthread_mutex_lock(&lock);
  for (const Launch *launch = oldest; launch;) {
    if (launch->channel.comm == comm) {
      pthread_cond_wait(&launch_ended, &lock);
      launch = oldest;
    } else {
      launch = launch->next;
    }
  }
  pthread_mutex_unlock(&lock);
}

Queue *queue_create(void) {
  Queue *queue = calloc(1, sizeof *queue);
  if (queue) queue->references = 1;
  return queue;
}

void queue_release(Queue *queue) {
  if (!queue) return;
  pthread_mutex_lock(&lock);
  queue->is_orphan = true;
  orphans.unfinished += queue->unfinished;
  drop_queue(queue);
  pthread_mutex_unlock(&lock);
}

bool queue_is_idle(Queue *queue) {
  pthread_mutex_lock(&lock);
  bool is_idle = queue->unfinished == 0;
  pthread_mutex_unlock(&lock);
  return is_idle && fence_is_passed(&queue->issued);
}

void queue_wait_for_launches(Queue *queue) {
  // Enqueueing takes less time than waking up.
  double began = seconds_now();
  while (gpu_is_present() && queue->unfinished > 0 && seconds_now() - began < seconds_of_polling) sched_yield();
  Confinement confinement = queue->unfinished > 0 ? team_confine_caller() : (Confinement){0};
  pthread_mutex_lock(&lock);
  while (queue->unfinished > 0) pthread_cond_wait(&launch_ended, &lock);
  pthread_mutex_unlock(&lock);
  team_free_caller(&confinement);
}

const Failure *queue_wait(Queue *queue) {
  queue_wait_for_launches(queue);
  pthread_mutex_lock(&lock);
  const Failure *failure = queue->failure;
  queue->failure = NULL;
  pthread_mutex_unlock(&lock);
  return failure;
}

Milestone milestone_take(Queue *queue) {
  pthread_mutex_lock(&lock);
  queue->references++;
  Milestone milestone = {queue, last_serial};
  pthread_mutex_unlock(&lock);
  return milestone;
}

static bool is_reached(Milestone milestone) {
  for (const Launch *launch = oldest; launch && launch->serial <= milestone.last_serial; launch = launch->next)
    if (launch->queue == milestone.queue) return false;
  return true;
}

void milestone_wait(Milestone milestone) {
  pthread_mutex_lock(&lock);
  buffer_waiters++;
  while (!is_reached(milestone)) pthread_cond_wait(&launch_ended, &lock);
  buffer_waiters--;
  pthread_mutex_unlock(&lock);
  // A device that cannot be waited for runs nothing any more.
  (void)fence_wait(&milestone.queue->issued);
}

void milestone_drop(Milestone milestone) {
  pthread_mutex_lock(&lock);
  drop_queue(milestone.queue);
  pthread_mutex_unlock(&lock);
}
