// What the host and the kernels agree on.
#pragma once

#include "runtime/graph/control.h"
#include "runtime/graph/meter.h"

enum { BLOCK_THREADS = 256 };
enum { MOST_LOOP_THREADS = 512, MOST_LOOP_BLOCKS = 160, MOST_LOOP_SUMS = 12 };

// A block's part of a sum in a loop's kernel.
typedef struct {
  double value;
  long long meeting;
} Letter;

// It starts as zeros, and the meetings count on from one launch to the next.
typedef struct {
  Letter letters[2][MOST_LOOP_SUMS][MOST_LOOP_BLOCKS];
  long long meetings;
  unsigned arrivals; // at those without sums
} Mail;

// The executor's own device memory, as one kernel sees it.
typedef struct {
  Control *control;
  unsigned *arrived; // counts blocks, and wraps to 0 with the last
  double *partials;  // [sum][block]
  double *sums;
  Mail *mail;   // for a loop's kernel
  Meter *meter; // NULL unless the task is profiled
  int rows;
  int first_node;   // for naming a fault
  bool is_interior; // the first of the two launches of a group that takes its ghosts late
} Work;

// A generated kernel's argument is a Work, one of these for each buffer that it uses, and its literals.
typedef struct {
  void *data;
  long long stride;
} SlotAddress;
