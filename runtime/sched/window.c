// Plain calls gather in their context's window, to be planned together. No two windows ever conflict: a call first
// flushes any other that it depends on.
#include "runtime/cpu/team.h"
#include "runtime/sched/check.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/stream.h"

enum { WINDOW_NODES = 64 };
static const char is_full[] = "it ends a full window";

static pthread_mutex_t windows_lock = PTHREAD_MUTEX_INITIALIZER;
static kry_context with_window; // the contexts whose windows are not empty

static void empty_window(kry_context ctx) {
  graph_clear(&ctx->window);
  kry_context *link = &with_window;
  while (*link && *link != ctx) link = &(*link)->next_with_window;
  if (*link) *link = ctx->next_with_window;
}

// `why` is for the profile, which says what kept the window's last call from the next.
[[nodiscard]] static kry_status flush(kry_context ctx, const char *why, Completion *completion) {
  if (ctx->window.node_count == 0) return KRY_OK;
  KRY_TRY(launch_graph(ctx, &ctx->window, false, ctx->queue, completion));
  const Node *last = &ctx->window.nodes[ctx->window.node_count - 1];
  if (profile_is_on() && node_has_rows(last))
    profile_add((kry_profile_row){KRY_PROFILE_SPLIT, ctx->stage, last->operation->name, why, 1});
  empty_window(ctx);
  return KRY_OK;
}

[[nodiscard]] static kry_status flush_users_of(const Buffer *buffer, bool writes, kry_context spared) {
  for (kry_context ctx = with_window, next; ctx && buffer; ctx = next) {
    next = ctx->next_with_window;
    if (ctx != spared && graph_conflicts_with(&ctx->window, buffer, writes))
      KRY_TRY(flush(ctx, "it ends a window whose data the host or another context needs", NULL));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status flush_before_node(const NodeRequest *request, kry_context spared) {
  for (const Argument *argument = request->arguments; argument < request->arguments + request->count; argument++) {
    KRY_TRY(flush_users_of(argument->view.buffer, argument->mode & KRY_WRITE, spared));
    for (int bound = 0; bound < BOUNDS; bound++) KRY_TRY(flush_users_of(argument->view.given_by[bound], false, spared));
  }
  return KRY_OK;
}

static bool must_serve(kry_context ctx, bool communicates) {
  return communicates && ctx->family->comm.is_funnelled;
}

kry_status check_not_held(const char *call, const char *name, const Buffer *buffer, bool writes) {
  if (!buffer_is_held(buffer, writes)) return KRY_OK;
  return kry_error(KRY_ERR_STATE, "%s: the array of %s is out, from kry_vec_get_array, and has not been restored", call,
                   name);
}

[[nodiscard]] static kry_status check_needs(const char *call, unsigned needs) {
  if (needs != (NEEDS_CPU | NEEDS_GPU)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: a task runs only on the GPU, but a vector is bound to the CPU", call);
}

[[nodiscard]] static kry_status add_to_window(kry_context ctx, const NodeRequest *request, Completion *completion) {
  unsigned needs = operation_needs_gpu(request->operation) ? NEEDS_GPU : 0;
  for (const Argument *argument = request->arguments; argument < request->arguments + request->count; argument++)
    needs |= argument->view.buffer && argument->view.buffer->is_bound_to_cpu ? NEEDS_CPU : 0;
  KRY_TRY(check_needs(request->operation->name, needs));
  if (ctx->window.node_count >= WINDOW_NODES) KRY_TRY(flush(ctx, is_full, NULL));
  if (needs != ctx->window_needs) KRY_TRY(flush(ctx, "the call after it is bound to another device", NULL));
  ctx->window_needs = needs;
  KRY_TRY(flush_before_node(request, ctx));
  KRY_TRY(graph_add(&ctx->window, request));
  if (ctx->window.node_count == 1) {
    ctx->next_with_window = with_window;
    with_window = ctx;
  }
  // Other ranks may be waiting for a message, and the user for a task's side effects, or on their stream.
  bool is_urgent = request->communicates || node_stands_alone(&ctx->window.nodes[ctx->window.node_count - 1]) ||
                   stream_is_adopted(ctx);
  const char *why = request->communicates ? "it communicates, and so starts at once" : "it is on the user's stream";
  kry_status status = is_urgent ? flush(ctx, why, completion) : KRY_OK;
  if (status != KRY_OK) graph_drop_last(&ctx->window);
  if (ctx->window.node_count == 0) empty_window(ctx);
  return status;
}

static void serve(kry_context ctx, const char *call, const char *what, Completion *completion) {
  int64_t began = profile_clock();
  Confinement confinement = team_confine_caller();
  funnel_serve(&completion->funnel);
  team_free_caller(&confinement);
  profile_add_wait(ctx->stage, call, what, began);
}

static const char calls_mpi[] = "the caller calls MPI for a task";

kry_status context_add(kry_context ctx, const NodeRequest *request) {
  if (ctx->recording) {
    if (ctx->recording->error.status != KRY_OK) return failure_raise(&ctx->recording->error);
    return graph_add(&ctx->recording->graph, request);
  }
  queue_wait_for_room(ctx->queue, ctx->stage, request->operation->name);
  bool serves = must_serve(ctx, request->communicates);
  Completion completion = {.funnel = FUNNEL_INITIALIZER};
  pthread_mutex_lock(&windows_lock);
  kry_status status = add_to_window(ctx, request, serves ? &completion : NULL);
  pthread_mutex_unlock(&windows_lock);
  if (status == KRY_OK && serves) serve(ctx, request->operation->name, calls_mpi, &completion);
  return status == KRY_OK ? stream_hand_back(ctx) : status;
}

kry_status context_read(kry_context ctx, const NodeRequest *request) {
  Graph graph = {0};
  Completion completion = {.funnel = FUNNEL_INITIALIZER};
  pthread_mutex_lock(&windows_lock);
  kry_status status = flush_before_node(request, NULL);
  if (status == KRY_OK) status = graph_add(&graph, request);
  if (status == KRY_OK) status = launch_graph(ctx, &graph, false, NULL, &completion);
  graph_free(&graph);
  pthread_mutex_unlock(&windows_lock);
  KRY_TRY(status);
  serve(ctx, request->operation->name, "the caller waits for a result", &completion);
  buffers_collect();
  return context_tell_of(ctx, completion.failure);
}

[[nodiscard]] static kry_status launch_recording(kry_context ctx, Graph *graph, Completion *completion) {
  KRY_TRY(check_needs("a recording", graph_needs(graph)));
  for (Buffer **buffer = graph->buffers; buffer < graph->buffers + graph->slot_count; buffer++) {
    if ((*buffer)->is_retired)
      return kry_error(KRY_ERR_STATE,
                       "a matrix has got a new pattern or storage since it was recorded; record it again");
    if (buffer_is_held(*buffer, true))
      KRY_TRY(check_not_held("a recording", "a vector", *buffer, graph_conflicts_with(graph, *buffer, false)));
  }
  KRY_TRY(flush(ctx, "a recording is launched after it", NULL));
  for (int slot = 0; slot < graph->slot_count && with_window; slot++)
    KRY_TRY(flush_users_of(graph->buffers[slot], graph_conflicts_with(graph, graph->buffers[slot], false), NULL));
  return launch_graph(ctx, graph, true, ctx->queue, completion);
}

kry_status context_launch(kry_context ctx, Graph *graph) {
  KRY_TRY(check_collective_graph(ctx, graph));
  queue_wait_for_room(ctx->queue, ctx->stage, "a recording");
  bool serves = must_serve(ctx, graph->communicates);
  Completion completion = {.funnel = FUNNEL_INITIALIZER};
  pthread_mutex_lock(&windows_lock);
  kry_status status = launch_recording(ctx, graph, serves ? &completion : NULL);
  pthread_mutex_unlock(&windows_lock);
  if (status == KRY_OK && serves) serve(ctx, "a recording", calls_mpi, &completion);
  return status == KRY_OK ? stream_hand_back(ctx) : status;
}

kry_status context_flush(kry_context ctx) {
  pthread_mutex_lock(&windows_lock);
  kry_status status = flush(ctx, "its context is flushed after it", NULL);
  pthread_mutex_unlock(&windows_lock);
  return status;
}

void context_drop_window(kry_context ctx) {
  pthread_mutex_lock(&windows_lock);
  empty_window(ctx);
  pthread_mutex_unlock(&windows_lock);
}

kry_status windows_launch_writers_of(const Buffer *buffer) {
  pthread_mutex_lock(&windows_lock);
  kry_status status = flush_users_of(buffer, false, NULL);
  pthread_mutex_unlock(&windows_lock);
  return status;
}

static void swap_storage(Buffer *buffer, Buffer **field, Buffer **other) {
  Buffer *former = *field;
  *field = *other;
  *other = former;
  buffer_note_write(buffer);
}

kry_status windows_let_go_of(Buffer *buffer, Buffer **field, Buffer **other) {
  pthread_mutex_lock(&windows_lock);
  kry_status status = flush_users_of(buffer, true, NULL);
  if (status == KRY_OK && field) swap_storage(buffer, field, other);
  pthread_mutex_unlock(&windows_lock);
  return status;
}

void windows_detach_storage(Buffer *buffer, Buffer **placed, Buffer **base) {
  pthread_mutex_lock(&windows_lock);
  kry_status status = flush_users_of(buffer, true, NULL);
  // The writes of a window that could not be launched will never reach the detached storage.
  for (kry_context ctx = with_window; ctx && status != KRY_OK; ctx = ctx->next_with_window)
    if (graph_conflicts_with(&ctx->window, buffer, false))
      ctx->family->unreported = failure_capture(status, "kry_vec_destroy");
  swap_storage(buffer, &buffer->placed, placed);
  swap_storage(buffer, &buffer->base, base);
  pthread_mutex_unlock(&windows_lock);
}

// A window may be cut anywhere, and differently on each rank; a recording is not.
kry_status batch_begin(kry_context ctx, int nodes, bool communicates, bool *is_recorded) {
  *is_recorded = !ctx->recording && (communicates || stream_is_adopted(ctx) || nodes > WINDOW_NODES);
  if (*is_recorded) {
    kry_status opened = recording_open(ctx, false);
    *is_recorded = opened == KRY_OK;
    return opened;
  }
  if (ctx->recording) return KRY_OK;
  pthread_mutex_lock(&windows_lock);
  kry_status status = ctx->window.node_count + nodes > WINDOW_NODES ? flush(ctx, is_full, NULL) : KRY_OK;
  pthread_mutex_unlock(&windows_lock);
  return status;
}

kry_status batch_end(kry_context ctx, bool is_recorded, kry_status status) {
  return is_recorded ? recording_close_construct(ctx, status) : kry_context_refuse(ctx, status);
}
