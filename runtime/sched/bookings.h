// The longer launches that have been placed and have not ended, with when they are expected to. Times are
// seconds_now's.
#pragma once

#include "runtime/data/fence.h"
#include "runtime/sched/guess.h"

typedef struct {
  double start, end;
  double width;  // the share of the device that it takes
  double beside; // and that others take meanwhile
} Stay;

// Forgets those that have ended.
void bookings_refresh(void);
// 0 if it has ended.
double booking_end(uint64_t number);

// For a launch whose inputs are there from `ready`.
Stay bookings_fit(bool on_gpu, Guess guess, double ready, int priority);
// Gives its number, or 0 if there are too many.
uint64_t bookings_add(bool on_gpu, Stay stay, int priority);
// Its tasks have ended, and their work is done at the fence. For any thread.
void booking_close(uint64_t number, const Fence *issued);

void bookings_forget(void);
