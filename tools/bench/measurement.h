// Clocks, medians and memory, for benchmark programs with or without Kryloom.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

// Zeroed, with one item to spare.
static inline void *must_allocate(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (memory) return memory;
  fprintf(stderr, "out of memory\n");
  exit(1);
}

static inline double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static inline double median(int count, double *values) {
  qsort(values, count, sizeof *values, by_value);
  return values[count / 2];
}

// Reads a field of /proc/self/status, such as "VmHWM:", or returns 0. The peak of getrusage would include that of the
// parent process.
static inline long long read_status_bytes(const char *field) {
  FILE *status = fopen("/proc/self/status", "re");
  long long kilobytes = 0;
  for (char line[256]; status && fgets(line, sizeof line, status);)
    if (strncmp(line, field, strlen(field)) == 0) kilobytes = strtoll(line + strlen(field), NULL, 10);
  if (status) fclose(status);
  return 1024 * kilobytes;
}
