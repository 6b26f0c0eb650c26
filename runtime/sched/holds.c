#include "runtime/sched/holds.h"

#include <stdlib.h>

#include "runtime/data/handle.h"
#include "runtime/sched/check.h"
#include "runtime/sched/room.h"
#include "runtime/sched/stream.h"

typedef struct Hold {
  const void *owner;
  kry_context ctx; // only to be compared; NULL once it has ended
  Family *family;
  Buffer *buffer;
  Buffer *storage; // whose handle it has acquired, once it has
  Lent lent;
  bool writes;
  uint64_t checksum;
  struct Hold *next;
} Hold;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Hold *holds;

[[nodiscard]] static kry_status do_nothing_on_cpu(const OpaqueCall *call) {
  return KRY_OK;
}

[[nodiscard]] static kry_status do_nothing_on_gpu(struct LibraryCall *call) {
  return KRY_OK;
}

static const Operation bringing[] = {
    {.name = "kry_vec_get_array", .kind = NODE_HOST, .only_fetches = true, .on_cpu = do_nothing_on_cpu},
    {.name = "kry_vec_get_array", .kind = NODE_OPAQUE, .only_fetches = true, .library = do_nothing_on_gpu}};

static Argument as_argument(const View *view, kry_access_mode mode) {
  return (Argument){.view = *view, .type = view->buffer->type, .mode = mode, .role = ROLE_OTHER};
}

kry_status bring_view(kry_context ctx, const View *view, bool to_gpu, kry_access_mode mode) {
  Argument argument = as_argument(view, mode);
  return context_read(ctx, &(NodeRequest){&bringing[to_gpu], &argument, 1});
}

kry_status add_bringing_node(Graph *graph, const View *view, bool to_gpu, kry_access_mode mode) {
  Argument argument = as_argument(view, mode);
  return graph_add(graph, &(NodeRequest){&bringing[to_gpu], &argument, 1});
}

static atomic_int *holders_like(const Hold *hold) {
  return hold->writes ? &hold->buffer->writers_outside : &hold->buffer->readers_outside;
}

static void free_hold(Hold *hold) {
  if (hold->storage) handle_release(hold->storage, hold->lent.on_gpu);
  if (hold->storage && hold->lent.on_gpu) room_note_held(-(int64_t)room_for(hold->storage));
  --*holders_like(hold);
  buffer_release(hold->buffer);
  free(hold);
}

[[nodiscard]] static kry_status acquire(kry_context ctx, const View *view, kry_access_mode mode, Hold *hold) {
  Lent *lent = &hold->lent;
  KRY_TRY(bring_view(ctx, view, lent->on_gpu, mode));
  Buffer *storage = buffer_storage(view->buffer);
  char *address = handle_acquire(storage, lent->on_gpu, hold->writes);
  hold->storage = storage;
  if (lent->on_gpu) room_note_held((int64_t)room_for(storage));
  address += view->constant[FIRST_COLUMN] * storage->stride * type_size(storage->type);
  lent->block = block_make(address, kry_layout_local_rows(view_layout(view)), view->constant[COLUMNS], storage->stride,
                           storage->type);
  if (lent->on_gpu) KRY_TRY(fence_hold(hold->writes ? &storage->accessed : &storage->written, lent->stream));
  if (!ctx->family->checks || mode == KRY_READ_WRITE) return KRY_OK;
  return mode == KRY_WRITE ? lent_poison(*lent) : lent_checksum(*lent, &hold->checksum);
}

kry_status hold_begin(kry_context ctx, const void *owner, const View *view, bool on_gpu, kry_access_mode mode,
                      kry_array *array) {
  Hold *hold = malloc(sizeof *hold);
  if (!hold) return out_of_memory();
  *hold = (Hold){.owner = owner,
                 .ctx = ctx,
                 .family = ctx->family,
                 .buffer = buffer_retain(view->buffer),
                 .lent = {.on_gpu = on_gpu, .stream = ctx->stream},
                 .writes = mode & KRY_WRITE};
  ++*holders_like(hold);
  kry_status status = acquire(ctx, view, mode, hold);
  if (status != KRY_OK) {
    free_hold(hold);
    return status;
  }
  Block block = hold->lent.block;
  *array = (kry_array){block.data, block.rows, block.columns, block.stride, block.type};
  pthread_mutex_lock(&lock);
  hold->next = holds;
  holds = hold;
  pthread_mutex_unlock(&lock);
  return KRY_OK;
}

// The parts of `like` that are NULL match anything.
static bool matches(const Hold *hold, const Hold *like) {
  if (like->owner && hold->owner != like->owner) return false;
  if (like->family && hold->family != like->family) return false;
  if (like->buffer && hold->buffer != like->buffer) return false;
  if (!like->ctx) return true;
  return (!hold->ctx || hold->ctx == like->ctx) && hold->lent.block.data == like->lent.block.data;
}

// Takes the first that matches out of the list.
static Hold *take_hold(Hold like) {
  pthread_mutex_lock(&lock);
  Hold **link = &holds;
  while (*link && !matches(*link, &like)) link = &(*link)->next;
  Hold *taken = *link;
  if (taken) *link = taken->next;
  pthread_mutex_unlock(&lock);
  return taken;
}

[[nodiscard]] static kry_status check_unchanged(const Hold *hold) {
  uint64_t checksum = 0;
  KRY_TRY(lent_checksum(hold->lent, &checksum));
  if (checksum == hold->checksum) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "kry_vec_restore_array: the array was got for KRY_READ, but has been written");
}

kry_status hold_end(kry_context ctx, const void *owner, const void *data, bool *was_found) {
  Hold *hold = take_hold((Hold){.owner = owner, .ctx = ctx, .family = ctx->family, .lent.block.data = (void *)data});
  *was_found = hold != NULL;
  if (!hold)
    return kry_error(KRY_ERR_STATE, "kry_vec_restore_array: this array was not got from v on this context, has been "
                                    "restored already, or was given back by kry_vec_destroy");
  Buffer *buffer = hold->buffer, *storage = hold->storage;
  hold->lent.stream = ctx->stream;
  kry_status status = hold->lent.on_gpu && stream_exists(ctx) ? stream_passes_on(ctx, hold->writes, storage) : KRY_OK;
  if (status == KRY_OK && ctx->family->checks && !hold->writes) status = check_unchanged(hold);
  bool has_left_home = !hold->lent.on_gpu && storage->user.device && !storage->user.host;
  free_hold(hold);
  if (status != KRY_OK || !has_left_home || !stream_is_adopted(ctx) || buffer_is_held(buffer, true)) return status;
  View whole = view_whole(buffer);
  return bring_view(ctx, &whole, true, KRY_READ_WRITE);
}

kry_status holds_outlive(kry_context ctx) {
  kry_status status = KRY_OK;
  pthread_mutex_lock(&lock);
  for (Hold *hold = holds; hold; hold = hold->next) {
    if (hold->ctx != ctx) continue;
    hold->ctx = NULL;
    if (status == KRY_OK && hold->lent.on_gpu && stream_exists(ctx))
      status = stream_passes_on(ctx, hold->writes, hold->storage);
  }
  pthread_mutex_unlock(&lock);
  return status;
}

static void forget(Hold like, const char *when) {
  for (Hold *hold; (hold = take_hold(like)); free_hold(hold)) {
    if (!hold->family->checks) continue;
    kry_error(KRY_ERR_STATE, "kry_vec_get_array: an array of %lld x %lld was not restored before %s",
              hold->lent.block.rows, hold->lent.block.columns, when);
    hold->family->unreported = failure_capture(KRY_ERR_STATE, NULL);
  }
}

void holds_forget_owner(const void *owner) {
  forget((Hold){.owner = owner}, "kry_vec_destroy");
}

void holds_forget_buffer(Buffer *buffer) {
  forget((Hold){.buffer = buffer}, "kry_vec_destroy");
}

void holds_forget_family(const Family *family) {
  forget((Hold){.family = (Family *)family}, "kry_finalize");
}
