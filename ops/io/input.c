#include "ops/io/input.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"

enum { ZLIB_BYTES = INPUT_BYTES / 16 };

kry_status input_refuse(const Input *input, const char *format, ...) {
  char cause[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  // The cause may quote the file, whose bytes must not steer a terminal.
  for (char *letter = cause; *letter; letter++)
    if ((unsigned char)*letter < ' ' || (unsigned char)*letter > '~') *letter = '?';
  if (input->is_binary) return kry_error(KRY_ERR_FORMAT, "%s: %s", input->path, cause);
  return kry_error(KRY_ERR_FORMAT, "%s: line %lld: %s", input->path, (long long)max64(input->line, 1), cause);
}

kry_status input_refill(Input *input) {
  input->filled -= input->next;
  memmove(input->buffer, input->buffer + input->next, input->filled);
  input->next = 0;
  char *fresh = input->buffer + input->filled;
  size_t room = INPUT_BYTES - input->filled;
  int count = gzread(input->file, fresh, (unsigned)room), error = Z_OK;
  gzerror(input->file, &error);
  if (error == Z_ERRNO) return kry_error(KRY_ERR_FILE, "%s: cannot be read: %s", input->path, strerror(errno));
  if (count < 0 || error != Z_OK) {
    for (int k = 0; k < count; k++) input->line += fresh[k] == '\n';
    input->line++;
    input->is_binary |= count > 0 && memchr(fresh, '\0', count);
    return input_refuse(input, "the gzip data is %s", error == Z_BUF_ERROR ? "cut short" : "damaged");
  }
  input->fingerprint = XXH3_64bits_withSeed(fresh, count, input->fingerprint);
  input->filled += count;
  memset(input->buffer + input->filled, 0, INPUT_PADDING);
  input->is_at_end = (size_t)count < room;
  return KRY_OK;
}

kry_status input_open(const char *path, Input *input) {
  *input = (Input){.path = path, .buffer = malloc(INPUT_BYTES + INPUT_PADDING)};
  if (!input->buffer) return out_of_memory();
  input->file = gzopen(path, "rbe");
  if (!input->file) return kry_error(KRY_ERR_FILE, "%s: cannot be opened: %s", path, strerror(errno));
  gzbuffer(input->file, ZLIB_BYTES);
  return input_refill(input);
}

void input_close(Input *input) {
  if (input->file) gzclose(input->file);
  free(input->buffer);
  input->file = NULL;
  input->buffer = NULL;
}

kry_status input_seek(Input *input, int64_t offset) {
  input->next = input->filled = 0;
  input->is_at_end = true;
  if (gzseek(input->file, offset, SEEK_SET) >= 0) return input_refill(input);
  if (errno == EINVAL) return KRY_OK; // further than the file system's largest file
  return kry_error(KRY_ERR_FILE, "%s: cannot be read: %s", input->path, strerror(errno));
}

kry_status input_verify(Input *input) {
  while (!gzdirect(input->file) && !input->is_at_end) {
    input->next = input->filled;
    KRY_TRY(input_refill(input));
  }
  return KRY_OK;
}

bool input_starts_with(const Input *input, const char *bytes, size_t count) {
  return input->filled >= count && memcmp(input->buffer, bytes, count) == 0;
}
