// Control flow as data. Every node has a depth, and runs only while no construct around it is switched off. So a
// kernel can return early, and a condition needs no help from the host.
#pragma once

#include "runtime/core/value.h"

enum { MAX_DEPTH = 15 };

typedef enum : unsigned {
  CONTROL_IF,      // switches its body on or off
  CONTROL_END_IF,  // only marks the place
  CONTROL_LOOP,    // starts the count, and switches its body on unless the limit is 0
  CONTROL_INDEX,   // reads the count
  CONTROL_BREAK,   // may switch a loop's body off
  CONTROL_NEXT,    // ends an iteration, and switches the body off after the last
  CONTROL_POLL,    // reads whether the launch has been cancelled
  CONTROL_IF_LEFT, // switches its body on if the loop just before it was left by a break
} ControlAction;

PORTABLE bool control_has_input(ControlAction action) {
  return action != CONTROL_NEXT && action != CONTROL_IF_LEFT;
}

typedef struct {
  unsigned off;    // bit d: the construct whose body has depth d
  int fault;       // 1 + the node whose view fell outside its buffer, or 0
  long long turns; // that its loops have finished, all together
  long long index[MAX_DEPTH + 1], limit[MAX_DEPTH + 1];
  // A launch that communicates hears of its cancellation with a reduction. Any other finds its ticket in `notice`.
  const volatile long long *notice;
  long long ticket;
  int is_cancelled;
} Control;
static_assert(MAX_DEPTH < 8 * sizeof(unsigned), "Control.off needs one bit for each depth");

// The notice is in the host's memory, which takes as long to reach as a small kernel runs.
enum { NOTICE_PERIOD_ON_GPU = 32 };

PORTABLE bool control_is_cancelled(const Control *control, long long count) {
  if (control->is_cancelled) return true;
#ifdef __CUDA_ARCH__
  const int period = NOTICE_PERIOD_ON_GPU;
#else
  const int period = 1;
#endif
  return count % period == 0 && control->notice && *control->notice == control->ticket;
}

PORTABLE bool is_running(unsigned off, int depth) {
  return (off & ((2U << depth) - 1)) == 0;
}

// `body` is the depth of the body that the action is about; `index` and `limit` are that loop's.
PORTABLE void control_act(ControlAction action, int body, Value input, unsigned *off, long long *index,
                          long long *limit) {
  bool stop = false;
  if (action == CONTROL_IF) {
    stop = !value_is_true(input);
  } else if (action == CONTROL_BREAK) {
    stop = value_is_true(input);
  } else if (action == CONTROL_LOOP) {
    *index = 0;
    *limit = input.whole;
    stop = input.whole <= 0;
  } else if (action == CONTROL_NEXT) {
    stop = ++*index >= *limit;
  } else if (action == CONTROL_IF_LEFT) {
    stop = *index >= *limit;
  }
  *off = stop ? *off | 1U << body : *off & ~(1U << body);
}
