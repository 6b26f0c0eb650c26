// The cores that this rank may use.
#pragma once

#include <sched.h>

enum { MAX_THREADS = 240 };

typedef struct {
  cpu_set_t all; // with their hardware threads
  int count;
  int cpu[MAX_THREADS]; // one hardware thread of each core
  bool are_divided;     // other ranks have the rest of those that it may use
} Cores;

// A rank's place among those that may use the same cores.
typedef struct {
  int number, count;
  // Those that run on a GPU alone. Beside any that do not, each of them makes do with one core.
  int gpu_only_before, gpu_only;
  bool is_gpu_only;
} CoreShare;

// Shares are otherwise equal. If there are too few cores, they overlap.
Cores cores_divide(const cpu_set_t *allowed, CoreShare share);
