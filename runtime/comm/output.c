#include "runtime/comm/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"

enum { PIECE_BYTES = 1 << 20, LONGEST_ADDITION = 1024 };

typedef struct Piece {
  int length;
  bool ends_turn;
  char bytes[PIECE_BYTES + LONGEST_ADDITION];
} Piece;

static bool has_ending(const char *text, size_t length, const char *ending) {
  return length >= strlen(ending) && strncasecmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

static bool is_for_gzip(const char *path) {
  return has_ending(path, strlen(path), ".gz");
}

bool name_ends_in(const char *path, const char *ending) {
  return has_ending(path, strlen(path) - (is_for_gzip(path) ? strlen(".gz") : 0), ending);
}

[[nodiscard]] static kry_status cannot_write(const Output *output, const char *cause) {
  return kry_error(KRY_ERR_FILE, "%s: cannot be written: %s", output->path, cause);
}

static int folder_length(const Output *output) {
  const char *slash = strrchr(output->target, '/');
  return slash ? (int)(slash - output->target) + 1 : 0;
}

// Such a file leaves nothing behind if the process is killed. Only /proc can give it a name later.
static bool open_nameless(Output *output) {
  char folder[PATH_MAX + 1];
  snprintf(folder, sizeof folder, "%.*s.", folder_length(output), output->target);
  if (access("/proc/self/fd", X_OK) == 0)
    output->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, DEFFILEMODE);
  return output->descriptor >= 0;
}

// Names the open file, or else makes one. A process that was killed may have left one of the same name.
static bool name_unfinished(Output *output) {
  static atomic_int serial;
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", output->descriptor);
  do {
    snprintf(output->unfinished, sizeof output->unfinished, "%.*skryloom-%d-%d.part", folder_length(output),
             output->target, (int)getpid(), serial++);
    if (output->descriptor >= 0) {
      output->has_name = linkat(AT_FDCWD, link, AT_FDCWD, output->unfinished, AT_SYMLINK_FOLLOW) == 0;
    } else {
      output->descriptor = open(output->unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
      output->has_name = output->descriptor >= 0;
    }
  } while (!output->has_name && errno == EEXIST);
  return output->has_name;
}

[[nodiscard]] static kry_status open_unfinished(Output *output) {
  // A link to a file stays a link, and a device or a pipe is never replaced by a file.
  struct stat facts;
  bool exists = stat(output->path, &facts) == 0;
  if (exists && !S_ISREG(facts.st_mode)) return cannot_write(output, "it is not a regular file");
  if (strlen(output->path) >= sizeof output->target) return cannot_write(output, strerror(ENAMETOOLONG));
  if (!realpath(output->path, output->target)) snprintf(output->target, sizeof output->target, "%s", output->path);
  if (!open_nameless(output)) name_unfinished(output);
  if (output->descriptor < 0) return cannot_write(output, strerror(errno));
  if (exists) fchmod(output->descriptor, facts.st_mode & ACCESSPERMS);

  // zlib closes its descriptor with the last write, and the file must be synchronised after that.
  int for_zlib = fcntl(output->descriptor, F_DUPFD_CLOEXEC, 0);
  if (for_zlib < 0) return cannot_write(output, strerror(errno));
  output->file = gzdopen(for_zlib, is_for_gzip(output->path) ? "wb" : "wbT");
  if (!output->file) close(for_zlib);
  return output->file ? KRY_OK : out_of_memory();
}

static void release(Output *output, bool is_complete) {
  if (output->file) gzclose(output->file);
  if (output->descriptor >= 0) close(output->descriptor);
  if (output->has_name && !is_complete) unlink(output->unfinished);
  free(output->piece);
}

kry_status output_open(const Comm *comm, const char *path, kry_status status, Output *output) {
  *output = (Output){comm, path, .descriptor = -1, .piece = allocate(1, sizeof(Piece))};
  if (status == KRY_OK && !output->piece) status = out_of_memory();
  if (status == KRY_OK && comm->rank == 0) status = open_unfinished(output);
  status = comm_agree(comm, status);
  if (status == KRY_OK)
    output->former_locale = uselocale(plain_locale());
  else
    release(output, false);
  return status;
}

// The send is synchronous, which keeps the other ranks' pieces from piling up on rank 0.
[[nodiscard]] static kry_status send_piece(const Output *output) {
  MPI_Request request;
  int bytes = (int)offsetof(Piece, bytes) + output->piece->length;
  KRY_TRY(mpi_status(MPI_Issend(output->piece, bytes, MPI_BYTE, 0, OUTPUT_TAG, output->comm->setup, &request)));
  return mpi_wait(1, &request);
}

[[nodiscard]] static kry_status receive_piece(const Output *output, int rank) {
  MPI_Request request;
  KRY_TRY(
      mpi_status(MPI_Irecv(output->piece, sizeof(Piece), MPI_BYTE, rank, OUTPUT_TAG, output->comm->setup, &request)));
  return mpi_wait(1, &request);
}

static void pass_on(Output *output) {
  Piece *piece = output->piece;
  if (output->comm->rank != 0) {
    if (output->mpi_failure == KRY_OK) output->mpi_failure = send_piece(output);
  } else if (!output->write_error && gzwrite(output->file, piece->bytes, piece->length) != piece->length) {
    output->write_error = errno ? errno : EIO;
  }
  piece->length = 0;
}

void output_add(Output *output, const void *bytes, int count) {
  Piece *piece = output->piece;
  memcpy(piece->bytes + piece->length, bytes, count);
  piece->length += count;
  if (piece->length >= PIECE_BYTES) pass_on(output);
}

void output_print(Output *output, const char *format, ...) {
  char text[LONGEST_ADDITION];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (length >= 0 && length < LONGEST_ADDITION)
    output_add(output, text, length);
  else
    output->write_error = EOVERFLOW;
}

void output_end_section(Output *output) {
  Piece *piece = output->piece;
  piece->ends_turn = true;
  pass_on(output);
  for (int rank = 1; output->comm->rank == 0 && rank < output->comm->ranks; rank++) {
    for (piece->ends_turn = false; !piece->ends_turn && output->mpi_failure == KRY_OK;) {
      output->mpi_failure = receive_piece(output, rank);
      pass_on(output);
    }
  }
  piece->ends_turn = false;
}

[[nodiscard]] static kry_status put_in_place(Output *output) {
  bool is_flushed = gzclose(output->file) == Z_OK;
  output->file = NULL;
  bool is_whole = is_flushed && fsync(output->descriptor) == 0 && (output->has_name || name_unfinished(output));
  if (is_whole && rename(output->unfinished, output->target) == 0) return KRY_OK;
  return cannot_write(output, strerror(errno));
}

kry_status output_close(Output *output) {
  output_end_section(output);
  uselocale(output->former_locale);
  kry_status status = output->write_error ? cannot_write(output, strerror(output->write_error)) : output->mpi_failure;
  status = comm_agree(output->comm, status);
  if (status == KRY_OK) status = comm_agree(output->comm, output->file ? put_in_place(output) : KRY_OK);
  release(output, status == KRY_OK);
  return status;
}

kry_status output_save_text(const Comm *comm, const char *path, const Text *text) {
  Output output;
  KRY_TRY(output_open(comm, path, text->failed ? out_of_memory() : KRY_OK, &output));
  for (int at = 0; at < text->length; at += LONGEST_ADDITION)
    output_add(&output, text->data + at, (int)min64(LONGEST_ADDITION, text->length - at));
  return output_close(&output);
}

kry_status output_check(const Comm *comm, const char *path) {
  Output output;
  KRY_TRY(output_open(comm, path, KRY_OK, &output));
  uselocale(output.former_locale);
  release(&output, false);
  return KRY_OK;
}
