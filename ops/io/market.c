#include "ops/io/market.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ops/io/decimal.h"
#include "ops/io/lines.h"
#include "runtime/core/common.h"

static int find_word(const char *word, const char *const *choices, int count) {
  int index = count - 1;
  while (index >= 0 && strcasecmp(word, choices[index]) != 0) index--;
  return index;
}

const char *const symmetry_names[] = {"general", "symmetric", "skew-symmetric", "hermitian"};
static_assert(LENGTH(symmetry_names) == HERMITIAN + 1);
static const char *const field_names[] = {"real", "integer", "complex", "pattern", "double", "unsigned-integer"};

[[nodiscard]] static kry_status read_banner(Reader *reader) {
  static const Field meanings[] = {FIELD_REAL, FIELD_INTEGER, FIELD_COMPLEX, FIELD_PATTERN, FIELD_REAL, FIELD_INTEGER};
  static_assert(LENGTH(meanings) == LENGTH(field_names));
  static const char *const formats[] = {"coordinate", "array"};
  Input *input = &reader->input;
  Words words;
  KRY_TRY(lines_next_words(input, false, &words));
  if (words.count == 0) return input_refuse(input, "the file is empty");
  if (words.word[0][0] != '%' || strcasecmp(words.word[0] + strspn(words.word[0], "%"), "MatrixMarket") != 0)
    return input_refuse(input, "a Matrix Market file starts with %%%%MatrixMarket, not '%.40s'", words.word[0]);
  if (words.count > 5) return input_refuse(input, "'%.40s' follows the symmetry, which ends the line", words.word[5]);
  if (words.count != 5 || strcasecmp(words.word[1], "matrix") != 0)
    return input_refuse(input, "expected '%%%%MatrixMarket matrix', then a format, a field and a symmetry");

  int format = find_word(words.word[2], formats, LENGTH(formats));
  int field = find_word(words.word[3], field_names, LENGTH(field_names));
  int symmetry = find_word(words.word[4], symmetry_names, LENGTH(symmetry_names));
  if (format < 0) return input_refuse(input, "the format '%.40s' is not coordinate or array", words.word[2]);
  if (field < 0)
    return input_refuse(input, "the field '%.40s' is not real, integer, complex or pattern", words.word[3]);
  if (symmetry < 0)
    return input_refuse(input, "the symmetry '%.40s' is not general, symmetric, skew-symmetric or hermitian",
                        words.word[4]);
  reader->info.is_dense = format == 1;
  reader->field = meanings[field];
  reader->symmetry = (Symmetry)symmetry;
  return reader->info.is_dense && field == FIELD_PATTERN ? input_refuse(input, "an array cannot be a pattern") : KRY_OK;
}

[[nodiscard]] static kry_status read_integer(const Input *input, const char *word, const char *what, int64_t *number) {
  char *end;
  errno = 0;
  *number = strtoll(word, &end, 10);
  if (*end) return input_refuse(input, "the %s '%.40s' is not an integer", what, word);
  if (errno) return input_refuse(input, "the %s %.40s does not fit in 64 bits", what, word);
  return *number < 0 ? input_refuse(input, "the %s %s is negative", what, word) : KRY_OK;
}

[[nodiscard]] static kry_status read_sizes(Reader *reader) {
  Input *input = &reader->input;
  kry_file_info *info = &reader->info;
  Words words;
  KRY_TRY(lines_next_words(input, true, &words));
  if (words.count == 0) return input_refuse(input, "the file ends before the line of sizes");
  if (words.count != (info->is_dense ? 2 : 3))
    return input_refuse(input, "expected the numbers of %s",
                        info->is_dense ? "rows and columns" : "rows, columns and entries");
  KRY_TRY(read_integer(input, words.word[0], "number of rows", &info->rows));
  KRY_TRY(read_integer(input, words.word[1], "number of columns", &info->columns));
  if (reader->symmetry != GENERAL && info->rows != info->columns)
    return input_refuse(input, "a matrix with a symmetry must be square");
  if (!info->is_dense) return read_integer(input, words.word[2], "number of entries", &info->stored_entries);

  if (__builtin_mul_overflow(info->rows, info->columns, &info->stored_entries))
    return input_refuse(input, "the number of entries does not fit in 64 bits");
  int64_t triangle = (info->stored_entries - info->rows) / 2;
  if (reader->symmetry != GENERAL)
    info->stored_entries = triangle + (reader->symmetry == SKEW_SYMMETRIC ? 0 : info->rows);
  return KRY_OK;
}

kry_status market_read_header(Reader *reader) {
  KRY_TRY(lines_begin(&reader->input));
  KRY_TRY(read_banner(reader));
  reader->info.format = KRY_FILE_MATRIX_MARKET;
  reader->info.field = field_names[reader->field];
  reader->info.is_complex = reader->field == FIELD_COMPLEX;
  reader->info.stored_type = reader->info.is_complex ? KRY_C64 : KRY_F64;
  return read_sizes(reader);
}

[[nodiscard]] static kry_status read_number(const Input *input, char *word, kry_type type, double *number) {
  char *end;
  *number = parse_real(word, &end);
  if (end > word && (*end == 'D' || *end == 'd')) { // Fortran's exponent
    char *letter = end, written = *end;
    *letter = 'e';
    *number = parse_real(word, &end);
    *letter = written;
  }
  if (*end == ',')
    return input_refuse(input, "the value '%.40s' has a comma; write numbers with a decimal point only", word);
  if (*end || isnan(*number)) return input_refuse(input, "the value '%.40s' is not a number", word);
  if (overflows(*number, type))
    return input_refuse(input, "the value %.40s is too large for %s", word, kry_type_name(type));
  return KRY_OK;
}

[[nodiscard]] static kry_status read_index(const Input *input, const char *word, const char *what, int64_t extent,
                                           int64_t *index) {
  KRY_TRY(read_integer(input, word, what, index));
  if (*index == 0)
    return input_refuse(input, "the %s is 0, but Matrix Market counts from 1; add 1 to the indices of a 0-based file",
                        what);
  if (*index > extent) return input_refuse(input, "the %s %s is past the last, %lld", what, word, (long long)extent);
  --*index;
  return KRY_OK;
}

typedef struct {
  int64_t row, column;
  Value value;
  bool has_lower, has_upper; // so far
} Entry;

static int value_parts(Field field) {
  return field == FIELD_PATTERN ? 0 : field == FIELD_COMPLEX ? 2 : 1;
}

// Takes any spelling, and says what is wrong.
[[nodiscard]] static kry_status read_entry(Reader *reader, kry_type type, int64_t count, Entry *entry) {
  Input *input = &reader->input;
  Words words;
  KRY_TRY(lines_next_words(input, true, &words));
  if (words.count == 0)
    return input_refuse(input, "the file ends after %lld of its %lld entries", (long long)count,
                        (long long)reader->info.stored_entries);
  int indices = reader->info.is_dense ? 0 : 2, parts = value_parts(reader->field);
  if (words.count != indices + parts)
    return input_refuse(input, "an entry of this file is %d numbers, and this line has %s", indices + parts,
                        words.count < indices + parts ? "fewer" : "more");
  if (indices > 0) {
    KRY_TRY(read_index(input, words.word[0], "row", reader->info.rows, &entry->row));
    KRY_TRY(read_index(input, words.word[1], "column", reader->info.columns, &entry->column));
  }
  if (parts > 0) KRY_TRY(read_number(input, words.word[indices], type, &entry->value.re));
  return parts > 1 ? read_number(input, words.word[indices + 1], type, &entry->value.im) : KRY_OK;
}

// The scanners pass over a word and the blanks after it, or return NULL.
static inline const char *skip_blanks(const char *at) {
  while (*at == ' ' || *at == '\t') at++;
  return at;
}

static inline const char *end_word(const char *at) {
  return (unsigned char)*at <= ' ' ? skip_blanks(at) : NULL;
}

static inline const char *scan_index(const char *at, int64_t extent, int64_t *index) {
  enum { SAFE_DIGITS = 18 };
  const char *start = at;
  uint64_t number = 0;
  at += decimal_parse_digits(at, &number);
  for (; *at >= '0' && *at <= '9'; at++) number = 10 * number + (*at - '0');
  if (at - start > SAFE_DIGITS || number == 0 || number > (uint64_t)extent) return NULL;
  *index = (int64_t)number - 1;
  return end_word(at);
}

static inline const char *scan_number(const char *at, const char *end, kry_type type, double *number) {
  at = decimal_parse(at, end, number);
  return at && !isnan(*number) && !overflows(*number, type) ? end_word(at) : NULL;
}

// The rank that keeps a value is the one that reads it. Any other takes it for 0, which suits every symmetry.
static inline const char *scan_value(const Reader *reader, const char *at, const Sink *sink, Entry *entry) {
  bool is_wanted = reader->info.is_dense || sink_has_row(sink, entry->row) ||
                   (reader->symmetry != GENERAL && sink_has_row(sink, entry->column));
  if (!is_wanted) {
    entry->value = value_real(0);
    return at + strcspn(at, "\r\n");
  }
  const char *end = reader->input.buffer + reader->input.filled;
  at = scan_number(at, end, sink->type, &entry->value.re);
  return at && reader->field == FIELD_COMPLEX ? scan_number(at, end, sink->type, &entry->value.im) : at;
}

// Takes a right entry in the usual spelling straight from the buffer. Any other line is left for read_entry.
static inline bool scan_entry(Reader *reader, const Sink *sink, Entry *entry) {
  Input *input = &reader->input;
  const char *at = skip_blanks(input->buffer + input->next);
  if (!reader->info.is_dense) {
    at = scan_index(at, reader->info.rows, &entry->row);
    if (at) at = scan_index(at, reader->info.columns, &entry->column);
  }
  if (at && reader->field != FIELD_PATTERN) at = scan_value(reader, at, sink, entry);
  if (at && *at == '\r') at++;
  if (!at || *at != '\n') return false;
  input->next = at + 1 - input->buffer;
  input->line++;
  return true;
}

[[nodiscard]] static kry_status mirror(const Reader *reader, Entry *entry, const Sink *sink) {
  Value image = entry->value;
  if (reader->symmetry == SKEW_SYMMETRIC) image.re = -image.re;
  if (reader->symmetry != SYMMETRIC && reader->field == FIELD_COMPLEX) image.im = -image.im;
  if (entry->row == entry->column) {
    if (value_equal(DOMAIN_COMPLEX, image, entry->value)) return KRY_OK;
    return input_refuse(&reader->input, "with this symmetry the diagonal must be %s",
                        reader->symmetry == HERMITIAN ? "real" : "zero");
  }
  // Mirroring a file that has both would double its entries.
  *(entry->row > entry->column ? &entry->has_lower : &entry->has_upper) = true;
  if (entry->has_lower && entry->has_upper)
    return input_refuse(&reader->input,
                        "there are entries on both sides of the diagonal; keep one side, or say 'general'");
  return sink_offer(sink, entry->column, entry->row, image);
}

static int64_t first_stored_row(const Reader *reader, int64_t column) {
  return reader->symmetry == GENERAL ? 0 : column + (reader->symmetry == SKEW_SYMMETRIC);
}

kry_status market_read_entries(Reader *reader, const Sink *sink) {
  Input *input = &reader->input;
  Entry entry = {.row = first_stored_row(reader, 0) - 1, .value = value_real(1)};
  double largest = 0;
  for (int64_t count = 0; count < reader->info.stored_entries; count++) {
    if (reader->info.is_dense && ++entry.row == reader->info.rows) entry.row = first_stored_row(reader, ++entry.column);
    if (!scan_entry(reader, sink, &entry)) KRY_TRY(read_entry(reader, sink->type, count, &entry));
    largest = larger_part(largest, entry.value);
    KRY_TRY(sink_offer(sink, entry.row, entry.column, entry.value));
    if (reader->symmetry != GENERAL) KRY_TRY(mirror(reader, &entry, sink));
  }
  reader->largest = largest;
  Words words;
  KRY_TRY(lines_next_words(input, true, &words));
  if (words.count == 0) return KRY_OK;
  return input_refuse(input, "there are more entries than the %lld that the header gives",
                      (long long)reader->info.stored_entries);
}
