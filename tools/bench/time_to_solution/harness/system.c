#include "tools/bench/time_to_solution/harness/system.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <stdint.h>
#include <sys/stat.h>

#include "tools/bench/measurement.h"
#include "tools/bench/time_to_solution/harness/error.h"

enum { PETSC_MATRIX_CLASS_ID = 1211216, MATRIX_HEADER_LENGTH = 4, VECTOR_HEADER_BYTES = 8 };

typedef struct {
  char path[PATH_MAX];
  FILE *stream;
  int64_t size;
} InputFile;

typedef struct {
  int first, count;
} Range;

// Returns this rank's share of `count` items, in whole blocks.
static Range get_local_range(int count, int block_size) {
  int rank, rank_count;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  int64_t block_count = count / block_size;
  int first = (int)(block_count * rank / rank_count), end = (int)(block_count * (rank + 1) / rank_count);
  return (Range){first * block_size, (end - first) * block_size};
}

// Opens `path` with its extension replaced by `suffix`, or unchanged if `suffix` is NULL.
static InputFile open_input(const char *path, const char *suffix) {
  InputFile file;
  const char *extension = suffix ? strrchr(path, '.') : nullptr;
  int stem_length = (int)(extension ? (size_t)(extension - path) : strlen(path));
  snprintf(file.path, sizeof file.path, "%.*s%s", stem_length, path, suffix ? suffix : "");
  struct stat status;
  file.stream = fopen(file.path, "rbe");
  if (!file.stream || fstat(fileno(file.stream), &status) != 0)
    EXIT_WITH_ERROR("cannot open %s: %s", file.path, strerror(errno));
  file.size = status.st_size;
  return file;
}

static void *read_array(const InputFile *file, int64_t offset, int64_t count, size_t item_size) {
  if (count < 0 || offset + (count * (int64_t)item_size) > file->size)
    EXIT_WITH_ERROR("%s is truncated: it has %lld bytes", file->path, (long long)file->size);
  void *array = must_allocate(count, item_size);
  if (fseeko(file->stream, offset, SEEK_SET) != 0 || fread(array, item_size, count, file->stream) != (size_t)count)
    EXIT_WITH_ERROR("cannot read %s at offset %lld", file->path, (long long)offset);
  return array;
}

static int *read_integers(const InputFile *file, int64_t offset, int64_t count) {
  int *integers = read_array(file, offset, count, sizeof *integers);
  for (int64_t k = 0; k < count; k++) integers[k] = (int)be32toh(integers[k]);
  return integers;
}

static double *read_doubles(const InputFile *file, int64_t offset, int64_t count) {
  double *values = read_array(file, offset, count, sizeof *values);
  for (int64_t k = 0; k < count; k++) {
    uint64_t bits;
    memcpy(&bits, &values[k], sizeof bits);
    bits = be64toh(bits);
    memcpy(&values[k], &bits, sizeof bits);
  }
  return values;
}

// Fills in the row arrays and entry_count. Returns the number of entries on the preceding ranks.
static int64_t read_rows(const InputFile *file, CsrMatrix *matrix) {
  int64_t offset = 4 * (MATRIX_HEADER_LENGTH + (int64_t)matrix->first_row), first_entry = 0;
  matrix->row_lengths = read_integers(file, offset, matrix->row_count);
  matrix->row_starts = must_allocate(matrix->row_count + 1, sizeof(int));
  matrix->row_indices = must_allocate(matrix->row_count, sizeof(int));
  for (int row = 0; row < matrix->row_count; row++) {
    matrix->row_starts[row + 1] = matrix->row_starts[row] + matrix->row_lengths[row];
    matrix->row_indices[row] = matrix->first_row + row;
  }
  matrix->entry_count = matrix->row_starts[matrix->row_count];
  MPI_Scan(&(int64_t){matrix->entry_count}, &first_entry, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return first_entry - matrix->entry_count;
}

// Sets `*end_offset` to the offset after the matrix.
static CsrMatrix read_matrix(const InputFile *file, int block_size, int64_t *end_offset) {
  int *header = read_integers(file, 0, MATRIX_HEADER_LENGTH);
  int64_t row_count = header[1], entry_count = header[3];
  if (header[0] != PETSC_MATRIX_CLASS_ID || row_count < 1 || entry_count < 0)
    EXIT_WITH_ERROR("%s is not a sparse PETSc matrix with 32-bit indices", file->path);
  if (row_count % block_size != 0)
    EXIT_WITH_ERROR("%s has %d rows, which is not a multiple of the block size %d", file->path, header[1], block_size);
  Range rows = get_local_range(header[1], block_size);
  CsrMatrix matrix = {header[1], header[2], rows.first, rows.count};
  free(header);

  // The format does not name its value type, so the size of the file decides.
  int64_t columns_offset = 4 * (MATRIX_HEADER_LENGTH + row_count), values_offset = columns_offset + (4 * entry_count);
  int64_t real_size = values_offset + (8 * entry_count);
  matrix.is_complex = file->size != real_size && file->size != real_size + VECTOR_HEADER_BYTES + (8 * row_count);
  int64_t width = count_doubles_per_value(&matrix), first_entry = read_rows(file, &matrix);
  matrix.columns = read_integers(file, columns_offset + (4 * first_entry), matrix.entry_count);
  matrix.values = read_doubles(file, values_offset + (8 * width * first_entry), width * matrix.entry_count);
  *end_offset = values_offset + (8 * width * entry_count);
  return matrix;
}

static CsrMatrix load_auxiliary_matrix(const char *path, const char *suffix, int block_size) {
  InputFile file = open_input(path, suffix);
  CsrMatrix matrix = read_matrix(&file, block_size, &(int64_t){0});
  fclose(file.stream);
  return matrix;
}

// Returns the `local_rows` of a Matrix Market array, in row-major order.
static double *load_table(const char *path, const char *suffix, int row_count, int column_count, Range local_rows) {
  InputFile file = open_input(path, suffix);
  double *table = must_allocate((size_t)local_rows.count * column_count, sizeof *table);
  int64_t index = -1; // of the value on the current line; -1 for the line of dimensions
  for (char line[256]; fgets(line, sizeof line, file.stream);) {
    if (line[0] == '%') continue;
    int64_t row = (index % row_count) - local_rows.first, column = index / row_count;
    if (index++ >= 0 && row >= 0 && row < local_rows.count && column < column_count)
      table[(row * column_count) + column] = strtod(line, nullptr);
  }
  if (index != (int64_t)row_count * column_count)
    EXIT_WITH_ERROR("%s has %lld values; expected %d x %d", file.path, (long long)index, row_count, column_count);
  fclose(file.stream);
  return table;
}

static void load_auxiliary_inputs(const char *path, unsigned inputs, System *system) {
  const CsrMatrix *matrix = &system->matrix;
  if (inputs & INPUT_PRECONDITIONER)
    system->preconditioner_matrix = load_auxiliary_matrix(path, "_preconditioner.petsc", system->block_size);
  if (inputs & INPUT_GRADIENT) system->gradient = load_auxiliary_matrix(path, "_gradient.petsc", system->block_size);
  if (inputs & (INPUT_COORDINATES | INPUT_GRADIENT)) {
    int node_count =
        inputs & INPUT_GRADIENT ? system->gradient.global_column_count : matrix->global_row_count / DIMENSION;
    Range nodes = get_local_range(node_count, 1);
    system->node_count = nodes.count;
    system->coordinates = load_table(path, "_coordinates.mtx", node_count, DIMENSION, nodes);
  }
  if (inputs & INPUT_FIELDS) {
    Range rows = {matrix->first_row, matrix->row_count};
    double *fields = load_table(path, "_fields.mtx", matrix->global_row_count, 1, rows);
    system->field_indices = must_allocate(rows.count, sizeof(int));
    for (int row = 0; row < rows.count; row++) system->field_indices[row] = (int)fields[row];
    free(fields);
  }
}

System load_system(const char *path, unsigned inputs) {
  InputFile file = open_input(path, nullptr);
  int64_t end_offset;
  System system = {.block_size = inputs & INPUT_COORDINATES ? DIMENSION : 1};
  system.matrix = read_matrix(&file, system.block_size, &end_offset);
  int64_t width = count_doubles_per_value(&system.matrix), length = width * system.matrix.row_count;
  if (file.size > end_offset) {
    system.rhs = read_doubles(&file, end_offset + VECTOR_HEADER_BYTES + (8 * width * system.matrix.first_row), length);
  } else {
    system.rhs = must_allocate(length, sizeof(double));
    for (int64_t k = 0; k < length; k += width) system.rhs[k] = 1;
  }
  fclose(file.stream);
  // Copying makes the pages resident, so that they do not count as a solver's memory.
  system.solution = memcpy(must_allocate(length, sizeof(double)), system.rhs, length * sizeof(double));
  load_auxiliary_inputs(path, inputs, &system);
  return system;
}

static void free_matrix(CsrMatrix *matrix) {
  free(matrix->row_starts);
  free(matrix->columns);
  free(matrix->row_lengths);
  free(matrix->row_indices);
  free(matrix->values);
}

void free_system(System *system) {
  free_matrix(&system->matrix);
  free_matrix(&system->preconditioner_matrix);
  free_matrix(&system->gradient);
  free(system->rhs);
  free(system->solution);
  free(system->coordinates);
  free(system->field_indices);
}
