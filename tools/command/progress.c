#include "tools/command/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static constexpr double seconds_before_showing = 0.5;
static const long nanoseconds_between_updates = 100000000;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;
static pthread_t painter;
static bool is_running, is_shown;
static const char *current;
static double began, since;

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *paint(void *unused) {
  pthread_mutex_lock(&lock);
  while (is_running) {
    if (current && clock_seconds() - began > seconds_before_showing) {
      fprintf(stderr, "\r\033[K%s... %.1f s", current, clock_seconds() - since);
      is_shown = true;
    }
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + nanoseconds_between_updates) / 1000000000;
    until.tv_nsec = (until.tv_nsec + nanoseconds_between_updates) % 1000000000;
    pthread_cond_clockwait(&stopped, &lock, CLOCK_MONOTONIC, &until);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

void progress_start(bool is_wanted) {
  if (!is_wanted || !isatty(STDERR_FILENO)) return;
  pthread_mutex_lock(&lock);
  began = clock_seconds();
  is_running = pthread_create(&painter, NULL, paint, NULL) == 0;
  pthread_mutex_unlock(&lock);
}

void progress_say(const char *activity) {
  pthread_mutex_lock(&lock);
  if (activity != current) since = clock_seconds();
  current = activity;
  if (is_shown && !activity) fputs("\r\033[K", stderr);
  is_shown &= activity != NULL;
  pthread_mutex_unlock(&lock);
}

void progress_stop(void) {
  progress_say(NULL);
  pthread_mutex_lock(&lock);
  bool was_running = is_running;
  is_running = false;
  pthread_cond_signal(&stopped);
  pthread_mutex_unlock(&lock);
  if (was_running) pthread_join(painter, NULL);
}
