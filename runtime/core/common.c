#include "runtime/core/common.h"

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static _Atomic int64_t counters[KRY_COUNT_LOOP_KERNELS + 1];
static locale_t c_locale;

// Faults in small pages would take more time than filling the array does. The advice covers the block's whole mapping,
// since realloc cannot move one that has been split.
static void *with_huge_pages(void *block) {
  enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };
  size_t bytes = malloc_usable_size(block), before = (uintptr_t)block % PAGE;
  if (bytes >= 2 * (size_t)HUGE_PAGE) madvise((char *)block - before, before + bytes, MADV_HUGEPAGE);
  return block;
}

void *allocate(size_t count, size_t size) {
  return with_huge_pages(calloc(count ? count : 1, size));
}

bool reserve(void *items, int *capacity, int64_t needed, size_t size) {
  if (needed <= *capacity) return true;
  if (needed > INT_MAX) return false;
  int64_t larger = min64(max64(2 * needed, 16), INT_MAX);
  void *array;
  memcpy(&array, items, sizeof array);
  array = with_huge_pages(realloc(array, (size_t)larger * size));
  if (!array) return false;
  memcpy(items, &array, sizeof array);
  *capacity = (int)larger;
  return true;
}

void kry_copy_sized(const void *from, size_t from_size, void *to, size_t to_size) {
  if (to) memset(to, 0, to_size);
  if (from && to) memcpy(to, from, from_size < to_size ? from_size : to_size);
}

int64_t nanoseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

double seconds_now(void) {
  return 1e-9 * (double)nanoseconds_now();
}

size_t physical_memory(void) {
  static _Atomic size_t bytes; // asking is a system call
  if (bytes == 0) bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return bytes;
}

void count_event(kry_counter counter) {
  atomic_fetch_add_explicit(&counters[counter], 1, memory_order_relaxed);
}

int64_t kry_count(kry_counter counter) {
  return (unsigned)counter < LENGTH(counters) ? counters[counter] : -1;
}

static void make_c_locale(void) {
  c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t plain_locale(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_c_locale);
  return c_locale;
}

double parse_real(const char *text, char **end) {
  return strtod_l(text, end, plain_locale());
}
