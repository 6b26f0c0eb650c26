// Listings that cross ranks.
#include <stdlib.h>
#include <string.h>

#include "ops/sparse/listing.h"
#include "runtime/core/common.h"

// `owners` has a rank for each item.
[[nodiscard]] static kry_status send_to(const Comm *comm, const int *owners, int64_t count, const char *items,
                                        size_t item_size, void **arrived, int *arrived_count) {
  char *ordered = allocate(count, item_size);
  int *counts = allocate(2 * (size_t)comm->ranks, sizeof(int));
  kry_status status = owners && ordered && counts ? KRY_OK : out_of_memory();
  if (count > INT32_MAX) status = kry_error(KRY_ERR_UNSUPPORTED, "a rank would send 2^31 entries or more");
  if (status == KRY_OK) {
    int *next = counts + comm->ranks;
    for (int64_t k = 0; k < count; k++) counts[owners[k]]++;
    for (int rank = 1; rank < comm->ranks; rank++) next[rank] = next[rank - 1] + counts[rank - 1];
    for (int64_t k = 0; k < count; k++)
      memcpy(ordered + next[owners[k]]++ * item_size, items + k * item_size, item_size);
  }
  status = comm_agree(comm, status);
  if (status == KRY_OK) status = comm_deliver(comm, ordered, counts, item_size, arrived, arrived_count);
  free(ordered);
  free(counts);
  return status;
}

kry_status send_to_owners(const Comm *comm, kry_layout layout, int64_t count, const void *items, size_t item_size,
                          void **arrived, int *arrived_count) {
  int *owners = allocate(count, sizeof(int));
  for (int64_t k = 0; k < count && owners; k++)
    owners[k] = kry_layout_owner(layout, *(const int64_t *)((const char *)items + k * item_size));
  kry_status status = send_to(comm, owners, count, items, item_size, arrived, arrived_count);
  free(owners);
  return status;
}

[[nodiscard]] static kry_status arrange(int64_t first_row, int64_t rows, int64_t count, const Link *links,
                                        Listing *listing) {
  KRY_TRY(listing_create(rows, count, listing));
  // Each start is first its row's end, and moves down as the row is filled from the back.
  int64_t *start = listing->start;
  for (int64_t k = 0; k < count; k++) start[links[k].row - first_row]++;
  for (int64_t row = 0; row < rows; row++) start[row + 1] += start[row];
  for (int64_t k = count - 1; k >= 0; k--) {
    int64_t at = --start[links[k].row - first_row];
    listing->column_of[at] = links[k].column;
    listing->source_of[at] = links[k].source;
  }
  return listing_tidy(listing);
}

kry_status listing_from_links(const Comm *comm, kry_layout layout, int64_t count, const Link *links, Listing *listing) {
  int64_t first_row = kry_layout_first_row(layout), rows = kry_layout_local_rows(layout);
  if (comm->ranks == 1) return arrange(first_row, rows, count, links, listing);
  Link *arrived = NULL;
  int arrived_count = 0;
  kry_status status = send_to_owners(comm, layout, count, links, sizeof *links, (void **)&arrived, &arrived_count);
  if (status == KRY_OK) status = comm_agree(comm, arrange(first_row, rows, arrived_count, arrived, listing));
  free(arrived);
  return status;
}

[[nodiscard]] static kry_status merge_into(const Listing *arrived, Listing *listing) {
  if (listing_entries(arrived) == 0) return KRY_OK;
  Listing both = {0};
  kry_status status = listing_merge(listing, arrived, &both);
  listing_free(listing);
  *listing = both;
  return status;
}

kry_status listing_send_home(const Comm *comm, kry_layout layout, const int64_t *foreign_rows, Listing *listing) {
  if (comm->ranks == 1) return KRY_OK;
  int64_t own_rows = kry_layout_local_rows(layout), first = listing->start[own_rows];
  int64_t count = listing_entries(listing) - first;
  Link *links = allocate(count, sizeof *links);
  for (int64_t row = own_rows; row < listing->rows && links; row++)
    for (int64_t at = listing->start[row]; at < listing->start[row + 1]; at++)
      links[at - first] = (Link){foreign_rows[row - own_rows], listing->column_of[at], listing->source_of[at]};
  listing->rows = own_rows;
  Listing arrived = {0};
  kry_status status = comm_agree(comm, links ? KRY_OK : out_of_memory());
  if (status == KRY_OK && links) status = listing_from_links(comm, layout, count, links, &arrived);
  if (status == KRY_OK && arrived.start) status = comm_agree(comm, merge_into(&arrived, listing));
  free(links);
  listing_free(&arrived);
  return status;
}

typedef struct {
  const LocalRows *rows;
  int64_t first_column, first_source;
  const Listing *listing;
} Widening;

static void widen_part(void *argument, int part, int parts) {
  const Widening *widening = argument;
  const LocalRows *rows = widening->rows;
  int64_t first = part_start(rows->rows, part, parts), end = part_start(rows->rows, part + 1, parts);
  for (int64_t row = first; row < end; row++) widening->listing->start[row + 1] = rows->start[row + 1];
  for (int64_t at = rows->start[first]; at < rows->start[end]; at++) {
    widening->listing->column_of[at] = widening->first_column + rows->column_of[at];
    widening->listing->source_of[at] = widening->first_source + rows->position_of[at];
  }
}

kry_status listing_of_transpose(const Comm *comm, const Structure *structure, Listing *listing) {
  LocalRows rows = {0};
  Widening widening = {&rows, kry_layout_first_row(structure->shape.rows), kry_layout_first_row(structure->of_values),
                       listing};
  kry_status status = structure_transpose(structure, &rows);
  if (status == KRY_OK) status = listing_create(rows.rows, structure->local_entries, listing);
  if (status == KRY_OK) team_run(local_rows_parts(&rows), widen_part, &widening);
  local_rows_free(&rows);
  KRY_TRY(comm_agree(comm, status));
  return listing_send_home(comm, structure->shape.columns, structure->ghosts, listing);
}

// `asker` is the question's row in a layout of all ranks' questions.
typedef struct {
  int64_t row, asker;
} Question;

typedef struct {
  kry_layout of_askers;
  Question *questions;
  int count;
} Enquiry;

[[nodiscard]] static kry_status ask(const Comm *comm, kry_layout layout, int64_t count, const int64_t *rows,
                                    Enquiry *enquiry) {
  KRY_TRY(layout_line_up(comm, count, NULL, &enquiry->of_askers));
  Question *own = allocate(count, sizeof *own);
  for (int64_t k = 0; k < count && own; k++) own[k] = (Question){rows[k], kry_layout_first_row(enquiry->of_askers) + k};
  kry_status status = comm_agree(comm, own ? KRY_OK : out_of_memory());
  if (status == KRY_OK && own)
    status = send_to_owners(comm, layout, count, own, sizeof *own, (void **)&enquiry->questions, &enquiry->count);
  free(own);
  return status;
}

static void enquiry_free(const Enquiry *enquiry) {
  kry_layout_destroy(enquiry->of_askers);
  free(enquiry->questions);
}

static void note_length(void *lengths, int part, int row, int length, const Entry *entries) {
  ((int *)lengths)[row] = length;
}

// A row may be asked for any number of times.
[[nodiscard]] static kry_status check_answers_fit(const Structure *structure, const Enquiry *enquiry) {
  if ((int64_t)enquiry->count * structure->longest_row <= most_listed_entries()) return KRY_OK;
  int *lengths = allocate(kry_layout_local_rows(structure->shape.rows), sizeof *lengths);
  if (!lengths) return out_of_memory();
  kry_status status = structure_visit(structure, note_length, lengths);
  int64_t entries = 0, first_row = kry_layout_first_row(structure->shape.rows);
  for (int q = 0; q < enquiry->count; q++) entries += lengths[enquiry->questions[q].row - first_row];
  free(lengths);
  return status == KRY_OK ? check_listed_entries("the rows taken from a matrix", entries) : status;
}

[[nodiscard]] static kry_status answer_with_rows(const Structure *structure, const Enquiry *enquiry, Link **links,
                                                 int *count) {
  KRY_TRY(check_answers_fit(structure, enquiry));
  Entry *entries = allocate(structure->longest_row, sizeof *entries);
  int64_t first_row = kry_layout_first_row(structure->shape.rows);
  int64_t first_source = kry_layout_first_row(structure->of_values);
  bool has_room = entries;
  for (int q = 0, capacity = 0; q < enquiry->count && has_room; q++) {
    int length = structure_row(structure, (int)(enquiry->questions[q].row - first_row), entries);
    has_room = reserve(links, &capacity, (int64_t)*count + length, sizeof(Link));
    for (int k = 0; k < length && has_room; k++)
      (*links)[(*count)++] = (Link){enquiry->questions[q].asker, entries[k].column, first_source + entries[k].position};
  }
  free(entries);
  return has_room ? KRY_OK : out_of_memory();
}

kry_status listing_fetch(const Comm *comm, const Structure *structure, int64_t count, const int64_t *rows,
                         Listing *listing) {
  Enquiry enquiry = {0};
  Link *links = NULL;
  int link_count = 0;
  kry_status status = ask(comm, structure->shape.rows, count, rows, &enquiry);
  if (status == KRY_OK) status = comm_agree(comm, answer_with_rows(structure, &enquiry, &links, &link_count));
  if (status == KRY_OK) status = listing_from_links(comm, enquiry.of_askers, link_count, links, listing);
  free(links);
  enquiry_free(&enquiry);
  return status;
}

kry_status look_up(const Comm *comm, kry_layout layout, const int64_t *table, int64_t count, int64_t *keys) {
  typedef struct {
    int64_t asker, value;
  } Answer;
  Enquiry enquiry = {0};
  Answer *answers = NULL, *arrived = NULL;
  int arrived_count = 0;
  kry_status status = ask(comm, layout, count, keys, &enquiry);
  if (status == KRY_OK) {
    answers = allocate(enquiry.count, sizeof *answers);
    for (int q = 0; q < enquiry.count && answers; q++)
      answers[q] = (Answer){enquiry.questions[q].asker, table[enquiry.questions[q].row - kry_layout_first_row(layout)]};
    status = comm_agree(comm, answers ? KRY_OK : out_of_memory());
  }
  if (status == KRY_OK && answers)
    status = send_to_owners(comm, enquiry.of_askers, enquiry.count, answers, sizeof *answers, (void **)&arrived,
                            &arrived_count);
  for (int k = 0; k < arrived_count && status == KRY_OK; k++)
    keys[arrived[k].asker - kry_layout_first_row(enquiry.of_askers)] = arrived[k].value;
  free(answers);
  free(arrived);
  enquiry_free(&enquiry);
  return status;
}
