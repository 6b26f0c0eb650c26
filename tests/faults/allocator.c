#include "tests/faults/allocator.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PLACES = 1 << 18 };

static uintptr_t library_start, library_end;
static _Atomic int64_t countdown, live_count, live_bytes;
static _Atomic uintptr_t failed_at;
static atomic_bool fails_always;

static int find_library(struct dl_phdr_info *info, size_t size, void *unused) {
  if (!strstr(info->dlpi_name, "libkryloom")) return 0;
  library_start = library_end = info->dlpi_addr;
  for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
    if (part->p_type == PT_LOAD) library_end = info->dlpi_addr + part->p_vaddr + part->p_memsz;
  return 1;
}

bool allocator_start(void) {
  return !IS_SANITIZED && dl_iterate_phdr(find_library, NULL) == 1;
}

void allocator_fail(int64_t number) {
  if (number > 0) failed_at = 0;
  countdown = number;
}

void allocator_set_exhausted(bool is_exhausted) {
  fails_always = is_exhausted;
}

uintptr_t allocator_failed_at(void) {
  return failed_at;
}

int64_t allocator_live_count(void) {
  return live_count;
}

int64_t allocator_live_bytes(void) {
  return live_bytes;
}

#if !IS_SANITIZED
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name): they are glibc's
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

typedef struct Live {
  void *block;
  struct Live *next;
} Live;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Live *lists[PLACES];

static Live **list_of(const void *block) {
  return &lists[(uintptr_t)block / 16 % PLACES];
}

static bool is_kryloom(const void *caller) {
  return (uintptr_t)caller >= library_start && (uintptr_t)caller < library_end;
}

static bool must_fail(const void *caller) {
  if (!is_kryloom(caller)) return false;
  if (!fails_always && (countdown <= 0 || atomic_fetch_sub(&countdown, 1) != 1)) return false;
  failed_at = (uintptr_t)caller - library_start;
  errno = ENOMEM;
  return true;
}

static void *noted(void *block, bool is_own) {
  Live *live = block && is_own ? __libc_malloc(sizeof *live) : NULL;
  if (!live) return block;
  pthread_mutex_lock(&lock);
  *live = (Live){block, *list_of(block)};
  *list_of(block) = live;
  pthread_mutex_unlock(&lock);
  live_count++;
  live_bytes += (int64_t)malloc_usable_size(block);
  return block;
}

static bool forget(void *block) {
  pthread_mutex_lock(&lock);
  Live **link = list_of(block);
  while (*link && (*link)->block != block) link = &(*link)->next;
  Live *found = *link;
  if (found) *link = found->next;
  pthread_mutex_unlock(&lock);
  if (!found) return false;
  live_count--;
  live_bytes -= (int64_t)malloc_usable_size(block);
  __libc_free(found);
  return true;
}

void *malloc(size_t size) {
  const void *caller = __builtin_return_address(0);
  return must_fail(caller) ? NULL : noted(__libc_malloc(size), is_kryloom(caller));
}

void *calloc(size_t count, size_t size) {
  const void *caller = __builtin_return_address(0);
  return must_fail(caller) ? NULL : noted(__libc_calloc(count, size), is_kryloom(caller));
}

void *aligned_alloc(size_t alignment, size_t size) {
  const void *caller = __builtin_return_address(0);
  return must_fail(caller) ? NULL : noted(__libc_memalign(alignment, size), is_kryloom(caller));
}

void *realloc(void *block, size_t size) {
  const void *caller = __builtin_return_address(0);
  if (must_fail(caller)) return NULL;
  bool was_own = forget(block);
  return noted(__libc_realloc(block, size), was_own || is_kryloom(caller));
}

char *strdup(const char *text) {
  const void *caller = __builtin_return_address(0);
  char *copy = must_fail(caller) ? NULL : noted(__libc_malloc(strlen(text) + 1), is_kryloom(caller));
  return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void free(void *block) {
  if (block) forget(block);
  __libc_free(block);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#endif
