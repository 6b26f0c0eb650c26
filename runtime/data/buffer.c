#include "runtime/data/buffer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/common.h"
#include "runtime/core/value.h"
#include "runtime/data/gpu.h"
#include "runtime/data/handle.h"

enum { CACHE_LINE = 64, PAGE = 4096, ROW_PADDING = 32 };

// A caller waits for the GPU rather than leave more than this to be freed later.
static constexpr size_t most_garbage_bytes = (size_t)4 << 30;

static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer *registered;
static _Atomic(Buffer *) garbage; // the oldest
static Buffer *newest_garbage;
static size_t garbage_bytes;

static _Atomic uint64_t given_back, last_version, version_of_failure;
static _Atomic size_t abandoned_bytes;

static char *align_up(char *address, size_t alignment) {
  return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

void buffer_note_write(Buffer *buffer) {
  buffer->version = ++last_version;
}

void buffers_note_failure(void) {
  version_of_failure = ++last_version;
}

uint64_t buffers_version_of_failure(void) {
  return version_of_failure;
}

void buffer_note_given_back(Buffer *buffer) {
  buffer->given_back_at = ++given_back;
}

uint64_t buffers_given_back(void) {
  return given_back;
}

// calloc clears memory that it uses again, which can take longer than the GPU's work. A new mapping costs nothing.
static char *allocate_home(size_t bytes, Buffer *buffer) {
  enum { WORTH_MAPPING = 512 << 10, ALWAYS_MAPPED = 32 << 20 };
  if (!buffer->lives_on_gpu || bytes < WORTH_MAPPING || bytes >= ALWAYS_MAPPED) return allocate(1, bytes);
  void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return allocate(1, bytes);
  buffer->mapped_bytes = bytes;
  return mapping;
}

// Large arrays start at different offsets in a page, so that the streams of a fused loop do not share cache sets.
kry_status buffer_reserve(Buffer *buffer) {
  if (buffer->host || !buffer_has_entries(buffer)) return KRY_OK;
  static atomic_uint turn;
  size_t offset = buffer->bytes >= PAGE ? (size_t)(turn++ * 9 % (PAGE / CACHE_LINE)) * CACHE_LINE : 0;
  char *allocation =
      buffer->bytes <= physical_memory() ? allocate_home(buffer->bytes + offset + CACHE_LINE, buffer) : NULL;
  if (!allocation) {
    kry_error(KRY_ERR_MEMORY, "out of host memory for %lld x %lld entries (%.3g GB)", (long long)buffer->rows,
              (long long)buffer->columns, 1e-9 * (double)buffer->bytes);
    return KRY_ERR_MEMORY;
  }
  buffer->allocation = allocation;
  buffer->host = align_up(allocation, CACHE_LINE) + offset;
  return KRY_OK;
}

[[nodiscard]] static kry_status create(BufferKind kind, kry_type type, int64_t rows, int64_t columns, kry_layout layout,
                                       Buffer **buffer) {
  buffers_collect();
  Buffer *made = malloc(sizeof *made);
  if (!made) return out_of_memory();
  *made = (Buffer){.kind = kind, .type = type, .rows = rows, .columns = columns, .layout = layout_retain(layout)};
  made->stride = layout ? divide_up(rows, ROW_PADDING) * ROW_PADDING : rows;
  // Columns that are whole pages apart would share cache sets.
  if (layout && columns > 1 && rows > 0 && made->stride * type_size(type) % PAGE == 0) made->stride += ROW_PADDING;
  made->bytes = (size_t)max64(made->stride * columns * type_size(type), 16);
  atomic_init(&made->users, 1);
  atomic_init(&made->references, 1);
  made->fresh = true;
  *buffer = made;
  return KRY_OK;
}

[[nodiscard]] static kry_status create_reserved(BufferKind kind, kry_type type, int64_t rows, int64_t columns,
                                                kry_layout layout, Buffer **buffer) {
  Buffer *made = NULL;
  KRY_TRY(create(kind, type, rows, columns, layout, &made));
  kry_status status = buffer_reserve(made);
  if (status == KRY_OK)
    *buffer = made;
  else
    buffer_unuse(made);
  return status;
}

kry_status buffer_create_vector(kry_layout layout, kry_type type, int64_t columns, Buffer **buffer) {
  return create_reserved(BUFFER_VECTOR, type, kry_layout_local_rows(layout), columns, layout, buffer);
}

kry_status buffer_create(BufferKind kind, kry_type type, int64_t rows, int64_t columns, Buffer **buffer) {
  return create_reserved(kind, type, rows, columns, NULL, buffer);
}

kry_status buffer_create_unreserved(kry_layout layout, kry_type type, int64_t columns, Buffer **buffer) {
  return create(BUFFER_VECTOR, type, kry_layout_local_rows(layout), columns, layout, buffer);
}

kry_status buffer_create_label(kry_layout layout, Buffer **buffer) {
  return create(BUFFER_LABEL, KRY_BOOL, kry_layout_local_rows(layout), 0, layout, buffer);
}

kry_status buffer_create_over(const Buffer *like, UserArrays arrays, int64_t stride, Buffer **buffer) {
  KRY_TRY(create(BUFFER_VECTOR, like->type, like->rows, like->columns, like->layout, buffer));
  Buffer *made = *buffer;
  made->stride = stride;
  made->bytes = ((made->columns - 1) * stride + made->rows) * type_size(made->type);
  made->user = arrays;
  made->host = arrays.host;
  made->fresh = false;
  made->on_gpu = !arrays.host;
  return KRY_OK;
}

kry_status buffer_create_array(kry_type type, int64_t length, Buffer **buffer) {
  KRY_TRY(buffer_create(BUFFER_RAW, type, length, 1, buffer));
  (*buffer)->fresh = false;
  return KRY_OK;
}

kry_status buffer_create_indices(int64_t length, Buffer **buffer) {
  static_assert(sizeof(float) == sizeof(int32_t), "a raw array's type gives only the size of an entry");
  return buffer_create_array(KRY_F32, length, buffer);
}

void buffer_poison(Buffer *buffer) {
  buffer->first_byte = 0xFF;
  memset(buffer->host, buffer->first_byte, buffer->bytes);
}

void buffer_pin(Buffer *buffer) {
  if (!buffer->is_pinned && buffer->host && gpu_is_present()) buffer->is_pinned = gpu_pin(buffer->host, buffer->bytes);
}

void buffer_unpin(Buffer *buffer) {
  if (buffer->is_pinned) gpu_unpin(buffer->host);
  buffer->is_pinned = false;
}

Buffer *buffer_retain(Buffer *buffer) {
  if (buffer) buffer->references++;
  return buffer;
}

Buffer *buffer_use(Buffer *buffer) {
  if (buffer) buffer->users++;
  return buffer_retain(buffer);
}

void buffer_unuse(Buffer *buffer) {
  if (buffer && --buffer->users == 0 && buffer->host && buffer->abandoned_bytes == 0) {
    buffer->abandoned_bytes = buffer->bytes;
    abandoned_bytes += buffer->bytes;
  }
  buffer_release(buffer);
}

size_t buffers_abandoned_bytes(void) {
  return abandoned_bytes;
}

static void free_memory(Buffer *buffer) {
  if (buffer->handle) handle_unregister(buffer, false);
  buffer_unpin(buffer);
  if (buffer->mapped_bytes > 0)
    munmap(buffer->allocation, buffer->mapped_bytes);
  else
    free(buffer->allocation);
  buffer->mapped_bytes = 0;
  buffer->host = buffer->allocation = NULL;
}

static void destroy(Buffer *buffer) {
  free_memory(buffer);
  if (!buffer->user.are_borrowed) {
    free(buffer->user.host);
    if (buffer->user.device) gpu_free(buffer->user.device);
  }
  if (buffer->free_attachment) buffer->free_attachment(buffer->attachment);
  kry_layout_destroy(buffer->layout);
  buffer_unuse(buffer->base);
  buffer_unuse(buffer->placed);
  free(buffer);
}

// Under the lists' lock.
static void unlist(Buffer *buffer) {
  *(buffer->previous ? &buffer->previous->next : &registered) = buffer->next;
  if (buffer->next) buffer->next->previous = buffer->previous;
  buffer->next = NULL;
}

void buffer_drop_memory(Buffer *buffer) {
  pthread_mutex_lock(&lists_lock);
  if (buffer->handle) unlist(buffer);
  pthread_mutex_unlock(&lists_lock);
  free_memory(buffer);
}

void buffer_release(Buffer *buffer) {
  if (!buffer || --buffer->references > 0) return;
  abandoned_bytes -= buffer->abandoned_bytes;
  if (!buffer->handle) {
    destroy(buffer);
    return;
  }
  pthread_mutex_lock(&lists_lock);
  unlist(buffer);
  if (garbage)
    newest_garbage->next = buffer;
  else
    garbage = buffer;
  newest_garbage = buffer;
  garbage_bytes += buffer->bytes;
  pthread_mutex_unlock(&lists_lock);
}

void *buffer_handle(Buffer *buffer) {
  if (buffer->handle) return buffer->handle;
  handle_register(buffer);
  pthread_mutex_lock(&lists_lock);
  buffer->previous = NULL;
  buffer->next = registered;
  if (registered) registered->previous = buffer;
  registered = buffer;
  pthread_mutex_unlock(&lists_lock);
  return buffer->handle;
}

static Buffer *take_garbage(void) {
  pthread_mutex_lock(&lists_lock);
  Buffer *oldest = garbage;
  if (oldest && garbage_bytes - oldest->bytes <= most_garbage_bytes && !fence_is_passed(&oldest->accessed))
    oldest = NULL;
  if (oldest) {
    garbage = oldest->next;
    garbage_bytes -= oldest->bytes;
  }
  pthread_mutex_unlock(&lists_lock);
  return oldest;
}

void buffers_collect(void) {
  for (Buffer *buffer; garbage && (buffer = take_garbage());) destroy(buffer);
}

void buffers_detach(void) {
  static const Failure outlived = {KRY_ERR_STATE, "this object's entries were lost at the last kry_finalize"};
  buffers_collect();
  pthread_mutex_lock(&lists_lock);
  for (Buffer *buffer = registered; buffer; buffer = buffer->next) {
    handle_unregister(buffer, buffer->user.are_borrowed);
    buffer_unpin(buffer);
    buffer->failure = &outlived;
  }
  registered = NULL;
  pthread_mutex_unlock(&lists_lock);
}
