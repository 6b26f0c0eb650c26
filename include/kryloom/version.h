// Releases. A program that is written or compiled for one works with every later one.
#pragma once

#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

// Of these headers.
#define KRY_VERSION_MAJOR 0
#define KRY_VERSION_MINOR 1
#define KRY_VERSION_PATCH 0
#define KRY_VERSION_AT_LEAST(major, minor)                                                                             \
  (KRY_VERSION_MAJOR > (major) || (KRY_VERSION_MAJOR == (major) && KRY_VERSION_MINOR >= (minor)))

// Of the library that has been loaded, such as "0.1.0".
KRY_API const char *kry_version(void);

#ifdef __cplusplus
}
#endif
