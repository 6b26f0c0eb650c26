// A host task that does not end until the test lets it, to show what runs meanwhile and what does not.
#pragma once

#include <semaphore.h>

#include "tests/support/driver.h"

// Holds up whatever uses `v` until gate_open. If that takes too long the task fails, rather than the test hanging.
void gate_close(kry_context ctx, kry_vec v, sem_t *gate);
void gate_open(sem_t *gate);
