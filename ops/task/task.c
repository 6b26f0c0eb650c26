// The user's own functions as nodes.
#include <kryloom/task.h>

#include <stdio.h>

#include "ops/memory/overlap.h"
#include "ops/task/kept.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/check.h"

enum { MAX_ACCESSES = 32, MAX_ARGUMENT_BYTES = 1 << 20 };

typedef struct {
  kry_task_description description;
  bool is_checked;
  char name[64];
  alignas(max_align_t) char argument[];
} UserTask;

[[nodiscard]] static kry_status call_function(const OpaqueCall *call) {
  const kry_task_description *task = &((const UserTask *)call->argument)->description;
  kry_array arrays[MAX_ACCESSES];
  for (int k = 0; k < call->count; k++) arrays[k] = as_array(call->operands[k]);
  kry_error(KRY_OK, "its function failed"); // unless it gives a message of its own
  if (!call->stream) return task->host(arrays, task->argument);

  // With less than MPI_THREAD_MULTIPLE this may be the caller's thread.
  gpu_enter();
  kry_status status = task->cuda(arrays, call->stream, task->argument);
  if (status == KRY_OK) status = gpu_check_launches();
  gpu_leave();
  return status;
}

// Whether this access, and all that share entries with it, have that mode.
static bool is_only(const OpaqueCall *call, int position, kry_access_mode mode) {
  for (int k = 0; k < call->count; k++)
    if (call->modes[k] != mode && (k == position || blocks_share_entries(call->operands[k], call->operands[position])))
      return false;
  return true;
}

static Lent lent_at(const OpaqueCall *call, int position) {
  return (Lent){call->operands[position], call->stream != NULL, call->stream};
}

[[nodiscard]] static kry_status call_with_checks(const OpaqueCall *call) {
  uint64_t checksums[MAX_ACCESSES] = {0};
  for (int k = 0; k < call->count; k++) {
    if (is_only(call, k, KRY_WRITE)) KRY_TRY(lent_poison(lent_at(call, k)));
    if (is_only(call, k, KRY_READ)) KRY_TRY(lent_checksum(lent_at(call, k), &checksums[k]));
  }
  KRY_TRY(call_function(call));
  for (int k = 0; k < call->count; k++) {
    uint64_t after = checksums[k];
    if (is_only(call, k, KRY_READ)) KRY_TRY(lent_checksum(lent_at(call, k), &after));
    if (after != checksums[k])
      return kry_error(KRY_ERR_STATE, "access %d is declared KRY_READ, but has been written", k);
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status run(const OpaqueCall *call) {
  const UserTask *task = call->argument;
  kry_status status = task->is_checked ? call_with_checks(call) : call_function(call);
  return status != KRY_OK && task->name[0] ? kry_error(status, "'%s': %s", task->name, kry_error_message()) : status;
}

static const Operation *choose_operation(const kry_task_description *task, bool is_checked) {
  static const Operation on_host = {.name = "kry_task", .kind = NODE_HOST, .on_cpu = run};
  static const Operation stepped[] = {{.name = "kry_task", .kind = NODE_HOST, .on_gpu = run},
                                      {.name = "kry_task", .kind = NODE_HOST, .on_gpu = run, .on_cpu = run}};
  static const Operation resident[] = {{.name = "kry_task", .kind = NODE_OPAQUE, .on_gpu = run},
                                       {.name = "kry_task", .kind = NODE_OPAQUE, .on_gpu = run, .on_cpu = run}};
  if (!task->cuda) return &on_host;
  return &(task->flags || is_checked ? stepped : resident)[task->host != NULL];
}

kry_access kry_access_vec(kry_access_mode mode, kry_vec v) {
  return (kry_access){.mode = mode, .vec = v};
}

kry_access kry_access_scalar(kry_access_mode mode, kry_scalar s) {
  return (kry_access){.mode = mode, .scalar = s};
}

static void add_access(Call *call, int position, const kry_access *access) {
  char name[32];
  snprintf(name, sizeof name, "access %d", position);
  if (access->mode < KRY_READ || access->mode > KRY_READ_WRITE) call_refuse(call, "%s has no valid mode", name);
  const Argument *argument = access->vec ? call_vector(call, name, access->vec, access->mode, ROLE_OTHER)
                                         : call_scalar(call, name, access->scalar, access->mode);
  if (!argument) return;
  call->names[call->count - 1] = "an access";
  if (!argument->view.buffer) call_refuse(call, "%s names a literal; pass it in the argument", name);
  if (call->operation->on_gpu && !view_is_fixed(&argument->view))
    call_refuse(call, "scalars place %s, which a CUDA function does not allow; pass the whole, and those scalars",
                name);
}

static void check_description(Call *call, const kry_task_description *task, int access_count,
                              const kry_access *accesses) {
  if (!task->host && !task->cuda) call_refuse(call, "the function is NULL");
  if (access_count > 0 && !accesses) call_refuse(call, "accesses is NULL");
  if (task->argument_size > 0 && !task->argument) call_refuse(call, "the argument is NULL, but has a size");
  if (task->argument_size > MAX_ARGUMENT_BYTES)
    call_refuse(call, "an argument has at most %d bytes", MAX_ARGUMENT_BYTES);
  if (task->flags & ~(unsigned)(KRY_TASK_CALLS_MPI | KRY_TASK_SYNCHRONIZES)) call_refuse(call, "unknown flags");
  if (access_count < 0 || access_count > MAX_ACCESSES)
    call_refuse(call, "%d accesses are not from 0 to %d", access_count, MAX_ACCESSES);
  if (call->status == KRY_OK && !task->host && !gpu_is_present())
    call->status = kry_error(KRY_ERR_DEVICE, "%s: the task has only a CUDA function, and there is no GPU", call->name);
}

[[nodiscard]] static kry_status add_task(kry_context ctx, const Operation *operation,
                                         const kry_task_description *description, int access_count,
                                         const kry_access *accesses) {
  Call call;
  call_begin(&call, ctx, operation);
  check_description(&call, description, access_count, accesses);
  for (int k = 0; k < access_count && accesses && call.status == KRY_OK; k++) add_access(&call, k, &accesses[k]);
  if (call.status == KRY_OK && operation->kind == NODE_HOST)
    call_view(&call, "the order", view_whole(ctx->host_token), KRY_READ_WRITE, ROLE_OTHER);
  call.communicates = description->flags & KRY_TASK_CALLS_MPI;

  Buffer *keeper = NULL;
  UserTask *task = call_keep(&call, sizeof *task + description->argument_size, &keeper);
  if (task) {
    task->description = *description;
    task->is_checked = ctx->family->checks;
    snprintf(task->name, sizeof task->name, "%s", description->name ? description->name : "");
    if (description->argument && description->argument_size > 0)
      task->description.argument = memcpy(task->argument, description->argument, description->argument_size);
  }
  kry_status status = call_submit(&call);
  buffer_unuse(keeper);
  return status;
}

kry_status kry_task_sized(kry_context ctx, const kry_task_description *task, size_t size, int access_count,
                          const kry_access *accesses) {
  KRY_TRY(context_check(ctx, "kry_task"));
  if (!task) return kry_context_refuse(ctx, missing("kry_task", "task"));
  kry_task_description description;
  kry_copy_sized(task, size, &description, sizeof description);
  return add_task(ctx, choose_operation(&description, ctx->family->checks), &description, access_count, accesses);
}

kry_status kry_host_task(kry_context ctx, kry_host_function function, void *argument, unsigned flags, int access_count,
                         const kry_access *accesses) {
  static const Operation op = {.name = __func__, .kind = NODE_HOST, .on_cpu = run};
  return add_task(ctx, &op, &(kry_task_description){.host = function, .argument = argument, .flags = flags},
                  access_count, accesses);
}
