// Handles. Each may be destroyed as soon as a call that uses it has returned; destroying NULL does nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <kryloom/element_type.h>
#include <kryloom/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_context_s *kry_context;
typedef struct kry_layout_s *kry_layout;
typedef struct kry_vec_s *kry_vec;
typedef struct kry_mat_s *kry_mat;
typedef struct kry_graph_s *kry_graph;

// A value in the graph, or a literal such as kry_real(2). It is passed by value; its fields are private.
typedef struct {
  void *object;
  uint64_t literal[2];
} kry_scalar;

typedef enum {
  KRY_DEVICE_AUTO = 0, // wherever each launch is expected to end first
  KRY_DEVICE_CPU = 1,
  KRY_DEVICE_CUDA = 2,
} kry_device;

typedef enum {
  KRY_MEMORY_HOST = 0,
  KRY_MEMORY_CUDA = 1,
  KRY_MEMORY_PINNED = 2, // host memory that a GPU copies quickly, and in stream order
} kry_memory;

typedef enum {
  KRY_PRECISION_SAME = 0, // as the data's
  KRY_PRECISION_SINGLE = 1,
  KRY_PRECISION_DOUBLE = 2,
  KRY_PRECISION_MIXED = 3, // for a solver: single as far as that gets, and then the data's
} kry_precision;

// A cudaStream_t.
typedef void *kry_stream;

typedef enum { KRY_READ = 1, KRY_WRITE = 2, KRY_READ_WRITE = 3 } kry_access_mode;

// This rank's entries of an object: (i, j) is data[i + j * stride].
typedef struct {
  void *data;
  int64_t rows, columns, stride;
  kry_type type;
  int64_t reserved[3]; // zero; room for later releases
} kry_array;

KRY_API const char *kry_device_name(kry_device device);
KRY_API const char *kry_type_name(kry_type type);
KRY_API size_t kry_type_size(kry_type type);
// The type of a norm: KRY_F32 for KRY_C32, KRY_F64 for KRY_C64, and otherwise `type` itself.
KRY_API kry_type kry_type_real(kry_type type);
// The floating type that is real or complex like this one, in a precision. Mixed counts as single.
KRY_API kry_type kry_type_in(kry_type type, kry_precision precision);

// A struct that goes with its size to a _sized call may grow. Use the inline function after that call, which passes the
// size that the caller knows. This copies as much as fits, and zeroes the rest, so a new field's default is zero.
KRY_API void kry_copy_sized(const void *from, size_t from_size, void *to, size_t to_size);

#ifdef __cplusplus
}
#endif
