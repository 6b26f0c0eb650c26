// Loops and conditions. A begin opens its construct even when it is refused, so that the body is never run as plain
// calls, and the end reports the refusal.
#include <kryloom/graph.h>

#include "ops/call/call.h"

static const Operation loop_begin = {.name = "kry_loop_begin", .kind = NODE_CONTROL, .control = CONTROL_LOOP};
static const Operation loop_index = {.name = "kry_loop_index", .kind = NODE_CONTROL, .control = CONTROL_INDEX};
static const Operation loop_break = {.name = "kry_loop_break_if", .kind = NODE_CONTROL, .control = CONTROL_BREAK};
static const Operation loop_end = {.name = "kry_loop_end", .kind = NODE_CONTROL, .control = CONTROL_NEXT};
static const Operation if_begin = {.name = "kry_if_begin", .kind = NODE_CONTROL, .control = CONTROL_IF};
static const Operation if_end = {.name = "kry_if_end", .kind = NODE_CONTROL, .control = CONTROL_END_IF};

[[nodiscard]] static kry_status check_recording(kry_context ctx, const Operation *operation) {
  KRY_TRY(context_check(ctx, operation->name));
  return ctx->recording ? KRY_OK : kry_error(KRY_ERR_STATE, "%s: no loop or if is open", operation->name);
}

[[nodiscard]] static kry_status add_control(kry_context ctx, const Operation *operation, const char *name,
                                            kry_scalar s) {
  KRY_TRY(check_recording(ctx, operation));
  Call call;
  call_begin(&call, ctx, operation);
  const Argument *argument = call_scalar(&call, name, s, operation == &loop_index ? KRY_WRITE : KRY_READ);
  if (argument && !argument_is_single(argument)) call_refuse(&call, "%s must be 1 x 1", name);
  if (argument && operation == &loop_begin && argument->type != KRY_INT) call_refuse(&call, "%s must be KRY_INT", name);
  if (argument && operation == &loop_begin && !argument->view.buffer && argument->literal.whole < 0)
    call_refuse(&call, "%s is negative", name);
  if (argument && operation == &loop_index && argument->type == KRY_BOOL)
    call_refuse(&call, "%s cannot be KRY_BOOL", name);
  return call_submit(&call);
}

[[nodiscard]] static kry_status open_construct(kry_context ctx, const Operation *operation, const char *name,
                                               kry_scalar s) {
  KRY_TRY(context_check(ctx, operation->name));
  if (!ctx->recording) KRY_TRY(recording_open(ctx, false));
  ctx->recording->open_constructs++;
  return add_control(ctx, operation, name, s);
}

[[nodiscard]] static kry_status close_construct(kry_context ctx, const Operation *operation) {
  KRY_TRY(check_recording(ctx, operation));
  return recording_close_construct(ctx, context_add(ctx, &(NodeRequest){.operation = operation}));
}

kry_status kry_loop_begin(kry_context ctx, int64_t max_iterations) {
  return kry_loop_begin_scalar(ctx, kry_int(max_iterations));
}

kry_status kry_loop_begin_scalar(kry_context ctx, kry_scalar max_iterations) {
  return open_construct(ctx, &loop_begin, "max_iterations", max_iterations);
}

kry_status kry_loop_index(kry_context ctx, kry_scalar index) {
  return add_control(ctx, &loop_index, "index", index);
}

kry_status kry_loop_break_if(kry_context ctx, kry_scalar condition) {
  return add_control(ctx, &loop_break, "condition", condition);
}

kry_status kry_loop_end(kry_context ctx) {
  return close_construct(ctx, &loop_end);
}

kry_status kry_poll_cancellation(kry_context ctx, kry_scalar count, kry_scalar is_cancelled) {
  static const Operation poll = {.name = __func__, .kind = NODE_CONTROL, .control = CONTROL_POLL};
  KRY_TRY(check_recording(ctx, &poll));
  Call call;
  call_begin(&call, ctx, &poll);
  const Argument *input = call_scalar(&call, "count", count, KRY_READ);
  const Argument *output = call_scalar(&call, "is_cancelled", is_cancelled, KRY_WRITE);
  if (input && (!argument_is_single(input) || input->type != KRY_INT))
    call_refuse(&call, "count must be a 1 x 1 KRY_INT");
  if (output && (!argument_is_single(output) || output->type != KRY_BOOL))
    call_refuse(&call, "is_cancelled must be a 1 x 1 KRY_BOOL");
  return call_submit(&call);
}

kry_status kry_if_begin(kry_context ctx, kry_scalar condition) {
  return open_construct(ctx, &if_begin, "condition", condition);
}

kry_status kry_if_end(kry_context ctx) {
  return close_construct(ctx, &if_end);
}
