#include <endian.h>
#include <string.h>

#include "ops/io/petsc.h"
#include "ops/io/writers.h"

static void add_integer(Output *output, int bits, int64_t integer) {
  uint64_t big_endian = htobe64((uint64_t)integer << (64 - bits));
  output_add(output, &big_endian, bits / 8);
}

static void add_value(Output *output, kry_array values, int64_t at) {
  int parts = type_domain(values.type) == DOMAIN_COMPLEX ? 2 : 1, bytes = type_size(values.type) / parts;
  for (int part = 0; part < parts; part++) {
    const char *real = (const char *)values.data + (at * parts + part) * bytes;
    int32_t narrow = 0;
    int64_t wide = 0;
    memcpy(bytes == sizeof narrow ? (void *)&narrow : (void *)&wide, real, bytes);
    add_integer(output, 8 * bytes, bytes == sizeof narrow ? narrow : wide);
  }
}

static void add_header(Output *output, int bits, int count, const int64_t *header) {
  for (int k = 0; k < count && output->comm->rank == 0; k++) add_integer(output, bits, header[k]);
}

void petsc_write_vector(Output *output, int index_bits, int64_t rows, kry_array own) {
  if (own.columns == 1)
    add_header(output, index_bits, 2, (int64_t[]){PETSC_VECTOR, rows});
  else
    add_header(output, index_bits, 4, (int64_t[]){PETSC_MATRIX, rows, own.columns, PETSC_DENSE});
  for (int64_t row = 0; row < own.rows; row++)
    for (int64_t column = 0; column < own.columns; column++) add_value(output, own, row + column * own.stride);
}

void petsc_write_matrix(Output *output, int index_bits, const HeldMatrix *matrix) {
  const Structure *structure = matrix->structure;
  const Shape *shape = &structure->shape;
  int64_t rows = kry_layout_local_rows(shape->rows);
  const int64_t header[] = {PETSC_MATRIX, kry_layout_rows(shape->rows), kry_layout_rows(shape->columns),
                            structure->entries};
  add_header(output, index_bits, 4, header);
  for (int row = 0; row < rows; row++) add_integer(output, index_bits, structure_row(structure, row, matrix->row));
  output_end_section(output);
  for (int row = 0; row < rows; row++)
    for (int k = 0, length = structure_row(structure, row, matrix->row); k < length; k++)
      add_integer(output, index_bits, matrix->row[k].column);
  output_end_section(output);
  for (int row = 0; row < rows; row++)
    for (int k = 0, length = structure_row(structure, row, matrix->row); k < length; k++)
      add_value(output, matrix->values, matrix->row[k].position);
}
