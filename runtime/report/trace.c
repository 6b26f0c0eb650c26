// The timeline in the Trace Event format, which Perfetto opens. A process is a rank, and a thread is a lane.
#include <stdlib.h>
#include <string.h>

#include "runtime/comm/output.h"
#include "runtime/core/common.h"
#include "runtime/core/status.h"
#include "runtime/core/timeline.h"
#include "runtime/report/report.h"

// Perfetto wants the threads of all processes to differ.
enum { LANES_FOR_A_RANK = 1000 };

// What holds another span comes before it.
static int by_lane_and_time(const void *left, const void *right) {
  const Span *a = left, *b = right;
  int order = strverscmp(a->lane, b->lane);
  if (order == 0) order = (a->began > b->began) - (a->began < b->began);
  return order != 0 ? order : (a->ended < b->ended) - (a->ended > b->ended);
}

static void add_microseconds(const char *key, int64_t nanoseconds, Text *text) {
  text_add(text, ", \"%s\": %lld.%03lld", key, (long long)nanoseconds / 1000, (long long)nanoseconds % 1000);
}

static void add_span(const Span *span, int rank, int lane, int64_t origin, Text *text) {
  text_add(text, ",\n{\"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"cat\": \"%s\", \"name\": ", rank, lane,
           span->category);
  text_add_json(text, span->name);
  add_microseconds("ts", span->began - origin, text);
  add_microseconds("dur", max64(span->ended - span->began, 0), text);
  text_add(text, ", \"args\": {\"stage\": ");
  text_add_json(text, span->stage ? span->stage : "");
  if (span->call) {
    text_add(text, ", \"call\": ");
    text_add_json(text, span->call);
  }
  text_add(text, "}}");
}

static void add_rank(const Comm *comm, Span *spans, int count, int64_t dropped, int64_t origin, Text *text) {
  int rank = comm->rank, lane = rank * LANES_FOR_A_RANK + comm->ranks;
  text_add(text, rank == 0 ? "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n" : ",\n");
  text_add(text, "{\"ph\": \"M\", \"pid\": %d, \"name\": \"process_name\", \"args\": {\"name\": \"rank %d", rank, rank);
  if (dropped > 0) text_add(text, " (its last %lld events found no room)", (long long)dropped);
  text_add(text, "\"}}");
  qsort(spans, count, sizeof *spans, by_lane_and_time);
  for (int k = 0; k < count; k++) {
    if (k == 0 || strcmp(spans[k].lane, spans[k - 1].lane) != 0)
      text_add(text,
               ",\n{\"ph\": \"M\", \"pid\": %d, \"tid\": %d, \"name\": \"thread_name\", \"args\": {\"name\": \"%s\"}}",
               rank, ++lane, spans[k].lane);
    add_span(&spans[k], rank, lane, origin, text);
  }
  if (rank == comm->ranks - 1) text_add(text, "\n]}\n");
}

kry_status trace_save(const Comm *comm, const char *path) {
  Span *spans = NULL;
  int count = 0;
  int64_t dropped = 0, origin = INT64_MAX;
  kry_status status = comm_agree(comm, timeline_copy(&spans, &count, &dropped));
  for (int k = 0; k < count; k++) origin = min64(origin, spans[k].began);
  if (status == KRY_OK) status = comm_all_reduce(comm, &origin, 1, MPI_INT64_T, MPI_MIN);
  Text text = {0};
  if (status == KRY_OK) {
    add_rank(comm, spans, count, dropped, origin, &text);
    status = output_save_text(comm, path, &text);
  }
  text_free(&text);
  free(spans);
  return status;
}
