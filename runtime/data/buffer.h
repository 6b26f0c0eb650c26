// A buffer is a dense block of entries behind one StarPU handle. Its home is host memory, which is reserved before any
// task uses it, so that running out is an error there and not a task that waits for ever.
#pragma once

#include <stdatomic.h>

#include "runtime/core/status.h"
#include "runtime/data/fence.h"
#include "runtime/data/layout.h"

typedef enum {
  BUFFER_VECTOR, // rows of a layout
  BUFFER_SCALAR, // a small dense matrix
  BUFFER_RAW,    // an array that only its operation understands
  BUFFER_TOKEN,  // no data: its accesses only order tasks
  BUFFER_LABEL,  // no data and no accesses: graphs keep it for its layout or its attachment
} BufferKind;

// Arrays of the user's that a buffer lies in. Without a host array, its home is the GPU.
typedef struct {
  void *host, *device;
  bool are_borrowed; // otherwise they are freed with the buffer
} UserArrays;

// The user's stream waits for the work of a context that has adopted it, and for no other.
enum { BY_ADOPTING_CONTEXT = 1, BY_PLAIN_CONTEXT = 2 };

typedef struct {
  _Atomic int64_t began, ended; // the first is 0 if there has been none
} Copy;

// What the placement of work remembers of a buffer. It belongs to the windows' lock.
typedef struct {
  bool is_on[2];    // the host and the GPU, once the launches so far have run
  bool has_moved;   // for the sake of speed
  double regret;    // seconds that launches would have gained on the other device, had it been there
  uint64_t booking; // of the last launch that writes it
} Residence;

typedef struct Buffer {
  BufferKind kind;
  kry_type type;
  int64_t rows, columns, stride;
  size_t bytes;
  kry_layout layout;
  void *host; // may be filled in until the first task, after `fresh` is cleared
  UserArrays user;
  int64_t matrix_entries;   // without the padding, for counting flops
  unsigned char first_byte; // what a fresh buffer is filled with
  bool is_pinned;
  bool lives_on_gpu;      // so its home will hardly be touched
  size_t mapped_bytes;    // if that is mapped for it alone
  bool holds_matrix;      // its copies do not count as a vector's
  atomic_bool is_watched; // it has a version
  bool spans_its_buffer;  // a label that gives a view all the rows of the buffer

  // Handles and graphs that can still start work on it. A graph that is the only user knows it for a temporary.
  atomic_int users;
  atomic_int references;  // users, and work in flight
  size_t abandoned_bytes; // its part of buffers_abandoned_bytes

  // A vector over the user's arrays keeps its entries in another buffer, which launches use in its place. These two
  // belong to the windows' lock.
  struct Buffer *base, *placed;
  Residence residence;
  atomic_int readers_outside, writers_outside; // arrays that the user has got, and not restored
  atomic_bool is_bound_to_cpu;
  atomic_bool is_retired;         // its matrix has moved to another, so graphs that still use it must not run
  _Atomic uint64_t version;       // new with each launch that writes it, and each change of its arrays
  _Atomic uint64_t given_back_at; // buffers_given_back, as kry_vec_destroy gave back its borrowed array; or 0
  atomic_uint launched_by;        // the kinds of context that have ever used it, if it lies in a borrowed device array

  const Failure *failure;    // touched only by tasks, so StarPU orders it with the data
  Fence written, accessed;   // the end of the work on the GPU's copy
  atomic_bool skips_a_copy;  // the user's two arrays are equal, which StarPU does not know yet
  atomic_bool was_copied[2]; // to the host and to the GPU, since a task there last asked
  Copy unexplained[2];       // the same, for the profile

  void *attachment; // what an operation keeps with the buffer
  void (*free_attachment)(void *);

  // The rest belongs to the dispatcher's lock.
  atomic_bool fresh;   // as it was created, and never given to a task
  _Atomic bool on_gpu; // where it was last sent; a hint for placement
  atomic_int launches; // that have not ended
  uint64_t read_in_scan, written_in_scan;

  void *handle, *allocation;
  struct Buffer *previous, *next;
} Buffer;

// Each gives a zeroed buffer with one user.
[[nodiscard]] kry_status buffer_create_vector(kry_layout layout, kry_type type, int64_t columns, Buffer **buffer);
[[nodiscard]] kry_status buffer_create(BufferKind kind, kry_type type, int64_t rows, int64_t columns, Buffer **buffer);
// A raw array that the caller fills in through `host`.
[[nodiscard]] kry_status buffer_create_array(kry_type type, int64_t length, Buffer **buffer);
// The same for 32-bit indices.
[[nodiscard]] kry_status buffer_create_indices(int64_t length, Buffer **buffer);
// A vector that may never need memory, and so has none until buffer_reserve.
[[nodiscard]] kry_status buffer_create_unreserved(kry_layout layout, kry_type type, int64_t columns, Buffer **buffer);
// A vector of the same shape as `like`, in the user's arrays.
[[nodiscard]] kry_status buffer_create_over(const Buffer *like, UserArrays arrays, int64_t stride, Buffer **buffer);
// The layout may be NULL.
[[nodiscard]] kry_status buffer_create_label(kry_layout layout, Buffer **buffer);

void buffer_note_write(Buffer *buffer);
// A task that fails as a whole takes a version too, since what it should have derived from any buffer is lost.
void buffers_note_failure(void);
uint64_t buffers_version_of_failure(void);
void buffer_note_given_back(Buffer *buffer);
// How many have been so far.
uint64_t buffers_given_back(void);
[[nodiscard]] kry_status buffer_reserve(Buffer *buffer);
// Fills a new buffer of floating entries with NaN.
void buffer_poison(Buffer *buffer);
void buffer_pin(Buffer *buffer);
void buffer_unpin(Buffer *buffer);
// Frees the memory of a buffer that no launch uses, and that has a `base` from now on.
void buffer_drop_memory(Buffer *buffer);

// These accept NULL.
Buffer *buffer_use(Buffer *buffer);
void buffer_unuse(Buffer *buffer);
Buffer *buffer_retain(Buffer *buffer);
void buffer_release(Buffer *buffer);
// Of those that have no users left, and that only unfinished launches keep.
size_t buffers_abandoned_bytes(void);

// The StarPU handle, which is registered on first use.
void *buffer_handle(Buffer *buffer);

// Frees the buffers that were released on a worker, where a handle cannot be unregistered, or while the GPU was still
// using them. For callers' threads.
void buffers_collect(void);
// Unregisters every handle, before StarPU stops. Buffers that remain are marked as failed.
void buffers_detach(void);

// The buffer that holds this one's entries now.
static inline Buffer *buffer_storage(Buffer *buffer) {
  return buffer->placed ? buffer->placed : buffer->base ? buffer->base : buffer;
}

static inline bool buffer_has_entries(const Buffer *buffer) {
  return buffer->kind < BUFFER_TOKEN;
}

// Whether the user holds its array in a way that this access would disturb.
static inline bool buffer_is_held(const Buffer *buffer, bool writes) {
  return buffer->writers_outside > 0 || (writes && buffer->readers_outside > 0);
}
