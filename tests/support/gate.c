#include "tests/support/gate.h"

#include <time.h>

enum { PATIENCE_SECONDS = 60 };

static kry_status wait_at(const kry_array *arrays, void *gate) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += PATIENCE_SECONDS;
  return sem_timedwait(gate, &until) == 0 ? KRY_OK
                                          : kry_error(KRY_ERR_CALLBACK, "the caller was blocked behind the gate");
}

void gate_close(kry_context ctx, kry_vec v, sem_t *gate) {
  sem_init(gate, 0, 0);
  kry_access access = kry_access_vec(KRY_READ_WRITE, v);
  OK(kry_host_task(ctx, wait_at, gate, 0, 1, &access));
}

void gate_open(sem_t *gate) {
  sem_post(gate);
}
