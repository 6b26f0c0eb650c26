#include "runtime/core/timeline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "runtime/core/common.h"
#include "runtime/core/profile.h"
#include "runtime/core/status.h"

enum { MOST_SPANS = 200000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Span *all_spans;
static int span_count, span_capacity;
static int64_t spans_dropped, host_minus_gpu = INT64_MIN;
static thread_local char own_lane[32];

void timeline_add(Span span) {
  if (!profile_is_on()) return;
  pthread_mutex_lock(&lock);
  if (span_count < MOST_SPANS && reserve(&all_spans, &span_capacity, span_count + 1, sizeof span))
    all_spans[span_count++] = span;
  else
    spans_dropped++;
  pthread_mutex_unlock(&lock);
}

void timeline_clear(void) {
  pthread_mutex_lock(&lock);
  free(all_spans);
  all_spans = NULL;
  span_count = span_capacity = 0;
  spans_dropped = 0;
  host_minus_gpu = INT64_MIN;
  pthread_mutex_unlock(&lock);
}

void timeline_name_thread(const char *kind, int number) {
  snprintf(own_lane, sizeof own_lane, "%s %d", kind, number);
}

const char *timeline_own_lane(void) {
  static atomic_int callers;
  if (!own_lane[0]) timeline_name_thread("caller", callers++);
  return profile_text(own_lane);
}

// A kernel that starts on an idle stream gives the closest bound.
void timeline_compare_clocks(int64_t on_host, int64_t on_gpu) {
  pthread_mutex_lock(&lock);
  host_minus_gpu = max64(host_minus_gpu, on_host - on_gpu);
  pthread_mutex_unlock(&lock);
}

kry_status timeline_copy(Span **spans, int *count, int64_t *dropped) {
  struct timespec today;
  clock_gettime(CLOCK_REALTIME, &today);
  int64_t since_1970 = (int64_t)today.tv_sec * 1000000000 + today.tv_nsec - nanoseconds_now();
  pthread_mutex_lock(&lock);
  *spans = allocate(span_count, sizeof(Span));
  *count = *spans ? span_count : 0;
  *dropped = spans_dropped;
  for (int k = 0; k < *count; k++) {
    Span span = all_spans[k];
    int64_t shift = since_1970 + (span.is_by_gpu_clock ? host_minus_gpu : 0);
    span.began += shift;
    span.ended += shift;
    (*spans)[k] = span;
  }
  pthread_mutex_unlock(&lock);
  return *spans ? KRY_OK : out_of_memory();
}
