#include "runtime/cpu/team.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/common.h"

enum { ROWS_WORTH_A_THREAD = 2048, PART_ALIGNMENT = 32, SPINS_BEFORE_YIELD = 256 };
static constexpr double seconds_before_sleep = 300e-6;

// Whoever takes a part from OFFERED runs it: its helper or, if that is asleep or has no core, the leader.
typedef enum { PART_DONE, PART_OFFERED, PART_TAKEN, HELPER_QUITS } PartState;

typedef struct {
  alignas(128) atomic_int state;
  atomic_bool is_asleep;
  PartFunction *function;
  void *argument;
  int parts, seats_in_use;
  pthread_t thread;
} Seat;

static Seat seats[MAX_THREADS];
static Cores team_cores;
static int threads = 1, helpers_started;
static atomic_bool is_borrowed;
static atomic_int running_tasks;

static thread_local struct {
  bool is_in_task, wants_to_hold, holds, is_pinned;
  cpu_set_t former_cpus;
} leader;

static void relax(int spins) {
  if (spins % SPINS_BEFORE_YIELD == 0) sched_yield();
  spin_briefly();
}

// Pinning pays only if the team has every core; otherwise other processes would pick the same ones.
static bool should_pin(void) {
  return threads == team_cores.count;
}

static void pin_to_core(int core) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(team_cores.cpu[core], &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

static void run_share(PartFunction *function, void *argument, int first, int step, int parts) {
  for (int part = first; part < parts; part += step) function(argument, part, parts);
}

static void run_if_offered(Seat *seat) {
  int offered = PART_OFFERED;
  if (seat->state != offered || !atomic_compare_exchange_strong(&seat->state, &offered, PART_TAKEN)) return;
  run_share(seat->function, seat->argument, (int)(seat - seats), seat->seats_in_use, seat->parts);
  atomic_store_explicit(&seat->state, PART_DONE, memory_order_release);
}

static int wait_for_offer(Seat *seat) {
  double since = seconds_now();
  for (int spins = 1;; spins++) {
    int state = seat->state;
    if (state == PART_OFFERED || state == HELPER_QUITS) return state;
    relax(spins);
    if (spins % SPINS_BEFORE_YIELD || seconds_now() - since < seconds_before_sleep) continue;
    seat->is_asleep = true;
    syscall(SYS_futex, &seat->state, FUTEX_WAIT_PRIVATE, state, NULL, NULL, 0);
    seat->is_asleep = false;
    since = seconds_now();
  }
}

static void *help(void *argument) {
  Seat *seat = argument;
  if (should_pin())
    pin_to_core((int)(seat - seats));
  else
    sched_setaffinity(0, sizeof team_cores.all, &team_cores.all);
  while (wait_for_offer(seat) != HELPER_QUITS) run_if_offered(seat);
  return NULL;
}

static void tell(Seat *seat, PartState state) {
  seat->state = state;
  if (seat->is_asleep) syscall(SYS_futex, &seat->state, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void team_start(const Cores *cores, int thread_count) {
  team_cores = *cores;
  threads = thread_count;
}

void team_stop(void) {
  for (; helpers_started > 0; helpers_started--) {
    tell(&seats[helpers_started], HELPER_QUITS);
    pthread_join(seats[helpers_started].thread, NULL);
    seats[helpers_started].state = PART_DONE;
  }
  threads = 1;
}

int team_size(void) {
  return threads;
}

int team_parts_for(int64_t rows) {
  return (int)max64(1, min64(threads, rows / ROWS_WORTH_A_THREAD));
}

int team_parts_for_entries(int64_t rows, int64_t entries) {
  enum { ENTRIES_LIKE_A_ROW = 8 };
  return team_parts_for(max64(rows, entries / ENTRIES_LIKE_A_ROW));
}

int64_t part_start(int64_t rows, int part, int parts) {
  return part == parts ? rows : rows / PART_ALIGNMENT * part / parts * PART_ALIGNMENT;
}

static void let_go(void) {
  if (leader.is_pinned) sched_setaffinity(0, sizeof leader.former_cpus, &leader.former_cpus);
  if (leader.holds) is_borrowed = false;
  leader.holds = leader.is_pinned = false;
}

static bool borrow(int wanted) {
  if (!leader.holds && atomic_exchange(&is_borrowed, true)) return false;
  leader.holds = true;
  // A helper that cannot be started is no error: the leader runs its parts.
  while (helpers_started < wanted - 1) {
    Seat *seat = &seats[helpers_started + 1];
    if (pthread_create(&seat->thread, NULL, help, seat) != 0) break;
    helpers_started++;
  }
  if (leader.wants_to_hold && should_pin() && !leader.is_pinned) {
    leader.is_pinned = sched_getaffinity(0, sizeof leader.former_cpus, &leader.former_cpus) == 0;
    if (leader.is_pinned) pin_to_core(0);
  }
  return true;
}

// A helper that lost its core to another task would keep all the others waiting.
void team_run(int parts, PartFunction *function, void *argument) {
  int other_tasks = running_tasks - leader.is_in_task;
  int used = (int)min64(parts, threads - other_tasks);
  if (used <= 1 || !borrow(used)) {
    run_share(function, argument, 0, 1, parts);
    return;
  }
  for (Seat *seat = seats + 1; seat < seats + used; seat++) {
    seat->function = function;
    seat->argument = argument;
    seat->parts = parts;
    seat->seats_in_use = used;
    tell(seat, PART_OFFERED);
  }
  run_share(function, argument, 0, used, parts);
  for (Seat *seat = seats + used - 1; seat > seats; seat--) run_if_offered(seat);
  for (Seat *seat = seats + 1; seat < seats + used; seat++)
    for (int spins = 1; seat->state != PART_DONE; spins++) relax(spins);
  if (!leader.wants_to_hold) let_go();
}

void team_enter(bool is_long) {
  running_tasks++;
  leader.is_in_task = true;
  leader.wants_to_hold = is_long;
}

void team_leave(void) {
  let_go();
  leader.is_in_task = leader.wants_to_hold = false;
  running_tasks--;
}

Confinement team_confine_caller(void) {
  Confinement made = {0};
  if (!team_cores.are_divided || sched_getaffinity(0, sizeof made.former_cpus, &made.former_cpus) != 0) return made;
  cpu_set_t own;
  CPU_AND(&own, &made.former_cpus, &team_cores.all);
  made.is_confined = CPU_COUNT(&own) > 0 && sched_setaffinity(0, sizeof own, &own) == 0;
  return made;
}

void team_free_caller(const Confinement *confinement) {
  if (confinement->is_confined) sched_setaffinity(0, sizeof confinement->former_cpus, &confinement->former_cpus);
}
