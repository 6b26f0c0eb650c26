// Callbacks for when a value is ready.
#include <kryloom/task.h>

#include "ops/task/kept.h"

typedef struct {
  kry_ready_function function;
  void *argument;
} Callback;

[[nodiscard]] static kry_status call_back(const OpaqueCall *call) {
  const Callback *callback = call->argument;
  kry_array array = as_array(call->operands[0]);
  callback->function(failure_raise(call->failure), &array, callback->argument);
  return KRY_OK;
}

[[nodiscard]] static kry_status submit(Call *call, Callback callback) {
  if (!callback.function) call_refuse(call, "function is NULL");
  Buffer *keeper = NULL;
  Callback *kept = call_keep(call, sizeof *kept, &keeper);
  if (kept) *kept = callback;
  kry_status status = call_submit(call);
  buffer_unuse(keeper);
  return status;
}

kry_status kry_scalar_on_ready(kry_context ctx, kry_scalar s, kry_ready_function function, void *argument) {
  static const Operation op = {.name = __func__, .kind = NODE_HOST, .on_cpu = call_back, .hears_failures = true};
  Call call;
  call_begin(&call, ctx, &op);
  const Argument *value = call_scalar(&call, "s", s, KRY_READ);
  if (value && !value->view.buffer) call_refuse(&call, "s is a literal");
  return submit(&call, (Callback){function, argument});
}

kry_status kry_vec_on_ready(kry_context ctx, kry_vec v, kry_ready_function function, void *argument) {
  static const Operation op = {.name = __func__, .kind = NODE_HOST, .on_cpu = call_back, .hears_failures = true};
  Call call;
  call_begin(&call, ctx, &op);
  call_vector(&call, "v", v, KRY_READ, ROLE_OTHER);
  return submit(&call, (Callback){function, argument});
}
