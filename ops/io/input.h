// A buffered place in a file, plain or gzipped.
#pragma once

#include <zlib.h>

#include <kryloom/types.h>

// The fuzzers make it small, so that their inputs cross its end.
#ifndef INPUT_BYTES
#define INPUT_BYTES (1 << 20)
#endif

enum { INPUT_PADDING = 8 };

typedef struct {
  const char *path;
  gzFile file;
  char *buffer; // INPUT_PADDING zero bytes follow what is filled
  size_t next, filled;
  bool is_at_end; // nothing follows what is filled
  bool is_binary;
  int64_t line;         // of a text, the last that was taken
  uint64_t fingerprint; // of all that has been buffered
} Input;

// Fills the buffer. Close it also when this fails.
[[nodiscard]] kry_status input_open(const char *path, Input *input);
void input_close(Input *input);

// Moves the unread bytes to the front, and reads more behind them.
[[nodiscard]] kry_status input_refill(Input *input);
// Fills the buffer from there. Past the end it is left empty.
[[nodiscard]] kry_status input_seek(Input *input, int64_t offset);
// A gzipped file's checksum is at its end.
[[nodiscard]] kry_status input_verify(Input *input);

bool input_starts_with(const Input *input, const char *bytes, size_t count);

// KRY_ERR_FORMAT, with the file, and the line of a text, before the cause.
[[nodiscard]] kry_status input_refuse(const Input *input, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
