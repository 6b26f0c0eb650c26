#include "ops/io/petsc.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/core/common.h"

// Sizes up to this keep every offset within 64 bits.
static constexpr int64_t largest_size = INT64_C(1) << 56;

static inline int64_t integer_at(const char *bytes, int bits) {
  if (bits == 32) {
    uint32_t narrow;
    memcpy(&narrow, bytes, sizeof narrow);
    return (int32_t)be32toh(narrow);
  }
  uint64_t wide;
  memcpy(&wide, bytes, sizeof wide);
  return (int64_t)be64toh(wide);
}

[[nodiscard]] static inline kry_status take_integer(Input *input, int bits, int64_t *integer) {
  size_t bytes = bits / 8;
  if (input->filled - input->next < bytes) {
    KRY_TRY(input_refill(input));
    if (input->filled < bytes) return input_refuse(input, "the PETSc binary file is cut short");
  }
  *integer = integer_at(input->buffer + input->next, bits);
  input->next += bytes;
  return KRY_OK;
}

[[nodiscard]] static inline kry_status take_real(Input *input, int bits, double *real) {
  int64_t wide = 0;
  KRY_TRY(take_integer(input, bits, &wide));
  int32_t narrow = (int32_t)wide;
  float single;
  memcpy(&single, &narrow, sizeof single);
  memcpy(real, &wide, sizeof *real);
  if (bits == 32) *real = single;
  return KRY_OK;
}

int petsc_index_bits(const Input *input) {
  for (int bits = 32; bits <= 64 && input->filled - input->next >= (size_t)bits / 8; bits *= 2) {
    int64_t class = integer_at(input->buffer + input->next, bits);
    if (class >= PETSC_VECTOR && class <= PETSC_LAST_CLASS) return bits;
  }
  return 0;
}

[[nodiscard]] static kry_status take_size(Reader *reader, const char *what, int64_t *size) {
  KRY_TRY(take_integer(&reader->input, reader->info.index_bits, size));
  if (*size >= 0 && *size <= largest_size) return KRY_OK;
  return input_refuse(&reader->input, "the number of %s cannot be %lld", what, (long long)*size);
}

[[nodiscard]] static kry_status read_sizes(Reader *reader, int64_t offset) {
  Input *input = &reader->input;
  kry_file_info *info = &reader->info;
  int64_t class = 0, entries = PETSC_DENSE;
  KRY_TRY(take_integer(input, info->index_bits, &class));
  if (class != PETSC_MATRIX && class != PETSC_VECTOR)
    return input_refuse(input, "the PETSc object of class %lld is neither a matrix nor a vector", (long long)class);
  KRY_TRY(take_size(reader, "rows", &info->rows));
  info->columns = 1;
  if (class == PETSC_MATRIX) {
    KRY_TRY(take_size(reader, "columns", &info->columns));
    KRY_TRY(take_integer(input, info->index_bits, &entries));
  }
  reader->body = offset + (class == PETSC_MATRIX ? 4 : 2) * info->index_bits / 8;
  info->is_dense = entries == PETSC_DENSE;
  if (info->is_dense && __builtin_mul_overflow(info->rows, info->columns, &entries))
    return input_refuse(input, "the number of entries does not fit in 64 bits");
  if (entries < 0 || entries > largest_size)
    return input_refuse(input, "the number of entries cannot be %lld", (long long)entries);
  info->stored_entries = entries;
  return KRY_OK;
}

static int64_t offset_of_column(const Reader *reader, int64_t entry) {
  return reader->body + (reader->info.rows + entry) * (reader->info.index_bits / 8);
}

static int64_t offset_of_value(const Reader *reader, int64_t entry) {
  int64_t first = reader->info.is_dense ? reader->body : offset_of_column(reader, reader->info.stored_entries);
  return first + entry * type_size(reader->info.stored_type);
}

typedef enum { FILE_IS_SHORTER, OBJECT_ENDS, OBJECT_GOES_ON } Ending;

// An object ends where the file does, or where another starts. Leaves the input there.
[[nodiscard]] static kry_status try_type(Reader *reader, kry_type type, Ending *ending) {
  Input *input = &reader->input;
  reader->info.stored_type = type;
  KRY_TRY(input_seek(input, offset_of_value(reader, reader->info.stored_entries) - 1));
  *ending = FILE_IS_SHORTER;
  if (input->filled == 0) return KRY_OK;
  input->next = 1;
  *ending = input->filled == 1 || petsc_index_bits(input) == reader->info.index_bits ? OBJECT_ENDS : OBJECT_GOES_ON;
  return KRY_OK;
}

[[nodiscard]] static kry_status find_type(kry_load_options options, Reader *reader) {
  static const kry_type by_size[] = {KRY_F32, KRY_F64, KRY_C64};
  kry_file_info *info = &reader->info;
  Ending ending = OBJECT_GOES_ON;
  if (options.has_stored_type)
    KRY_TRY(try_type(reader, options.stored_type, &ending));
  else if (info->stored_entries == 0)
    KRY_TRY(try_type(reader, KRY_F64, &ending));
  else
    for (int k = 0; k < LENGTH(by_size) && ending == OBJECT_GOES_ON; k++)
      KRY_TRY(try_type(reader, by_size[k], &ending));

  reader->is_type_assumed = !options.has_stored_type && info->stored_type == KRY_F64 && info->stored_entries > 0;
  if (ending == OBJECT_ENDS) return KRY_OK;
  return input_refuse(&reader->input, "the header promises %lld x %lld with %lld entries, and for %s the file is %s",
                      (long long)info->rows, (long long)info->columns, (long long)info->stored_entries,
                      options.has_stored_type ? kry_type_name(info->stored_type) : "f32, f64, c32 or c64 values",
                      ending == FILE_IS_SHORTER ? "cut short, or of another size" : "too long");
}

kry_status petsc_read_header(kry_load_options options, Reader *reader) {
  Input *input = &reader->input;
  kry_file_info *info = &reader->info;
  input->is_binary = true;
  info->format = KRY_FILE_PETSC;
  info->index_bits = petsc_index_bits(input);
  struct stat facts;
  if (stat(input->path, &facts) == 0 && !S_ISREG(facts.st_mode))
    return kry_error(KRY_ERR_FILE, "%s: PETSc binary must be a regular file, since it is read out of order",
                     input->path);
  for (int64_t object = 0, offset = 0; object <= options.object; object++) {
    if (input->next == input->filled)
      return input_refuse(input, "the file ends after %lld object(s), and another is needed", (long long)object);
    KRY_TRY(read_sizes(reader, offset));
    KRY_TRY(find_type(options, reader));
    offset = offset_of_value(reader, info->stored_entries);
  }
  info->is_complex = type_domain(info->stored_type) == DOMAIN_COMPLEX;
  info->field = info->is_complex ? "complex" : "real";
  return KRY_OK;
}

// Checks all the lengths, and finds the sink's first entry.
[[nodiscard]] static kry_status add_up_lengths(Reader *reader, const Sink *sink, int64_t *first_entry) {
  Input *input = &reader->input;
  int64_t total = 0, entries = reader->info.stored_entries;
  KRY_TRY(input_seek(input, reader->body));
  for (int64_t row = 0, length = 0; row < reader->info.rows; row++) {
    KRY_TRY(take_integer(input, reader->info.index_bits, &length));
    if (length < 0) return input_refuse(input, "row %lld has a length of %lld", (long long)row, (long long)length);
    if (length > entries - total)
      return input_refuse(input, "the rows up to row %lld have more entries than the %lld that the header gives",
                          (long long)row, (long long)entries);
    total += length;
    if (row < sink->first_row) *first_entry = total;
  }
  if (total == entries) return KRY_OK;
  return input_refuse(input, "the rows have %lld entries, and the header gives %lld", (long long)total,
                      (long long)entries);
}

// The three parts of a body are read side by side. A dense one has only values.
typedef struct {
  Input lengths, columns, values;
} Places;

[[nodiscard]] static kry_status open_at(const Reader *reader, int64_t offset, Input *input) {
  KRY_TRY(input_open(reader->input.path, input));
  input->is_binary = true;
  return input_seek(input, offset);
}

[[nodiscard]] static kry_status find_places(Reader *reader, const Sink *sink, Places *places) {
  if (reader->info.is_dense)
    return open_at(reader, offset_of_value(reader, sink->first_row * reader->info.columns), &places->values);
  int64_t first_entry = 0;
  KRY_TRY(add_up_lengths(reader, sink, &first_entry));
  KRY_TRY(open_at(reader, reader->body + sink->first_row * (reader->info.index_bits / 8), &places->lengths));
  KRY_TRY(open_at(reader, offset_of_column(reader, first_entry), &places->columns));
  return open_at(reader, offset_of_value(reader, first_entry), &places->values);
}

[[nodiscard]] static kry_status refuse_value(const Reader *reader, int64_t row, int64_t column, Value value,
                                             kry_type type) {
  if (value_is_finite(value))
    return input_refuse(&reader->input, "the value %g in row %lld, column %lld is too large for %s",
                        larger_part(0, value), (long long)row, (long long)column, kry_type_name(type));
  return input_refuse(&reader->input, "the value in row %lld, column %lld is not a finite number", (long long)row,
                      (long long)column);
}

[[nodiscard]] static kry_status read_row(Reader *reader, Places *places, int64_t row, const Sink *sink) {
  const kry_file_info *info = &reader->info;
  int real_bits = 8 * type_size(info->stored_type) / (info->is_complex ? 2 : 1);
  int64_t length = info->columns;
  if (!info->is_dense) KRY_TRY(take_integer(&places->lengths, info->index_bits, &length));
  for (int64_t k = 0; k < length; k++) {
    int64_t column = k;
    if (!info->is_dense) KRY_TRY(take_integer(&places->columns, info->index_bits, &column));
    if (column < 0 || column >= info->columns)
      return input_refuse(&reader->input, "row %lld has column %lld, and there are %lld, counted from 0",
                          (long long)row, (long long)column, (long long)info->columns);
    Value value = {0};
    KRY_TRY(take_real(&places->values, real_bits, &value.re));
    if (info->is_complex) KRY_TRY(take_real(&places->values, real_bits, &value.im));
    if (!value_is_finite(value) || overflows(larger_part(0, value), sink->type))
      return refuse_value(reader, row, column, value, sink->type);
    reader->largest = larger_part(reader->largest, value);
    KRY_TRY(sink_offer(sink, row, column, value));
  }
  return KRY_OK;
}

kry_status petsc_read_entries(Reader *reader, const Sink *sink) {
  if (reader->is_type_assumed && sink->type == KRY_C32)
    return input_refuse(&reader->input, "its values of 8 bytes may be f64 or c32; to read them as c32, say which they "
                                        "are, with -in_type or stored_type");
  Places places = {0};
  kry_status status = find_places(reader, sink, &places);
  int64_t end_row = reader->info.stored_entries > 0 ? sink->end_row : 0;
  for (int64_t row = sink->first_row; row < end_row && status == KRY_OK; row++)
    status = read_row(reader, &places, row, sink);
  if (status == KRY_OK) status = input_verify(&places.values);
  input_close(&places.lengths);
  input_close(&places.columns);
  input_close(&places.values);
  return status;
}
