// PETSc's binary format. A file is a run of objects, each a header of integers and a body, all big-endian:
//
//   vector          class, rows; the values
//   sparse matrix   class, rows, columns, entries; each row's length; the entries' columns; their values
//   dense matrix    class, rows, columns, -1; the values, row after row
//
// Integers and values have the widths of the PETSc that wrote them, which the file does not name.
#pragma once

#include "ops/io/reader.h"

enum { PETSC_VECTOR = 1211214, PETSC_MATRIX = 1211216, PETSC_LAST_CLASS = 1211225, PETSC_DENSE = -1 };

// 32 or 64 if an object starts at the input's place, and otherwise 0.
int petsc_index_bits(const Input *input);
[[nodiscard]] kry_status petsc_read_header(kry_load_options options, Reader *reader);
// Of a plain file it reads the row lengths, and otherwise only the sink's rows.
[[nodiscard]] kry_status petsc_read_entries(Reader *reader, const Sink *sink);
