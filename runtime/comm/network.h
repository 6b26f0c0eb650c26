// MPI as tasks use it.
#pragma once

#include "runtime/comm/comm.h"
#include "runtime/graph/run.h"

// Without MPI_THREAD_MULTIPLE, a worker hands each of its MPI calls to the caller, who waits in funnel_serve.
typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  kry_status (*job)(void *);
  void *argument;
  const Failure *outcome;
  atomic_bool is_closed;
  bool polls_first; // for a while, since the cores are idle and waking up is slow
} Funnel;

#define FUNNEL_INITIALIZER {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER}

// Returns when the funnel has been closed.
void funnel_serve(Funnel *funnel);
void funnel_close(Funnel *funnel);

typedef struct {
  const Comm *comm;
  Funnel *funnel; // NULL if workers call MPI themselves
  MPI_Request sums[2];
  int sums_in_flight;
  Sums put_off; // to be added up at their end: on the board, or else by a butterfly
  struct Halo *exchanging;
} Channel;

Network network_over(Channel *channel);
