#include "runtime/core/profile.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"
#include "runtime/core/timeline.h"

// The two hash tables stay half empty.
enum { MOST_TEXTS = 1 << 12, MOST_ROWS = 1 << 15, TEXT_PLACES = 2 * MOST_TEXTS, ROW_PLACES = 4 * MOST_ROWS };
static const char overflow[] = "(more)";

atomic_bool profile_switch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *texts[TEXT_PLACES];
static int text_count;
static int row_at[ROW_PLACES]; // 1 + the row's number, or 0
static kry_profile_row *all_rows;
static int row_count, row_capacity;
static _Atomic int64_t timed_until; // the whole run's wall time has been added up to here

static const char *keep_text(const char *text) {
  if (!text || !*text) return "";
  size_t place = XXH3_64bits(text, strlen(text)) % TEXT_PLACES;
  while (texts[place] && strcmp(texts[place], text) != 0) place = (place + 1) % TEXT_PLACES;
  if (!texts[place] && text_count < MOST_TEXTS) {
    texts[place] = strdup(text);
    text_count++;
  }
  return texts[place] ? texts[place] : overflow;
}

const char *profile_text(const char *text) {
  pthread_mutex_lock(&lock);
  const char *kept = keep_text(text);
  pthread_mutex_unlock(&lock);
  return kept;
}

static int *place_of(const kry_profile_row *key) {
  const char *const names[] = {key->stage, key->call, key->detail};
  for (size_t place = XXH3_64bits(names, sizeof names);; place++) {
    int *number = &row_at[place % ROW_PLACES];
    if (*number == 0) return number;
    const kry_profile_row *row = &all_rows[*number - 1];
    if (row->kind == key->kind && row->stage == key->stage && row->call == key->call && row->detail == key->detail)
      return number;
  }
}

// NULL if there is no room.
static kry_profile_row *find_row(kry_profile_row key) {
  if (row_count >= MOST_ROWS && *place_of(&key) == 0) key.stage = overflow;
  int *number = place_of(&key);
  if (*number > 0) return &all_rows[*number - 1];
  if (row_count == 2 * MOST_ROWS || !reserve(&all_rows, &row_capacity, row_count + 1, sizeof key)) return NULL;
  all_rows[row_count] = key;
  *number = ++row_count;
  return &all_rows[row_count - 1];
}

void profile_row_add(const kry_profile_row *more, kry_profile_row *row) {
  row->count += more->count;
  row->messages += more->messages;
  row->reductions += more->reductions;
  row->seconds += more->seconds;
  row->wall_seconds += more->wall_seconds;
  row->flops += more->flops;
  row->bytes += more->bytes;
  row->largest_bytes = fmax(row->largest_bytes, more->largest_bytes);
}

void profile_add(kry_profile_row row) {
  if (!profile_is_on()) return;
  pthread_mutex_lock(&lock);
  kry_profile_row *sum =
      find_row((kry_profile_row){row.kind, keep_text(row.stage), keep_text(row.call), keep_text(row.detail)});
  if (sum) profile_row_add(&row, sum);
  pthread_mutex_unlock(&lock);
}

int64_t profile_clock(void) {
  return profile_is_on() ? nanoseconds_now() : 0;
}

void profile_add_wait(const char *stage, const char *call, const char *detail, int64_t began) {
  if (began == 0) return;
  int64_t ended = nanoseconds_now();
  profile_add((kry_profile_row){KRY_PROFILE_WAIT, stage, call, detail, 1, .seconds = 1e-9 * (double)(ended - began)});
  timeline_add((Span){timeline_own_lane(), detail, "wait", profile_text(stage), call, began, ended});
}

void profile_add_transfer(const char *stage, const char *call, const char *detail, size_t bytes, int64_t began,
                          int64_t ended) {
  if (began == 0) return;
  profile_add((kry_profile_row){KRY_PROFILE_TRANSFER, stage, call, detail, 1, .seconds = 1e-9 * (double)(ended - began),
                                .bytes = (double)bytes, .largest_bytes = (double)bytes});
  if (ended > began) timeline_add((Span){"transfers", detail, "transfer", profile_text(stage), call, began, ended});
}

static void add_wall_time(void) {
  int64_t now = nanoseconds_now();
  profile_add(
      (kry_profile_row){KRY_PROFILE_STAGE, .wall_seconds = 1e-9 * (double)(now - atomic_exchange(&timed_until, now))});
}

kry_status profile_copy_rows(kry_profile_row **rows, int *count) {
  add_wall_time();
  pthread_mutex_lock(&lock);
  *rows = allocate(row_count, sizeof **rows);
  *count = *rows ? row_count : 0;
  if (*count > 0) memcpy(*rows, all_rows, row_count * sizeof **rows);
  pthread_mutex_unlock(&lock);
  return *rows ? KRY_OK : out_of_memory();
}

static void forget_rows(void) {
  timeline_clear();
  pthread_mutex_lock(&lock);
  if (row_count > 0) memset(row_at, 0, sizeof row_at);
  free(all_rows);
  all_rows = NULL;
  row_count = row_capacity = 0;
  pthread_mutex_unlock(&lock);
}

kry_status profile_check_built(const char *call) {
  return KRY_PROFILING ? KRY_OK : kry_error(KRY_ERR_UNSUPPORTED, "%s: this build of Kryloom has no profiling", call);
}

void profile_switch_on(void) {
  forget_rows();
  timed_until = nanoseconds_now();
  profile_switch = true;
  profile_add((kry_profile_row){KRY_PROFILE_STAGE, .count = 1});
}

void profile_switch_off(void) {
  add_wall_time();
  profile_switch = false;
}

void profile_free(void) {
  profile_switch = false;
  forget_rows();
  for (int place = 0; place < TEXT_PLACES && text_count > 0; place++) {
    free(texts[place]);
    texts[place] = NULL;
  }
  text_count = 0;
}
