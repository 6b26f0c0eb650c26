#include "tools/fuzz/target.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ops/io/reader.h"
#include "ops/io/triplets.h"
#include "runtime/core/common.h"

enum { MOST_ROWS = 1000 };

static const char *as_file(const uint8_t *bytes, size_t size) {
  static int descriptor = -1;
  static char path[32];
  if (descriptor < 0) descriptor = memfd_create("input", 0);
  bool is_written = ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes, size, 0) == (ssize_t)size;
  assert(is_written);
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return path;
}

static void check_rows(const Triplets *triplets, int64_t rows, int64_t columns) {
  assert(triplets->start[0] == 0 && triplets->start[rows] == triplets->count);
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t at = triplets->start[row], previous = 0; at < triplets->start[row + 1]; at++) {
      int64_t column =
          triplets->is_narrow ? ((int32_t *)triplets->column_of)[at] : ((int64_t *)triplets->column_of)[at];
      assert(column >= previous && column < columns);
      assert(value_is_finite(value_load(triplets->values, at, triplets->type)));
      previous = column;
    }
  }
}

// As the only rank, or as the second of two.
[[nodiscard]] static kry_status read_rows(Reader *reader, kry_type type, bool is_second) {
  const kry_file_info *info = &reader->info;
  int64_t first_row = is_second ? info->rows / 2 : 0, rows = min64(info->rows - first_row, MOST_ROWS);
  Triplets triplets = {type, .is_narrow = info->columns <= INT32_MAX};
  kry_status status = reader_read(reader, &(Sink){type, first_row, first_row + rows, triplets_add, &triplets});
  if (status == KRY_OK) status = triplets_sort(&triplets, rows);
  if (status == KRY_OK) check_rows(&triplets, rows, info->columns);
  triplets_free(&triplets);
  return status;
}

int fuzz_reader(kry_file_format format, const uint8_t *bytes, size_t size) {
  // The caller's choices come from a sum of the bytes, so that an input is a file and no more.
  unsigned choices = adler32(1, bytes, size);
  kry_type type = (kry_type)(choices % 4);
  kry_load_options options = {choices / 4 % 4 == 0, type, format == KRY_FILE_PETSC && choices / 16 % 4 == 0};
  const char *path = as_file(bytes, size);
  Reader reader;
  kry_status status = reader_open(path, options, &reader);
  // Loading refuses more columns than all ranks could hold.
  bool goes_on = reader.info.format == format && reader.info.columns < INT64_C(1) << 56;
  if (status == KRY_OK && goes_on) status = read_rows(&reader, type, choices / 64 % 2 == 0);
  input_close(&reader.input);
  assert(status == KRY_OK || (status == KRY_ERR_FORMAT && strstr(kry_error_message(), path)));
  return 0;
}
