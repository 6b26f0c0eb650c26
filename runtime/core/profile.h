// The profile's totals, by stage and call. Any thread may add to them, and nothing is added while it is off.
#pragma once

#include <stdatomic.h>

#include <kryloom/profile.h>

enum { STAGE_SIZE = 201, DETAIL_SIZE = 160 };

extern atomic_bool profile_switch;

static inline bool profile_is_on(void) {
  return KRY_PROFILING && profile_switch;
}

// Refuses in a build without profiling.
[[nodiscard]] kry_status profile_check_built(const char *call);

// Also forgets the rows and the timeline.
void profile_switch_on(void);
void profile_switch_off(void);
// When nothing uses its texts any more.
void profile_free(void);

// A lasting copy, which is the same address for the same text. Past a limit, all new texts are "(more)".
const char *profile_text(const char *text);

// Adds to the row of the same kind and texts. A NULL text is "".
void profile_add(kry_profile_row row);
// These also go on the timeline. `began` is from profile_clock, and 0 adds nothing.
void profile_add_wait(const char *stage, const char *call, const char *detail, int64_t began);
void profile_add_transfer(const char *stage, const char *call, const char *detail, size_t bytes, int64_t began,
                          int64_t ended);
// nanoseconds_now, or 0 while the profile is off.
int64_t profile_clock(void);

// Adds up the numbers, but for the share of bandwidth.
void profile_row_add(const kry_profile_row *more, kry_profile_row *row);
// A copy, in the order in which they first came, which the caller frees.
[[nodiscard]] kry_status profile_copy_rows(kry_profile_row **rows, int *count);
