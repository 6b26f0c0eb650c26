#include "runtime/sched/keeper.h"

#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/sched/context.h"

kry_status kry_keeper_create(void (*destroy)(void *data), void *data, kry_keeper *keeper) {
  if (!keeper) return missing(__func__, "keeper");
  kry_keeper made = malloc(sizeof *made);
  if (!made) return out_of_memory();
  *made = (struct kry_keeper_s){1, destroy, data, PTHREAD_MUTEX_INITIALIZER};
  *keeper = made;
  return KRY_OK;
}

void kry_keeper_destroy(kry_keeper keeper) {
  if (!keeper || --keeper->references > 0) return;
  for (int k = 0; k < keeper->milestone_count; k++) {
    milestone_wait(keeper->milestones[k]);
    milestone_drop(keeper->milestones[k]);
  }
  if (keeper->destroy) keeper->destroy(keeper->data);
  free(keeper->milestones);
  free(keeper);
}

[[nodiscard]] static kry_status add(kry_keeper keeper, Keepers *keepers) {
  for (int k = 0; k < keepers->count; k++)
    if (keepers->all[k] == keeper) return KRY_OK;
  if (!reserve(&keepers->all, &keepers->capacity, keepers->count + 1, sizeof(kry_keeper))) return out_of_memory();
  keeper->references++;
  keepers->all[keepers->count++] = keeper;
  return KRY_OK;
}

// Those of idle contexts go too, so that short-lived ones do not pile up.
static void drop_outdated_milestones(kry_keeper keeper, const Queue *renewed) {
  for (int k = keeper->milestone_count - 1; k >= 0; k--) {
    Milestone *milestone = &keeper->milestones[k];
    if (milestone->queue != renewed && !queue_is_idle(milestone->queue)) continue;
    milestone_drop(*milestone);
    *milestone = keeper->milestones[--keeper->milestone_count];
  }
}

// The user's tasks never stay in a window, so that need not be flushed.
static void follow_launches(kry_context ctx, kry_keeper keeper) {
  Milestone now = milestone_take(ctx->queue);
  pthread_mutex_lock(&keeper->lock);
  drop_outdated_milestones(keeper, ctx->queue);
  bool has_room = reserve(&keeper->milestones, &keeper->milestone_capacity, keeper->milestone_count + 1, sizeof now);
  if (has_room) keeper->milestones[keeper->milestone_count++] = now;
  pthread_mutex_unlock(&keeper->lock);
  if (has_room) return;
  milestone_wait(now);
  milestone_drop(now);
}

kry_status kry_keeper_hold(kry_context ctx, kry_keeper keeper) {
  KRY_TRY(context_check(ctx, __func__));
  if (!keeper) return kry_context_refuse(ctx, missing(__func__, "keeper"));
  follow_launches(ctx, keeper);
  for (Recording *recording = ctx->recording; recording; recording = recording->outer)
    KRY_TRY(kry_context_refuse(ctx, add(keeper, &recording->keepers)));
  return KRY_OK;
}

kry_status keepers_hold(kry_context ctx, const Keepers *keepers) {
  for (int k = 0; k < keepers->count; k++) KRY_TRY(kry_keeper_hold(ctx, keepers->all[k]));
  return KRY_OK;
}

void keepers_free(Keepers *keepers) {
  while (keepers->count > 0) kry_keeper_destroy(keepers->all[--keepers->count]);
  free(keepers->all);
  *keepers = (Keepers){0};
}
