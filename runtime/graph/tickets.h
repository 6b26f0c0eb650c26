// Tickets name launches, so that they can be cancelled without holding on to anything. A cancelled ticket is written
// into one of a ring of notices, which kernels can read too.
#pragma once

#include <stdint.h>

enum { NOTICES = 8192 };

extern volatile long long ticket_notices[NOTICES];

// Never 0.
int64_t ticket_take(void);

static inline int notice_number(int64_t ticket) {
  return (int)(ticket % NOTICES);
}
