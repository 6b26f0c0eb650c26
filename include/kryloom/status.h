// Status codes and messages. The library never aborts, and prints only when asked.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#define KRY_API __attribute__((visibility("default")))

typedef enum {
  KRY_OK = 0,
  KRY_ERR_ARGUMENT = 1,       // an argument or option is wrong
  KRY_ERR_STATE = 2,          // the call is not allowed here, as a read inside a recording
  KRY_ERR_MEMORY = 3,         // host or device memory ran out
  KRY_ERR_FILE = 4,           // a file cannot be read or written
  KRY_ERR_FORMAT = 5,         // a file's contents are wrong
  KRY_ERR_UNSUPPORTED = 6,    // beyond what the library does, or past a stated limit
  KRY_ERR_DEVICE = 7,         // no GPU, or CUDA failed
  KRY_ERR_RUNTIME = 8,        // StarPU, MPI or the system failed
  KRY_ERR_CALLBACK = 9,       // a host task reported failure
  KRY_ERR_RANGE = 10,         // a view chosen by graph scalars fell outside its object
  KRY_ERR_REMOTE = 11,        // another rank failed
  KRY_ERR_PRECONDITIONER = 12 // the preconditioner cannot be built from this matrix
} kry_status;

// Describes the last failure on this thread. The text lasts until the next one.
KRY_API const char *kry_error_message(void);

// Sets that message and returns `status`: for host tasks, and for libraries built on Kryloom.
KRY_API kry_status kry_error(kry_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Returns from the calling function if `call` fails.
#define KRY_TRY(call)                                                                                                  \
  do {                                                                                                                 \
    kry_status kry_try_status = (call);                                                                                \
    if (kry_try_status != KRY_OK) return kry_try_status;                                                               \
  } while (0)

#ifdef __cplusplus
}
#endif
