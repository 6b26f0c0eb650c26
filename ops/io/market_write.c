#include "ops/io/digits.h"
#include "ops/io/market.h"
#include "ops/io/writers.h"

enum { LINE_BYTES = 4 * (MOST_NUMBER_BYTES + 1) };

// Ends the line with a value, and adds it to the file. A float is written as the double that it equals.
static void finish_line(Output *output, char *line, char *end, kry_array values, int64_t at) {
  Value value = value_load(values.data, at, values.type);
  end = digits_of_real(value.re, end);
  if (type_domain(values.type) == DOMAIN_COMPLEX) {
    *end++ = ' ';
    end = digits_of_real(value.im, end);
  }
  *end++ = '\n';
  output_add(output, line, (int)(end - line));
}

static char *print_index(int64_t index, char *text) {
  char *end = digits_of_integer(index + 1, text);
  *end = ' ';
  return end + 1;
}

static void print_banner(Output *output, const char *format, kry_type type, Symmetry symmetry) {
  output_print(output, "%%%%MatrixMarket matrix %s %s %s\n", format,
               type_domain(type) == DOMAIN_COMPLEX ? "complex" : "real", symmetry_names[symmetry]);
}

void market_write_vector(Output *output, int64_t rows, kry_array own) {
  if (output->comm->rank == 0) {
    print_banner(output, "array", own.type, GENERAL);
    output_print(output, "%lld %lld\n", (long long)rows, (long long)own.columns);
  }
  char line[LINE_BYTES];
  for (int64_t column = 0; column < own.columns; column++) {
    for (int64_t row = 0; row < own.rows; row++) finish_line(output, line, line, own, row + column * own.stride);
    output_end_section(output);
  }
}

// Lists a row, and returns how many of its first entries the file holds.
static int stored_part(const HeldMatrix *matrix, Symmetry symmetry, int row) {
  int length = structure_row(matrix->structure, row, matrix->row);
  int64_t diagonal = kry_layout_first_row(matrix->structure->shape.rows) + row;
  while (symmetry != GENERAL && length > 0 && matrix->row[length - 1].column > diagonal) length--;
  return length;
}

void market_write_matrix(Output *output, Symmetry symmetry, const HeldMatrix *matrix) {
  const Shape *shape = &matrix->structure->shape;
  int64_t rows = kry_layout_local_rows(shape->rows), first_row = kry_layout_first_row(shape->rows), entries = 0;
  for (int row = 0; row < rows; row++) entries += stored_part(matrix, symmetry, row);
  output->mpi_failure = comm_all_reduce(output->comm, &entries, 1, MPI_INT64_T, MPI_SUM);
  if (output->comm->rank == 0) {
    print_banner(output, "coordinate", matrix->values.type, symmetry);
    output_print(output, "%lld %lld %lld\n", (long long)kry_layout_rows(shape->rows),
                 (long long)kry_layout_rows(shape->columns), (long long)entries);
  }
  for (int row = 0; row < rows; row++) {
    char line[LINE_BYTES], *after_row = print_index(first_row + row, line);
    for (int k = 0, length = stored_part(matrix, symmetry, row); k < length; k++) {
      Entry entry = matrix->row[k];
      finish_line(output, line, print_index(entry.column, after_row), matrix->values, entry.position);
    }
  }
}
