#include "runtime/comm/network.h"

#include "runtime/comm/board_sum.h"
#include "runtime/comm/butterfly.h"
#include "runtime/comm/halo.h"
#include "runtime/core/common.h"

static constexpr double seconds_of_polling = 5e-3;

void funnel_serve(Funnel *funnel) {
  double began = seconds_now();
  while (funnel->polls_first && !funnel->is_closed && seconds_now() - began < seconds_of_polling) sched_yield();
  pthread_mutex_lock(&funnel->lock);
  while (!funnel->is_closed) {
    if (!funnel->job) {
      pthread_cond_wait(&funnel->changed, &funnel->lock);
      continue;
    }
    funnel->outcome = failure_capture(funnel->job(funnel->argument), NULL);
    funnel->job = NULL;
    pthread_cond_broadcast(&funnel->changed);
  }
  pthread_mutex_unlock(&funnel->lock);
}

void funnel_close(Funnel *funnel) {
  pthread_mutex_lock(&funnel->lock);
  funnel->is_closed = true;
  pthread_cond_broadcast(&funnel->changed);
  pthread_mutex_unlock(&funnel->lock);
}

// The tasks of a launch communicate one at a time, so the funnel is free.
[[nodiscard]] static kry_status on_mpi_thread(const Channel *channel, kry_status (*job)(void *), void *argument) {
  Funnel *funnel = channel->funnel;
  if (!funnel) return job(argument);
  pthread_mutex_lock(&funnel->lock);
  funnel->job = job;
  funnel->argument = argument;
  pthread_cond_broadcast(&funnel->changed);
  while (funnel->job) pthread_cond_wait(&funnel->changed, &funnel->lock);
  const Failure *outcome = funnel->outcome;
  pthread_mutex_unlock(&funnel->lock);
  return failure_raise(outcome);
}

typedef struct {
  Channel *channel;
  Sums sums;
} SumJob;

[[nodiscard]] static kry_status do_start_sum(void *argument) {
  const SumJob *job = argument;
  Channel *channel = job->channel;
  const Comm *comm = channel->comm;
  Sums sums = job->sums;
  KRY_TRY(mpi_status(MPI_Iallreduce(MPI_IN_PLACE, sums.values + sums.extremes, sums.count - sums.extremes, MPI_DOUBLE,
                                    MPI_SUM, comm->tasks, &channel->sums[0])));
  channel->sums_in_flight = 1;
  if (sums.extremes == 0) return KRY_OK;
  KRY_TRY(mpi_status(MPI_Iallreduce(MPI_IN_PLACE, sums.values, sums.extremes / EXTREME_SUMS, comm->extreme_type,
                                    comm->keep_extreme, comm->tasks, &channel->sums[1])));
  channel->sums_in_flight = 2;
  return KRY_OK;
}

[[nodiscard]] static kry_status start_sum(void *self, double *values, int extremes, int count, bool runs_on) {
  Channel *channel = self;
  if (channel->comm->ranks == 1) return KRY_OK;
  count_event(KRY_COUNT_REDUCTIONS);
  Sums sums = {values, extremes, count};
  if (board_sum_suits(channel->comm, sums))
    board_sum_start(channel->comm, sums);
  else if (runs_on || !butterfly_suits(channel->comm, sums))
    return on_mpi_thread(channel, do_start_sum, &(SumJob){channel, sums});
  channel->put_off = sums;
  return KRY_OK;
}

[[nodiscard]] static kry_status do_end_sum(void *self) {
  Channel *channel = self;
  Sums put_off = channel->put_off;
  int count = channel->sums_in_flight;
  channel->put_off = (Sums){0};
  channel->sums_in_flight = 0;
  if (!put_off.values) return mpi_wait(count, channel->sums);
  if (board_sum_suits(channel->comm, put_off)) return board_sum_end(channel->comm, put_off);
  return butterfly_sum(channel->comm, put_off);
}

[[nodiscard]] static kry_status end_sum(void *self) {
  const Channel *channel = self;
  return channel->sums_in_flight > 0 || channel->put_off.values ? on_mpi_thread(self, do_end_sum, self) : KRY_OK;
}

typedef struct {
  const Comm *comm;
  Halo *halo;
  const void *sent;
  void *received;
  int entry_size;
} ExchangeJob;

[[nodiscard]] static kry_status do_start_exchange(void *argument) {
  const ExchangeJob *job = argument;
  return halo_start(job->halo, job->comm, job->sent, job->received, job->entry_size);
}

[[nodiscard]] static kry_status start_exchange(void *self, void *halo, const void *sent, void *received,
                                               int entry_size) {
  Channel *channel = self;
  channel->exchanging = halo;
  return on_mpi_thread(channel, do_start_exchange, &(ExchangeJob){channel->comm, halo, sent, received, entry_size});
}

[[nodiscard]] static kry_status do_end_exchange(void *halo) {
  return halo_end(halo);
}

[[nodiscard]] static kry_status end_exchange(void *self, bool *is_spoiled) {
  Channel *channel = self;
  Halo *halo = channel->exchanging;
  channel->exchanging = NULL;
  KRY_TRY(on_mpi_thread(channel, do_end_exchange, halo));
  *is_spoiled |= halo_is_spoiled(halo);
  return KRY_OK;
}

// Not through a funnel, where each call would cost two changes of thread. The wait reports any error.
static bool make_progress(void *self) {
  Channel *channel = self;
  if (channel->funnel) return false;
  if (channel->sums_in_flight > 0 && mpi_have_ended(channel->sums_in_flight, channel->sums))
    channel->sums_in_flight = 0;
  return channel->exchanging && halo_has_arrived(channel->exchanging);
}

typedef struct {
  kry_status (*function)(const OpaqueCall *);
  const OpaqueCall *call;
} CallJob;

[[nodiscard]] static kry_status do_call(void *argument) {
  const CallJob *job = argument;
  return job->function(job->call);
}

[[nodiscard]] static kry_status call(void *self, kry_status (*function)(const OpaqueCall *), const OpaqueCall *opaque) {
  CallJob job = {function, opaque};
  return on_mpi_thread(self, do_call, &job);
}

Network network_over(Channel *channel) {
  return (Network){channel, start_sum, end_sum, start_exchange, end_exchange, halo_messages_sent, make_progress, call};
}
