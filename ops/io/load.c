// Matrices and vectors from files. Memory grows with what a file holds, not with what its header promises.
#include <float.h>
#include <sys/resource.h>

#include <kryloom/options.h>

#include "ops/io/reader.h"
#include "ops/io/triplets.h"
#include "ops/matrix/matrix.h"
#include "runtime/core/common.h"

// A row costs this much while a matrix is assembled, even without entries.
enum { BYTES_FOR_A_ROW = 48 };

typedef struct {
  const char *call, *path;
  kry_type type;
  kry_load_options options;
  Reader reader;
} Load;

static kry_load_options whole_options(const kry_load_options *options, size_t size) {
  kry_load_options whole = {0};
  if (options) kry_copy_sized(options, size, &whole, sizeof whole);
  return whole;
}

kry_status kry_file_get_info_sized(const char *path, const kry_load_options *options, size_t options_size,
                                   kry_file_info *info, size_t size) {
  if (!path || !info) return null_argument("kry_file_get_info");
  Reader reader;
  kry_status status = reader_open(path, whole_options(options, options_size), &reader);
  if (status == KRY_OK) kry_copy_sized(&reader.info, sizeof reader.info, info, size);
  input_close(&reader.input);
  return status;
}

static double usable_memory(void) {
  double bytes = (double)physical_memory();
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0) bytes = fmin(bytes, (double)limit.rlim_cur);
  if (getrlimit(RLIMIT_DATA, &limit) == 0) bytes = fmin(bytes, (double)limit.rlim_cur);
  return bytes;
}

[[nodiscard]] static kry_status check_memory_for(const Reader *reader, double bytes) {
  if (bytes <= usable_memory()) return KRY_OK;
  const kry_file_info *info = &reader->info;
  return input_refuse(&reader->input, "%lld x %lld with %lld entries needs %.3g GB on a rank, which can have %.3g GB",
                      (long long)info->rows, (long long)info->columns, (long long)info->stored_entries, 1e-9 * bytes,
                      1e-9 * usable_memory());
}

[[nodiscard]] static kry_status open_file(Load *load) {
  if (!load->path) return null_argument(load->call);
  KRY_TRY(check_matrix_type(load->call, load->type));
  return reader_open(load->path, load->options, &load->reader);
}

[[nodiscard]] static kry_status read_own_rows(Load *load, kry_layout layout, Sink sink) {
  sink.type = load->type;
  sink.first_row = kry_layout_first_row(layout);
  sink.end_row = sink.first_row + kry_layout_local_rows(layout);
  return reader_read(&load->reader, &sink);
}

// Collective. One node may have a stale copy.
[[nodiscard]] static kry_status agree_on_file(const Comm *comm, const Load *load, kry_status status) {
  KRY_TRY(comm_agree(comm, status));
  uint64_t bits[] = {load->reader.input.fingerprint, ~load->reader.input.fingerprint};
  KRY_TRY(comm_all_reduce(comm, bits, LENGTH(bits), MPI_UINT64_T, MPI_BOR));
  return bits[0] & bits[1] ? kry_error(KRY_ERR_FORMAT, "%s: the ranks see different files by this name", load->path)
                           : KRY_OK;
}

// Collective. Rounding to single precision must leave something of the values.
[[nodiscard]] static kry_status check_not_vanishing(const Comm *comm, const Load *load) {
  if (kry_type_real(load->type) != KRY_F32 || kry_type_real(load->reader.info.stored_type) == KRY_F32) return KRY_OK;
  double largest = load->reader.largest;
  KRY_TRY(comm_all_reduce(comm, &largest, 1, MPI_DOUBLE, MPI_MAX));
  if (largest == 0 || largest >= FLT_MIN || (float)largest == largest) return KRY_OK;
  return input_refuse(&load->reader.input, "all the values up to here are too small for %s: the largest is %g",
                      kry_type_name(load->type), largest);
}

typedef struct {
  kry_layout rows, columns;
  Shape shape;
  Triplets triplets;
  kry_mat made;
} Parts;

// What the header promises is checked for the average rank, so no matrix is refused that could have been read.
[[nodiscard]] static kry_status open_matrix(Load *load, int ranks) {
  KRY_TRY(open_file(load));
  const kry_file_info *info = &load->reader.info;
  int64_t extent = max64(info->rows, info->columns) / ranks, entries = info->stored_entries / ranks;
  if (extent >= MAX_LOCAL_ROWS || entries > MAX_LOCAL_ROWS)
    return input_refuse(&load->reader.input, "a rank would hold %lld %s, and the limit is %d",
                        (long long)(extent >= MAX_LOCAL_ROWS ? extent : entries),
                        extent >= MAX_LOCAL_ROWS ? "rows or columns" : "entries", MAX_LOCAL_ROWS);
  double entry_bytes = 8 + type_size(load->type);
  return check_memory_for(&load->reader, BYTES_FOR_A_ROW * (double)extent + entry_bytes * (double)entries);
}

[[nodiscard]] static kry_status read_block_size(kry_context ctx, const Load *load, int64_t *size) {
  const kry_file_info *info = &load->reader.info;
  KRY_TRY(kry_options_get_int(ctx, "-mat_block_size", size));
  if (*size >= 1 && info->rows % *size == 0 && info->columns % *size == 0) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: the matrix is %lld x %lld, which -mat_block_size %lld does not divide",
                   load->path, (long long)info->rows, (long long)info->columns, (long long)*size);
}

[[nodiscard]] static kry_status read_triplets(kry_context ctx, Load *load, Parts *parts) {
  KRY_TRY(shape_from_options(ctx, load->call, parts->rows, parts->columns, load->type, &parts->shape));
  Triplets *triplets = &parts->triplets;
  *triplets = (Triplets){load->type, .is_narrow = load->reader.info.columns <= INT32_MAX};
  int64_t share = load->reader.info.stored_entries / kry_context_ranks(ctx);
  triplets_reserve(triplets, load->reader.symmetry == GENERAL ? share : 2 * share);
  KRY_TRY(read_own_rows(load, parts->rows, (Sink){.take = triplets_add, .argument = triplets}));
  KRY_TRY(check_matrix_size(kry_layout_local_rows(parts->rows), triplets->count, load->type));
  return triplets_sort(triplets, kry_layout_local_rows(parts->rows));
}

[[nodiscard]] static kry_status load_matrix(kry_context ctx, Load *load, bool has_place, Parts *parts) {
  const Comm *comm = &ctx->family->comm;
  KRY_TRY(agree_on_file(comm, load, has_place ? open_matrix(load, comm->ranks) : missing(load->call, "A")));
  int64_t block_size = 1;
  KRY_TRY(comm_agree(comm, read_block_size(ctx, load, &block_size)));
  KRY_TRY(kry_layout_create_blocked(ctx, load->reader.info.rows, block_size, &parts->rows));
  KRY_TRY(kry_layout_create_blocked(ctx, load->reader.info.columns, block_size, &parts->columns));
  KRY_TRY(agree_on_file(comm, load, read_triplets(ctx, load, parts)));
  KRY_TRY(check_not_vanishing(comm, load));
  const Triplets *triplets = &parts->triplets;
  Rows rows = {kry_layout_local_rows(parts->rows), triplets->start, triplets->column_of, triplets->is_narrow};
  return matrix_from_rows(ctx, load->call, parts->shape, load->type, rows, triplets->values, &parts->made);
}

kry_status kry_mat_load_sized(kry_context ctx, const char *path, kry_type type, const kry_load_options *options,
                              size_t size, kry_mat *A) {
  Load load = {"kry_mat_load", path, type, whole_options(options, size)};
  KRY_TRY(begin_collective(ctx, load.call));
  Parts parts = {0};
  kry_status status = load_matrix(ctx, &load, A != NULL, &parts);
  input_close(&load.reader.input);
  triplets_free(&parts.triplets);
  kry_layout_destroy(parts.rows);
  kry_layout_destroy(parts.columns);
  return matrix_hand_over(ctx, status, parts.made, A);
}

kry_status kry_mat_load(kry_context ctx, const char *path, kry_type type, kry_mat *A) {
  return kry_mat_load_with(ctx, path, type, NULL, A);
}

// Into a new vector's own memory, which no task has seen. Adding the first value to 0 would lose the sign of -0.
[[nodiscard]] static kry_status add_to_vector(void *argument, int64_t row, int64_t column, double re, double im) {
  const Buffer *buffer = argument;
  int64_t at = row + column * buffer->stride;
  Value before = value_load(buffer->host, at, buffer->type), value = value_complex(re, im);
  value_store(value_is_true(before) ? value_add(DOMAIN_COMPLEX, before, value) : value, buffer->host, at, buffer->type);
  return KRY_OK;
}

[[nodiscard]] static kry_status read_vector(kry_context ctx, Load *load, kry_layout layout, kry_vec *v) {
  KRY_TRY(check_layout(ctx, load->call, "the layout", layout));
  KRY_TRY(open_file(load));
  const Reader *reader = &load->reader;
  if (reader->info.rows != kry_layout_rows(layout))
    return input_refuse(&reader->input, "the file has %lld rows, and %lld are needed", (long long)reader->info.rows,
                        (long long)kry_layout_rows(layout));
  double entries = (double)kry_layout_local_rows(layout) * (double)reader->info.columns;
  KRY_TRY(check_memory_for(reader, entries * type_size(load->type)));
  if (vector_create(ctx, load->call, layout, load->type, reader->info.columns, ZEROED, v) != KRY_OK)
    return input_refuse(&reader->input, "%s", kry_error_message());
  Buffer *buffer = (*v)->view.buffer;
  buffer->fresh = false;
  return read_own_rows(load, layout, (Sink){.take = add_to_vector, .argument = buffer});
}

kry_status kry_vec_load_sized(kry_context ctx, const char *path, kry_layout layout, kry_type type,
                              const kry_load_options *options, size_t size, kry_vec *v) {
  Load load = {"kry_vec_load", path, type, whole_options(options, size)};
  KRY_TRY(begin_on(ctx, load.call, layout));
  const Comm *comm = comm_for(ctx, layout);
  kry_vec made = NULL;
  kry_status status = agree_on_file(comm, &load, v ? read_vector(ctx, &load, layout, &made) : missing(load.call, "v"));
  if (status == KRY_OK) status = check_not_vanishing(comm, &load);
  input_close(&load.reader.input);
  if (status == KRY_OK && v)
    *v = made;
  else
    kry_vec_destroy(made);
  return kry_context_refuse(ctx, status);
}

kry_status kry_vec_load(kry_context ctx, const char *path, kry_layout layout, kry_type type, kry_vec *v) {
  return kry_vec_load_with(ctx, path, layout, type, NULL, v);
}
