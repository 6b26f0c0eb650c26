#include "runtime/sched/bookings.h"

#include <math.h>

#include "runtime/core/common.h"
#include "runtime/cpu/team.h"

enum { MOST_BOOKINGS = 256 };

typedef struct {
  uint64_t number;
  Stay stay;
  int priority;
  bool on_gpu, is_closed;
  Fence issued;
} Booking;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Booking bookings[MOST_BOOKINGS];
static int count;
static uint64_t last_number;
static double refreshed_at;

// One that is overdue is taken to go on for as long again.
static double end_of(const Booking *booking) {
  return fmax(booking->stay.end, 2 * refreshed_at - booking->stay.end);
}

// Asking the GPU takes time, so that is done only for the oldest of those that are overdue.
void bookings_refresh(void) {
  pthread_mutex_lock(&lock);
  refreshed_at = seconds_now();
  int kept = 0, questions_left = MAX_STREAMS;
  for (const Booking *booking = bookings; booking < bookings + count; booking++) {
    bool has_ended = booking->is_closed && fence_is_known_passed(&booking->issued);
    if (!has_ended && booking->is_closed && booking->stay.end < refreshed_at && questions_left > 0) {
      has_ended = fence_is_passed(&booking->issued);
      questions_left -= !has_ended;
    }
    if (!has_ended) bookings[kept++] = *booking;
  }
  count = kept;
  pthread_mutex_unlock(&lock);
}

// They are in the order of their numbers.
static Booking *find(uint64_t number) {
  int low = 0, high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (bookings[middle].number < number)
      low = middle + 1;
    else
      high = middle;
  }
  return low < count && bookings[low].number == number ? &bookings[low] : NULL;
}

double booking_end(uint64_t number) {
  if (number == 0) return 0;
  pthread_mutex_lock(&lock);
  const Booking *booking = find(number);
  double end = booking ? end_of(booking) : 0;
  pthread_mutex_unlock(&lock);
  return end;
}

// The GPU's streams share it out among themselves. The CPU's team goes to the first task, and the others have a core
// each.
Stay bookings_fit(bool on_gpu, Guess guess, double ready, int priority) {
  double beside = 0, backlog = 0;
  pthread_mutex_lock(&lock);
  for (const Booking *booking = bookings; booking < bookings + count; booking++) {
    bool gives_way = booking->priority < priority && booking->stay.start > ready;
    if (booking->on_gpu != on_gpu || end_of(booking) <= ready || gives_way) continue;
    beside += booking->stay.width;
    backlog += booking->stay.width * (end_of(booking) - fmax(ready, booking->stay.start));
  }
  pthread_mutex_unlock(&lock);

  if (!on_gpu && beside > 0) {
    guess.busy += guess.teamless;
    guess.width = 1.0 / team_size();
  }
  double start = ready + (beside > 0 && beside + guess.width > 1 ? backlog : 0);
  return (Stay){start, start + guess.overhead + guess.busy, guess.width, beside};
}

uint64_t bookings_add(bool on_gpu, Stay stay, int priority) {
  pthread_mutex_lock(&lock);
  uint64_t number = count < MOST_BOOKINGS ? ++last_number : 0;
  if (number > 0) bookings[count++] = (Booking){number, stay, priority, on_gpu};
  pthread_mutex_unlock(&lock);
  return number;
}

void booking_close(uint64_t number, const Fence *issued) {
  if (number == 0) return;
  pthread_mutex_lock(&lock);
  Booking *booking = find(number);
  if (booking) {
    fence_merge(issued, &booking->issued);
    booking->is_closed = true;
  }
  pthread_mutex_unlock(&lock);
}

void bookings_forget(void) {
  count = 0;
}
