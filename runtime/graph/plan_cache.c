// Plans by a 128-bit hash of their structure. The one that has gone unused longest makes room.
#include <xxhash.h>

#include "runtime/graph/plan.h"

enum { CACHED_PLANS = 256 };

typedef struct {
  XXH128_hash_t key;
  uint64_t last_use;
  Plan *plan;
} Entry;

static Entry entries[CACHED_PLANS];
static uint64_t clock_hand;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static XXH128_hash_t hash_structure(Graph *graph, PlanMode mode) {
  if (graph->digest[0] == 0) {
    XXH128_hash_t both[] = {XXH3_128bits(graph->nodes, graph->node_count * sizeof(Node)),
                            XXH3_128bits(graph->operands, graph->operand_count * sizeof(Operand))};
    XXH128_hash_t digest = XXH3_128bits(both, sizeof both);
    graph->digest[1] = digest.high64;
    graph->digest[0] = digest.low64;
  }
  XXH128_hash_t parts[] = {{graph->digest[0], graph->digest[1]},
                           XXH3_128bits(graph->slots, graph->slot_count * sizeof(Slot))};
  return XXH3_128bits_withSeed(parts, sizeof parts, mode.fused + 2 * mode.is_recording + 4 * mode.overlaps);
}

// The entry with this key, or else the one to replace.
static Entry *look_up(XXH128_hash_t key) {
  Entry *oldest = entries;
  for (Entry *entry = entries; entry < entries + CACHED_PLANS; entry++) {
    if (entry->key.low64 == key.low64 && entry->key.high64 == key.high64) return entry;
    if (entry->last_use < oldest->last_use) oldest = entry;
  }
  return oldest;
}

kry_status plan_find(Graph *graph, PlanMode mode, Plan **plan) {
  for (int slot = 0; slot < graph->slot_count; slot++) {
    const Buffer *buffer = graph->buffers[slot];
    graph->slots[slot].is_temporary = buffer->kind == BUFFER_VECTOR && buffer->users == 1;
    // Whether a rank's private layouts are equal is its own affair, and must not shape the messages.
    if (graph->communicates && buffer->layout && buffer->layout->ranks == 1) graph->slots[slot].space = slot;
  }
  XXH128_hash_t key = hash_structure(graph, mode);

  pthread_mutex_lock(&cache_lock);
  Entry *entry = look_up(key);
  Plan *replaced = NULL;
  kry_status status = KRY_OK;
  if (!entry->plan || !XXH128_isEqual(entry->key, key)) {
    Plan *made = NULL;
    status = plan_create(graph, mode, &made);
    if (status == KRY_OK) {
      replaced = entry->plan;
      *entry = (Entry){.key = key, .plan = made};
    }
  }
  if (status == KRY_OK && entry->plan) {
    entry->last_use = ++clock_hand;
    entry->plan->references++;
    *plan = entry->plan;
  }
  pthread_mutex_unlock(&cache_lock);
  plan_release(replaced);
  return status;
}

void plan_cache_clear(void) {
  pthread_mutex_lock(&cache_lock);
  for (Entry *entry = entries; entry < entries + CACHED_PLANS; entry++) {
    plan_release(entry->plan);
    *entry = (Entry){0};
  }
  pthread_mutex_unlock(&cache_lock);
}
