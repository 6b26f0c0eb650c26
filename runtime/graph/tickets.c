#include "runtime/graph/tickets.h"

#include <stdatomic.h>

#include <kryloom/graph.h>

// In whole pages, since a GPU maps them.
alignas(4096) volatile long long ticket_notices[NOTICES];

int64_t ticket_take(void) {
  static _Atomic int64_t last;
  return ++last;
}

void kry_cancel(kry_ticket ticket) {
  if (ticket > 0) __atomic_store_n(&ticket_notices[notice_number(ticket)], ticket, __ATOMIC_RELAXED);
}
