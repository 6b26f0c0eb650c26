#include "runtime/comm/halo.h"

#include <stdlib.h>

#include "runtime/comm/board_mail.h"
#include "runtime/core/common.h"

enum { MAX_MESSAGE_ENTRIES = INT32_MAX / 16 };

typedef struct {
  int rank, count;
  int64_t first;
} Message;

typedef struct {
  Message *messages;
  int count;
  int64_t entries;
} Direction;

// An exchange that is in flight on the board.
typedef struct {
  const Comm *comm; // NULL if there is none
  char *received;
  int entry_size;
} Mailing;

struct Halo {
  int serial;
  Direction sends, receives;
  int64_t most_sent;     // by any rank
  MPI_Request *requests; // the receives come first
  MPI_Status *statuses;
  int in_flight;
  bool is_spoiled; // an empty message has come in this exchange
  Mailing mailing;
};

static int by_value(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

int ghosts_sort(int64_t *ghosts, int count) {
  if (count == 0) return 0;
  qsort(ghosts, count, sizeof *ghosts, by_value);
  int distinct = 1;
  for (int k = 1; k < count; k++)
    if (ghosts[k] != ghosts[distinct - 1]) ghosts[distinct++] = ghosts[k];
  return distinct;
}

int ghost_number(const int64_t *ghosts, int count, int64_t row) {
  return (int)((const int64_t *)bsearch(&row, ghosts, count, sizeof row, by_value) - ghosts);
}

static void halo_free(void *attachment) {
  Halo *halo = attachment;
  if (!halo) return;
  free(halo->sends.messages);
  free(halo->receives.messages);
  free(halo->requests);
  free(halo->statuses);
  free(halo);
}

[[nodiscard]] static kry_status start(Halo *halo, const Direction *sends, const Direction *receives, MPI_Comm comm,
                                      const char *sent, char *received, int size) {
  for (const Message *in = receives->messages; in < receives->messages + receives->count; in++, halo->in_flight++) {
    MPI_Request *request = &halo->requests[halo->in_flight];
    KRY_TRY(mpi_status(
        MPI_Irecv(received + in->first * size, in->count * size, MPI_BYTE, in->rank, HALO_TAG, comm, request)));
  }
  for (const Message *out = sends->messages; out < sends->messages + sends->count; out++, halo->in_flight++) {
    MPI_Request *request = &halo->requests[halo->in_flight];
    const char *from = sent ? sent + out->first * size : received;
    KRY_TRY(mpi_status(MPI_Isend(from, sent ? out->count * size : 0, MPI_BYTE, out->rank, HALO_TAG, comm, request)));
  }
  return KRY_OK;
}

static void start_mailing(const Halo *halo, const void *sent) {
  const Comm *comm = halo->mailing.comm;
  int size = sent ? halo->mailing.entry_size : 0;
  board_mail_fill(comm, sent, (int)halo->sends.entries * size);
  for (const Message *out = halo->sends.messages; out < halo->sends.messages + halo->sends.count; out++)
    board_mail_send(comm, out->rank, (int)out->first * size, out->count * size);
}

static bool all_mail_has_come(const Halo *halo) {
  for (int k = 0; k < halo->receives.count; k++)
    if (!board_mail_has_come(halo->mailing.comm, halo->receives.messages[k].rank)) return false;
  return true;
}

// It takes all messages even after a failure, since their senders would wait for that.
[[nodiscard]] static kry_status end_mailing(Halo *halo) {
  Mailing mailing = halo->mailing;
  halo->mailing = (Mailing){0};
  kry_status status = KRY_OK;
  int size = mailing.entry_size;
  for (const Message *in = halo->receives.messages; in < halo->receives.messages + halo->receives.count; in++) {
    char *received = mailing.received + in->first * size;
    kry_status taken = board_mail_take(mailing.comm, in->rank, received, in->count * size, &halo->is_spoiled);
    if (taken != KRY_OK) status = taken;
  }
  return status;
}

kry_status halo_start(Halo *halo, const Comm *comm, const void *sent, void *received, int entry_size) {
  halo->is_spoiled = false;
  if (!board_mail_suits(comm, halo->most_sent * entry_size))
    return start(halo, &halo->sends, &halo->receives, comm->tasks, sent, received, entry_size);
  halo->mailing = (Mailing){comm, received, entry_size};
  start_mailing(halo, sent);
  return KRY_OK;
}

bool halo_has_arrived(Halo *halo) {
  if (halo->mailing.comm) return all_mail_has_come(halo);
  if (halo->in_flight > 0 && mpi_have_ended_with_statuses(halo->in_flight, halo->requests, halo->statuses))
    halo->in_flight = 0;
  return halo->in_flight == 0;
}

kry_status halo_end(Halo *halo) {
  if (halo->mailing.comm) return end_mailing(halo);
  int count = halo->in_flight;
  halo->in_flight = 0;
  KRY_TRY(mpi_wait_with_statuses(count, halo->requests, halo->statuses));
  for (int k = 0, bytes = 0; k < halo->receives.count; k++)
    halo->is_spoiled |= MPI_Get_count(&halo->statuses[k], MPI_BYTE, &bytes) == MPI_SUCCESS && bytes == 0;
  return KRY_OK;
}

bool halo_is_spoiled(const Halo *halo) {
  return halo->is_spoiled;
}

int halo_messages_sent(const void *halo) {
  return ((const Halo *)halo)->sends.count;
}

int halo_serial(const Halo *halo) {
  return halo->serial;
}

[[nodiscard]] static kry_status list_messages(const int *counts, int ranks, Direction *direction) {
  int partners = 0;
  for (int rank = 0; rank < ranks; rank++) partners += counts[rank] > 0;
  direction->messages = allocate(partners, sizeof(Message));
  if (!direction->messages) return out_of_memory();
  for (int rank = 0; rank < ranks; rank++) {
    if (counts[rank] > MAX_MESSAGE_ENTRIES)
      return kry_error(KRY_ERR_UNSUPPORTED, "two ranks would exchange more than %d entries", MAX_MESSAGE_ENTRIES);
    if (counts[rank] > 0) direction->messages[direction->count++] = (Message){rank, counts[rank], direction->entries};
    direction->entries += counts[rank];
  }
  return KRY_OK;
}

typedef struct {
  Halo *halo;
  int *wanted, *asked; // for each rank
  int64_t *asked_rows;
  Buffer *sent_rows;
} Setup;

[[nodiscard]] static kry_status size_messages(Setup *setup, int ranks) {
  Halo *halo = setup->halo;
  KRY_TRY(list_messages(setup->wanted, ranks, &halo->receives));
  KRY_TRY(list_messages(setup->asked, ranks, &halo->sends));
  halo->requests = allocate(halo->sends.count + halo->receives.count, sizeof(MPI_Request));
  halo->statuses = allocate(halo->sends.count + halo->receives.count, sizeof(MPI_Status));
  setup->asked_rows = allocate(halo->sends.entries, sizeof(int64_t));
  if (!halo->requests || !halo->statuses || !setup->asked_rows) return out_of_memory();
  return buffer_create_indices(halo->sends.entries, &setup->sent_rows);
}

[[nodiscard]] static kry_status set_up(const Comm *comm, kry_layout layout, const int64_t *ghosts, int ghost_count,
                                       Setup *setup) {
  bool has_memory = setup->halo && setup->wanted && setup->asked;
  KRY_TRY(comm_agree(comm, has_memory ? KRY_OK : out_of_memory()));
  if (!has_memory) return KRY_ERR_MEMORY;
  if (comm->halo_count) setup->halo->serial = ++*comm->halo_count;
  for (int g = 0, owner = 0; g < ghost_count; g++) {
    while (ghosts[g] >= layout->first_row[owner + 1]) owner++;
    setup->wanted[owner]++;
  }
  KRY_TRY(comm_all_to_all(comm, setup->wanted, setup->asked));
  kry_status own = size_messages(setup, comm->ranks);
  KRY_TRY(comm_agree(comm, own));
  KRY_TRY(own);

  Halo *halo = setup->halo;
  halo->most_sent = halo->sends.entries;
  KRY_TRY(comm_all_reduce(comm, &halo->most_sent, 1, MPI_INT64_T, MPI_MAX));

  // The requests travel the opposite way to the entries.
  KRY_TRY(start(halo, &halo->receives, &halo->sends, comm->setup, (const char *)ghosts, (char *)setup->asked_rows,
                sizeof(int64_t)));
  KRY_TRY(halo_end(halo));
  for (int64_t k = 0; k < halo->sends.entries; k++)
    ((int32_t *)setup->sent_rows->host)[k] = (int32_t)(setup->asked_rows[k] - kry_layout_first_row(layout));
  return KRY_OK;
}

kry_status halo_create(const Comm *comm, kry_layout layout, const int64_t *ghosts, int ghost_count,
                       Buffer **sent_rows) {
  Setup setup = {.halo = calloc(1, sizeof(Halo)),
                 .wanted = allocate(comm->ranks, sizeof(int)),
                 .asked = allocate(comm->ranks, sizeof(int))};
  kry_status status = set_up(comm, layout, ghosts, ghost_count, &setup);
  if (status == KRY_OK && setup.sent_rows) {
    setup.sent_rows->attachment = setup.halo;
    setup.sent_rows->free_attachment = halo_free;
    *sent_rows = setup.sent_rows;
  } else {
    halo_free(setup.halo);
    buffer_unuse(setup.sent_rows);
  }
  free(setup.wanted);
  free(setup.asked);
  free(setup.asked_rows);
  return status;
}
