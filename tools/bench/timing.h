// What the benchmark programs share.
#pragma once

#include <kryloom.h>

#include "tools/bench/measurement.h"

static inline void must(kry_status status) {
  if (status == KRY_OK) return;
  fprintf(stderr, "%s\n", kry_error_message());
  exit(1);
}
