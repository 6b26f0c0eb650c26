#include "runtime/sched/forecast.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/core/common.h"
#include "runtime/cpu/team.h"
#include "runtime/sched/history.h"

enum { KINDS = 512, TIMED_AT_FIRST = 4, TIMED_LATER_ONE_IN = 16 };
static constexpr double too_short_to_time = 30e-6;
static constexpr double always_timed_from = 300e-6;
static constexpr double optimism = 0.7;
static constexpr double seconds_for_a_retry = 50; // as a multiple of the retry's possible cost
static constexpr double least_slowdown = 1.5;
static constexpr double seconds_of_a_slowdown = 2;

// Launches of one plan on the same sizes.
typedef struct {
  uint64_t key;
  Workload workload;
  double turns;     // of the last that was timed
  double usual[2];  // the history's seconds for USUAL_TURNS, or 0
  int64_t runs[2];  // on each device
  double waited[2]; // seconds on the other device since the last
} Kind;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Kind kinds[KINDS];
static struct {
  double last_ratio, slowdown, since;
  int64_t crowdings; // launches that were expected to run beside others
} devices[2];

static uint64_t key_of(const Plan *plan, Buffer *const *buffers) {
  uint64_t key = plan->fingerprint + team_size();
  for (int slot = 0; slot < plan->slot_count; slot++)
    if (buffers[slot]->kind != BUFFER_SCALAR) key = XXH3_64bits_withSeed(&buffers[slot]->rows, sizeof(int64_t), key);
  return key;
}

static double expected_busy(const Kind *kind, double turns, bool on_gpu) {
  double guessed = guess(&kind->workload, turns, on_gpu).busy;
  if (kind->usual[on_gpu] == 0) return guessed;
  return kind->usual[on_gpu] * guessed / guess(&kind->workload, USUAL_TURNS, on_gpu).busy;
}

static double slowdown_of(bool on_gpu) {
  if (devices[on_gpu].slowdown < least_slowdown) return 1;
  return 1 + (devices[on_gpu].slowdown - 1) * exp((devices[on_gpu].since - seconds_now()) / seconds_of_a_slowdown);
}

Forecast forecast(const Plan *plan, Buffer *const *buffers) {
  Forecast made = {key_of(plan, buffers)};
  pthread_mutex_lock(&lock);
  Kind *kind = &kinds[made.key % KINDS];
  made.is_first = kind->key != made.key;
  if (made.is_first) {
    *kind = (Kind){made.key, workload_of(plan, buffers), USUAL_TURNS};
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) kind->usual[on_gpu] = history_expect((uint32_t)made.key, on_gpu);
  }
  double guessed[2], expected[2];
  for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
    Guess *on = &made.on[on_gpu];
    *on = guess(&kind->workload, kind->turns, on_gpu);
    guessed[on_gpu] = on->busy + on->overhead;
    on->busy = expected_busy(kind, kind->turns, on_gpu);
    expected[on_gpu] = on->busy + on->overhead;
    on->busy *= slowdown_of(on_gpu);
  }
  for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
    bool is_unknown = kind->usual[on_gpu] == 0 && kind->usual[!on_gpu] > 0 && kind->runs[on_gpu] < TIMED_AT_FIRST;
    bool is_stale = kind->waited[on_gpu] > seconds_for_a_retry * expected[on_gpu] && kind->usual[on_gpu] > 0;
    made.deserves_a_try[on_gpu] = (is_unknown && optimism * guessed[on_gpu] < expected[!on_gpu]) ||
                                  (is_stale && guessed[on_gpu] < optimism * expected[!on_gpu]);
  }
  pthread_mutex_unlock(&lock);
  return made;
}

typedef struct {
  uint64_t key;
  bool on_gpu, is_first;
  double beside;
  int64_t crowdings; // before it
} Trial;

// One slow launch may be chance, but two in a row are not.
static void note_ratio(bool on_gpu, double ratio) {
  devices[on_gpu].slowdown = fmin(ratio, devices[on_gpu].last_ratio);
  devices[on_gpu].last_ratio = ratio;
  devices[on_gpu].since = seconds_now();
}

// The first launch on a device also meets cold caches and new pages.
static void learn(const Trial *trial, double seconds, double turns, Kind *kind) {
  bool on_gpu = trial->on_gpu;
  kind->turns = turns;
  if (trial->is_first) return;
  double expected = expected_busy(kind, turns, on_gpu);
  bool was_alone = trial->crowdings == devices[on_gpu].crowdings;
  if (kind->usual[on_gpu] > 0 && expected >= always_timed_from && (was_alone || on_gpu))
    note_ratio(on_gpu, seconds / expected / (was_alone ? 1 : 2 + trial->beside));
  if (!was_alone) return;
  history_add((uint32_t)kind->key, on_gpu, seconds / expected * expected_busy(kind, USUAL_TURNS, on_gpu));
  kind->usual[on_gpu] = history_expect((uint32_t)kind->key, on_gpu);
}

static void hear(void *self, double seconds, int64_t turns) {
  const Trial *trial = self;
  pthread_mutex_lock(&lock);
  Kind *kind = &kinds[trial->key % KINDS];
  if (seconds > 0 && kind->key == trial->key) learn(trial, seconds, (double)turns, kind);
  pthread_mutex_unlock(&lock);
  free(self);
}

Listener forecast_follow(const Forecast *forecast, bool on_gpu, double beside, bool can_be_timed) {
  double busy = forecast->on[on_gpu].busy;
  pthread_mutex_lock(&lock);
  Kind *kind = &kinds[forecast->key % KINDS];
  int64_t runs = kind->runs[on_gpu]++;
  kind->waited[on_gpu] = 0;
  kind->waited[!on_gpu] += busy;
  Trial trial = {forecast->key, on_gpu, runs == 0, beside, devices[on_gpu].crowdings};
  devices[on_gpu].crowdings += beside > 0;
  pthread_mutex_unlock(&lock);

  bool is_due = busy >= always_timed_from || runs < TIMED_AT_FIRST || runs % TIMED_LATER_ONE_IN == 0;
  bool is_long = fmax(forecast->on[false].busy, forecast->on[true].busy) >= too_short_to_time;
  Trial *kept = can_be_timed && is_due && is_long ? malloc(sizeof *kept) : NULL;
  if (!kept) return (Listener){0};
  *kept = trial;
  return (Listener){hear, kept};
}

void forecasts_forget(void) {
  memset(kinds, 0, sizeof kinds);
  memset(devices, 0, sizeof devices);
}
