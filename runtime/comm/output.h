// A file that all ranks write in turn. Rank 0 puts their pieces into a new file, which takes the place of the old one
// when it is complete. A failure to write shows at the end, so that every rank takes all its turns.
#pragma once

#include <limits.h>
#include <locale.h>
#include <zlib.h>

#include "runtime/comm/comm.h"
#include "runtime/core/text.h"

typedef struct {
  const Comm *comm;
  const char *path;
  char target[PATH_MAX], unfinished[PATH_MAX + 64];
  int descriptor;
  bool has_name; // that in `unfinished`
  gzFile file;   // on rank 0
  struct Piece *piece;
  locale_t former_locale;
  int write_error; // an errno
  kry_status mpi_failure;
} Output;

// Collective. It fails on all ranks if `status` is a failure on one. Unless it fails, close it.
[[nodiscard]] kry_status output_open(const Comm *comm, const char *path, kry_status status, Output *output);
// Collective. Ends the last section, and puts the file in its place.
[[nodiscard]] kry_status output_close(Output *output);

// Each call adds at most a few hundred bytes. Numbers are printed in C's locale.
void output_add(Output *output, const void *bytes, int count);
void output_print(Output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Collective. What the ranks have added since the last section lies in the file in rank order.
void output_end_section(Output *output);

// Whether the name has this ending in any letter case, before any .gz.
bool name_ends_in(const char *path, const char *ending);

// Collective. A whole file of what the ranks give, in rank order.
[[nodiscard]] kry_status output_save_text(const Comm *comm, const char *path, const Text *text);
// Collective. Fails as output_open would, and leaves nothing behind.
[[nodiscard]] kry_status output_check(const Comm *comm, const char *path);
