// What vectors and scalars share: cutting views, and reaching their entries from the host.
#include <string.h>

#include "ops/call/call.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/holds.h"
#include "runtime/sched/stream.h"

enum { LARGE_BYTES = 1 << 20 };

[[nodiscard]] static kry_status read_bound(const char *call, kry_scalar s, Buffer **given_by, int64_t *constant) {
  Argument argument;
  if (!scalar_as_argument(s, &argument) || argument.type != KRY_INT || !argument_is_single(&argument) ||
      (argument.view.buffer && !view_is_whole(&argument.view)))
    return kry_error(KRY_ERR_ARGUMENT, "%s: a bound must be kry_int(n), or a 1 x 1 KRY_INT scalar that is no view",
                     call);
  *given_by = argument.view.buffer;
  *constant = argument.view.buffer ? 0 : argument.literal.whole;
  return KRY_OK;
}

kry_status view_narrow(const char *call, Bound first_bound, kry_scalar first, kry_scalar count, View *view) {
  Bound count_bound = first_bound + 1;
  Buffer *first_by = NULL, *count_by = NULL;
  int64_t start = 0, length = 0, extent = view->constant[count_bound];
  KRY_TRY(read_bound(call, first, &first_by, &start));
  KRY_TRY(read_bound(call, count, &count_by, &length));

  int64_t whole_extent = first_bound == FIRST_ROW ? view->buffer->rows : view->buffer->columns;
  if (view->given_by[first_bound] || view->given_by[count_bound] || ((first_by || count_by) && extent != whole_extent))
    return kry_error(KRY_ERR_UNSUPPORTED, "%s: a view of a view needs literal bounds in both", call);
  if (start < 0 || length < 0 || start > extent || length > extent - start)
    return kry_error(KRY_ERR_ARGUMENT, "%s: %lld %s from %lld do not lie within %lld", call, (long long)length,
                     first_bound == FIRST_ROW ? "rows" : "columns", (long long)start, (long long)extent);
  view->given_by[first_bound] = first_by;
  view->given_by[count_bound] = count_by;
  view->constant[first_bound] += (int32_t)start;
  view->constant[count_bound] = (int32_t)length;
  return KRY_OK;
}

kry_status check_memory(const char *call, kry_memory memory) {
  if ((unsigned)memory > KRY_MEMORY_PINNED) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown memory", call);
  return memory == KRY_MEMORY_CUDA ? check_gpu_is_present(call) : KRY_OK;
}

kry_status check_array(const char *call, const char *name, kry_memory memory, const void *array, kry_type type) {
  KRY_TRY(check_memory(call, memory));
  if (!array) return missing(call, name);
  Whereabouts found = gpu_locate(array);
  bool is_for_gpu = memory == KRY_MEMORY_CUDA;
  if (found != IN_MANAGED_MEMORY && (is_for_gpu ? found != IN_GPU_MEMORY : found > IN_PINNED_MEMORY))
    return kry_error(KRY_ERR_ARGUMENT, "%s: %s is not in %s", call, name,
                     is_for_gpu ? "the memory of this rank's GPU" : "host memory");
  size_t alignment = kry_type_size(is_for_gpu ? type : kry_type_real(type));
  if ((uintptr_t)array % alignment == 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: %s is not aligned to %zu bytes", call, name, alignment);
}

static int64_t rows_of(const View *view) {
  return view->buffer->kind == BUFFER_VECTOR ? kry_layout_local_rows(view_layout(view)) : view->constant[ROWS];
}

[[nodiscard]] static kry_status check_access(kry_context ctx, const char *call, const View *view, bool writes,
                                             const void *values) {
  KRY_TRY(context_check_not_recording(ctx, call));
  if (view->given_by[ROWS] || view->given_by[COLUMNS])
    return kry_error(KRY_ERR_ARGUMENT, "%s: a scalar gives the size of this view, so the array's is unknown", call);
  KRY_TRY(check_not_retired(call, "v", view->buffer));
  KRY_TRY(check_not_held(call, "v", view->buffer, writes));
  return values || rows_of(view) == 0 ? KRY_OK : missing(call, "values");
}

static void copy_columns(const void *from, int64_t from_stride, kry_array to) {
  size_t size = type_size(to.type);
  for (int64_t column = 0; column < to.columns && to.rows > 0; column++)
    memcpy((char *)to.data + column * to.stride * size, (const char *)from + column * from_stride * size,
           to.rows * size);
}

[[nodiscard]] static kry_status stage_on_gpu(kry_context ctx, const char *call, const void *values, int64_t stride,
                                             Buffer *staged) {
  View whole = view_whole(staged);
  kry_array to;
  size_t size = type_size(staged->type);
  KRY_TRY(stream_open(ctx, call));
  KRY_TRY(hold_begin(ctx, staged, &whole, true, KRY_WRITE, &to));
  kry_status status =
      gpu_copy(values, stride * size, extent_of(to.rows, to.columns, to.type), to.data, to.stride * size, ctx->stream);
  kry_status ended = hold_end(ctx, staged, to.data, &(bool){false});
  return status != KRY_OK ? status : ended;
}

// The values wait in a buffer of their own, so the caller need not.
kry_status view_set_values(kry_context ctx, const char *call, kry_memory memory, const void *values, int64_t stride,
                           const View *view) {
  static const Operation setting = {
      .name = "setting a vector from an array", .kind = NODE_POINTWISE, .formula = {1, {{TERM_COPY}}}};
  KRY_TRY(check_access(ctx, call, view, true, values));
  bool is_vector = view->buffer->kind == BUFFER_VECTOR;
  Buffer *staged = NULL;
  if (is_vector)
    KRY_TRY(buffer_create_vector(view_layout(view), view->buffer->type, view->constant[COLUMNS], &staged));
  else
    KRY_TRY(buffer_create(BUFFER_SCALAR, view->buffer->type, view->constant[ROWS], view->constant[COLUMNS], &staged));
  if (stride == 0) stride = staged->rows;

  kry_status status = KRY_OK;
  if (memory == KRY_MEMORY_CUDA) {
    status = stage_on_gpu(ctx, call, values, stride, staged);
  } else {
    staged->fresh = false;
    copy_columns(values, stride,
                 (kry_array){staged->host, staged->rows, staged->columns, staged->stride, staged->type});
  }
  if (status == KRY_OK) status = copy_view(ctx, is_vector ? &setting : NULL, view_whole(staged), *view);
  // A window must not gather many large copies.
  if (status == KRY_OK && staged->bytes >= LARGE_BYTES) status = context_flush(ctx);
  buffer_unuse(staged);
  return status;
}

[[nodiscard]] static kry_status copy_out(const OpaqueCall *call) {
  Block from = call->operands[0];
  copy_columns(from.data, from.stride, (kry_array){call->argument, from.rows, from.columns, from.rows, from.type});
  return KRY_OK;
}

kry_status view_get_values(kry_context ctx, const char *call, const View *view, void *values) {
  static const Operation reads[] = {{.name = "reading a scalar", .kind = NODE_HOST, .on_cpu = copy_out},
                                    {.name = "kry_vec_get_values", .kind = NODE_HOST, .on_cpu = copy_out}};
  KRY_TRY(check_access(ctx, call, view, false, values));
  Argument arguments[] = {address_argument(values),
                          {.view = *view, .type = view->buffer->type, .mode = KRY_READ, .role = ROLE_OTHER}};
  return context_read(ctx, &(NodeRequest){&reads[view->buffer->kind == BUFFER_VECTOR], arguments, LENGTH(arguments)});
}

kry_status view_poll(kry_context ctx, const char *call, const View *view, bool *is_ready) {
  KRY_TRY(context_check_not_recording(ctx, call));
  if (!is_ready) return missing(call, "is_ready");
  KRY_TRY(windows_launch_writers_of(view->buffer));
  *is_ready = dispatch_has_written(buffer_storage(view->buffer));
  return KRY_OK;
}
