// Failing, inside the library.
#pragma once

#include <stddef.h>

#include <kryloom/status.h>

enum { MESSAGE_SIZE = 1024 };

[[nodiscard]] static inline kry_status out_of_memory(void) {
  kry_error(KRY_ERR_MEMORY, "out of host memory");
  return KRY_ERR_MEMORY;
}

[[nodiscard]] static inline kry_status null_argument(const char *call) {
  kry_error(KRY_ERR_ARGUMENT, "%s: an argument is NULL", call);
  return KRY_ERR_ARGUMENT;
}

[[nodiscard]] static inline kry_status missing(const char *call, const char *name) {
  kry_error(KRY_ERR_ARGUMENT, "%s: %s is NULL", call, name);
  return KRY_ERR_ARGUMENT;
}

// A failure that outlives the call that met it. It is never freed, so it can be shared without counting.
typedef struct {
  kry_status status;
  char message[MESSAGE_SIZE];
} Failure;

// Keeps this thread's current message, after the name of the call if there is one. NULL for KRY_OK.
const Failure *failure_capture(kry_status status, const char *call);
// Makes it this thread's current failure. KRY_OK for NULL.
[[nodiscard]] kry_status failure_raise(const Failure *failure);
