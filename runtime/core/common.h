// Small helpers that every layer uses.
#pragma once

#include <locale.h>
#include <stddef.h>
#include <stdint.h>

#include <kryloom/context.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

// Compiles a CPU kernel for several instruction sets, of which the loader picks one. A sanitizer needs only one.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// A function that exists only in builds with CUDA.
#if KRY_HAVE_CUDA
#define IF_CUDA(function) function
#else
#define IF_CUDA(function) NULL
#endif

static inline int64_t min64(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

// For each turn of a loop that polls memory.
static inline void spin_briefly(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// Zeroed, and not NULL for a count of 0.
void *allocate(size_t count, size_t size);

// Makes room for `needed` items in the array whose address is `items`. On failure the array stays as it was.
bool reserve(void *items, int *capacity, int64_t needed, size_t size);

double seconds_now(void);
int64_t nanoseconds_now(void);
size_t physical_memory(void);
void count_event(kry_counter counter);

// Numbers are read and written in C's notation, whatever the program's locale.
locale_t plain_locale(void);
double parse_real(const char *text, char **end);
