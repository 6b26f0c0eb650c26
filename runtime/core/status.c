#include "runtime/core/status.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FAILURES = 1024 };

static thread_local char current_message[MESSAGE_SIZE];

// Static, so that running out of memory can be reported too.
static Failure failures[MAX_FAILURES];
static int failure_count;
static pthread_mutex_t failures_lock = PTHREAD_MUTEX_INITIALIZER;
// For when those are used up.
static Failure by_status_alone[KRY_ERR_PRECONDITIONER + 1];

const char *kry_error_message(void) {
  return current_message;
}

kry_status kry_error(kry_status status, const char *format, ...) {
  // An argument may be the current message itself.
  char message[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(current_message, message, strlen(message) + 1);
  return status;
}

const Failure *failure_capture(kry_status status, const char *call) {
  if (status == KRY_OK) return NULL;
  if (call) kry_error(status, "%s: %s", call, current_message);

  const Failure *kept = NULL;
  pthread_mutex_lock(&failures_lock);
  for (int i = 0; i < failure_count && !kept; i++)
    if (failures[i].status == status && strcmp(failures[i].message, current_message) == 0) kept = &failures[i];
  if (!kept && failure_count < MAX_FAILURES) {
    Failure *fresh = &failures[failure_count++];
    fresh->status = status;
    memcpy(fresh->message, current_message, MESSAGE_SIZE);
    kept = fresh;
  }
  if (!kept) {
    kry_status known = (unsigned)status <= KRY_ERR_PRECONDITIONER ? status : KRY_ERR_CALLBACK;
    if (by_status_alone[known].status == KRY_OK)
      by_status_alone[known] =
          (Failure){known, "a task failed; there have been too many different failures to keep its message"};
    kept = &by_status_alone[known];
  }
  pthread_mutex_unlock(&failures_lock);
  return kept;
}

kry_status failure_raise(const Failure *failure) {
  return failure ? kry_error(failure->status, "%s", failure->message) : KRY_OK;
}
