#include "ops/memory/loans.h"

#include <pthread.h>
#include <stdlib.h>

#include "ops/memory/overlap.h"

typedef struct Loan {
  const Buffer *storage;
  struct Loan *next;
} Loan;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Loan *loans;

static Block block_in(const Buffer *storage, void *array) {
  return block_make(array, storage->rows, storage->columns, storage->stride, storage->type);
}

static bool clashes(const Buffer *a) {
  for (const Loan *loan = loans; loan; loan = loan->next) {
    const Buffer *b = loan->storage;
    if (blocks_share_entries(block_in(a, a->user.host), block_in(b, b->user.host))) return true;
    if (blocks_share_entries(block_in(a, a->user.device), block_in(b, b->user.device))) return true;
  }
  return false;
}

kry_status loan_begin(const char *call, const Buffer *storage) {
  Loan *loan = malloc(sizeof *loan);
  if (!loan) return out_of_memory();
  pthread_mutex_lock(&lock);
  bool is_free = !clashes(storage);
  *loan = (Loan){storage, loans};
  if (is_free) loans = loan;
  pthread_mutex_unlock(&lock);
  if (is_free) return KRY_OK;
  free(loan);
  return kry_error(KRY_ERR_ARGUMENT, "%s: the array overlaps one that a vector has borrowed; use a view of that", call);
}

void loan_end(const Buffer *storage) {
  pthread_mutex_lock(&lock);
  Loan **link = &loans;
  while (*link && (*link)->storage != storage) link = &(*link)->next;
  Loan *loan = *link;
  if (loan) *link = loan->next;
  pthread_mutex_unlock(&lock);
  free(loan);
}
