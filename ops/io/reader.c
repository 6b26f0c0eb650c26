#include "ops/io/reader.h"

#include "ops/io/market.h"
#include "ops/io/petsc.h"

kry_status reader_open(const char *path, kry_load_options options, Reader *reader) {
  *reader = (Reader){0};
  if (options.has_stored_type && (unsigned)options.stored_type > KRY_C64)
    return kry_error(KRY_ERR_ARGUMENT, "%s: the stored type must be f32, f64, c32 or c64", path);
  if (options.object < 0) return kry_error(KRY_ERR_ARGUMENT, "%s: the number of the object is negative", path);
  KRY_TRY(input_open(path, &reader->input));
  if (petsc_index_bits(&reader->input) > 0) return petsc_read_header(options, reader);
  if (options.object > 0) return input_refuse(&reader->input, "only a PETSc binary file holds more than one object");
  return market_read_header(reader);
}

kry_status reader_read(Reader *reader, const Sink *sink) {
  bool is_petsc = reader->info.format == KRY_FILE_PETSC;
  if (reader->info.is_complex && type_domain(sink->type) != DOMAIN_COMPLEX)
    return kry_error(KRY_ERR_FORMAT, "%s: %sthe values are complex, and cannot be read as %s", reader->input.path,
                     is_petsc ? "" : "line 1: ", kry_type_name(sink->type));
  return is_petsc ? petsc_read_entries(reader, sink) : market_read_entries(reader, sink);
}
