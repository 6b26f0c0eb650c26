#include "runtime/data/handle.h"

#include <errno.h>
#include <starpu.h>

#include "runtime/core/common.h"
#include "runtime/core/profile.h"
#include "runtime/data/gpu.h"

typedef struct {
  uintptr_t address;
  size_t bytes;
  Buffer *buffer; // NULL while StarPU keeps the memory for a later buffer
} Replica;

static unsigned gpu_node;

void handles_use_gpu(unsigned memory_node) {
  gpu_node = memory_node;
}

static unsigned node_of(bool on_gpu) {
  return on_gpu ? gpu_node : STARPU_MAIN_RAM;
}

static Replica *replica_on(starpu_data_handle_t handle, unsigned node) {
  return starpu_data_get_interface_on_node(handle, node);
}

static void register_replicas(starpu_data_handle_t handle, int home, void *interface) {
  const Replica *given = interface;
  for (int node = 0; node < STARPU_MAXNODES; node++)
    *replica_on(handle, node) = (Replica){node == home ? given->address : 0, given->bytes, given->buffer};
}

static starpu_ssize_t allocate_replica(void *interface, unsigned node) {
  Replica *replica = interface;
  replica->address = starpu_malloc_on_node(node, replica->bytes);
  return replica->address ? (starpu_ssize_t)replica->bytes : -ENOMEM;
}

void handle_explain_copy(Buffer *buffer, bool to_gpu, const char *stage, const char *call) {
  static const char *const details[][2] = {{"a vector to the host", "a vector to the GPU"},
                                           {"a scalar to the host", "a scalar to the GPU"},
                                           {"a matrix or indices to the host", "a matrix or indices to the GPU"}};
  Copy *copy = &buffer->unexplained[to_gpu];
  const char *detail = details[buffer->holds_matrix ? BUFFER_RAW : buffer->kind][to_gpu];
  profile_add_transfer(stage, call, detail, buffer->bytes, atomic_exchange(&copy->began, 0), copy->ended);
}

// Memory is not given up, or to another buffer, while the GPU still works on it.
static uintptr_t vacate(const Replica *replica) {
  Buffer *buffer = replica->buffer;
  if (!buffer) return replica->address;
  (void)fence_wait(&buffer->accessed);
  if (!buffer->handle) return replica->address;
  count_event(KRY_COUNT_EVICTIONS);
  handle_explain_copy(buffer, false, NULL, "an eviction");
  return replica->address;
}

static void free_replica(void *interface, unsigned node) {
  Replica *replica = interface;
  starpu_free_on_node(node, vacate(replica), replica->bytes);
  replica->address = 0;
}

static void keep_for_later(void *kept, void *interface, unsigned node) {
  Replica *replica = interface;
  *(Replica *)kept = (Replica){vacate(replica), replica->bytes, NULL};
  replica->address = 0;
}

static void use_again(void *interface, const void *former, unsigned node) {
  ((Replica *)interface)->address = vacate(former);
}

static int copy_replica(void *from_interface, unsigned from_node, void *to_interface, unsigned to_node, void *channel) {
  const Replica *from = from_interface, *to = to_interface;
  Buffer *buffer = to->buffer;
  bool to_gpu = starpu_node_get_kind(to_node) == STARPU_CUDA_RAM;
  if (atomic_exchange(&buffer->skips_a_copy, false)) return 0;
  (void)fence_wait(to_gpu ? &buffer->accessed : &buffer->written);
  if (buffer->kind == BUFFER_VECTOR && !buffer->holds_matrix && buffer->rows > 0) {
    buffer->was_copied[to_gpu] = true;
    count_event(to_gpu ? KRY_COUNT_VECTORS_TO_GPU : KRY_COUNT_VECTORS_TO_HOST);
  }

  bool has_gaps = (buffer->user.host || buffer->user.device) && buffer->stride > buffer->rows;
  Extent extent = has_gaps ? extent_of(buffer->rows, buffer->columns, buffer->type) : (Extent){to->bytes, 1};
  size_t pitch = buffer->stride * kry_type_size(buffer->type);
  int64_t began = profile_clock();
  // A copy that is timed must have ended. StarPU would wait for the whole device, and abort if a worker is capturing.
  bool waits = !channel || began > 0;
  bool is_done =
      waits && gpu_copy_and_wait(handle_address_in(from_interface), extent, pitch, handle_address_in(to_interface));
  int result = 0;
  for (int64_t column = 0; column < extent.columns && !is_done; column++) {
    size_t at = column * pitch;
    if (starpu_interface_copy(from->address, at, from_node, to->address, at, to_node, extent.column_bytes, channel))
      result = -EAGAIN;
  }
  buffer->unexplained[to_gpu].ended = began ? nanoseconds_now() : 0;
  buffer->unexplained[to_gpu].began = began;
  return result;
}

static size_t size_of(starpu_data_handle_t handle) {
  return replica_on(handle, STARPU_MAIN_RAM)->bytes;
}

static uint32_t footprint_of(starpu_data_handle_t handle) {
  return starpu_hash_crc32c_be((uint32_t)size_of(handle), 0);
}

static int are_alike(void *a, void *b) {
  return ((const Replica *)a)->bytes == ((const Replica *)b)->bytes;
}

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy_replica};

static struct starpu_data_interface_ops interface = {.register_data_handle = register_replicas,
                                                     .allocate_data_on_node = allocate_replica,
                                                     .free_data_on_node = free_replica,
                                                     .cache_data_on_node = keep_for_later,
                                                     .reuse_data_on_node = use_again,
                                                     .copy_methods = &copy_methods,
                                                     .get_size = size_of,
                                                     .footprint = footprint_of,
                                                     .compare = are_alike,
                                                     .interfaceid = STARPU_UNKNOWN_INTERFACE_ID,
                                                     .interface_size = sizeof(Replica),
                                                     .name = "kryloom buffer"};

void handle_register(Buffer *buffer) {
  starpu_data_handle_t handle;
  bool lives_on_gpu = buffer->user.device && !buffer->user.host;
  void *const addresses[] = {buffer->host, buffer->user.device};
  Replica home = {(uintptr_t)addresses[lives_on_gpu], buffer->bytes, buffer};
  if (buffer->kind == BUFFER_TOKEN)
    starpu_void_data_register(&handle);
  else
    starpu_data_register(&handle, (int)node_of(lives_on_gpu), &home, &interface);
  if (buffer->user.device) {
    starpu_data_ptr_register(handle, node_of(!lives_on_gpu));
    replica_on(handle, node_of(!lives_on_gpu))->address = (uintptr_t)addresses[!lives_on_gpu];
  }
  buffer->handle = handle;
}

void handle_unregister(Buffer *buffer, bool goes_home) {
  (void)fence_wait(&buffer->accessed);
  starpu_data_handle_t handle = buffer->handle;
  buffer->handle = NULL; // so that the loss of its memory is no eviction
  if (goes_home)
    starpu_data_unregister(handle);
  else
    starpu_data_unregister_no_coherency(handle);
  for (int to_gpu = 0; to_gpu < 2 && goes_home; to_gpu++) handle_explain_copy(buffer, to_gpu, NULL, "kry_finalize");
}

void *handle_address_in(void *replica) {
  uintptr_t address = ((const Replica *)replica)->address;
  return (void *)address; // NOLINT(performance-no-int-to-ptr): StarPU's addresses are integers
}

bool handle_is_valid(const Buffer *buffer, bool on_gpu) {
  if (!buffer->handle) return on_gpu == (buffer->user.device && !buffer->user.host);
  if (on_gpu && !gpu_is_present()) return false;
  int is_valid = 0;
  starpu_data_query_status(buffer->handle, (int)node_of(on_gpu), NULL, &is_valid, NULL);
  return is_valid;
}

void *handle_acquire(Buffer *buffer, bool on_gpu, bool writes) {
  starpu_data_acquire_on_node(buffer->handle, (int)node_of(on_gpu), writes ? STARPU_RW : STARPU_R);
  return handle_address_in(replica_on(buffer->handle, node_of(on_gpu)));
}

void handle_release(Buffer *buffer, bool on_gpu) {
  starpu_data_release_on_node(buffer->handle, (int)node_of(on_gpu));
}
