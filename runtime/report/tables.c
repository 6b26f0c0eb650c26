// The profile for people.
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/report/report.h"

enum { NAME_WIDTH = 34, DETAIL_WIDTH = 42 };

// A control character would upset the terminal.
static void add_name(const char *indent, const char *name, Text *text) {
  int width = (int)strlen(indent);
  text_add(text, "%s", indent);
  for (int length; *name; name += length ? length : 1, width++) {
    length = *name == '\x7F' ? 0 : character_length(name);
    text_add(text, "%.*s", length ? length : 1, length ? name : "?");
  }
  text_add(text, "%*s", (int)max64(NAME_WIDTH - width, 0), "");
}

static void add_work(const kry_profile_row *row, Text *text) {
  if (row->kind == KRY_PROFILE_STAGE)
    text_add(text, " %-9.3e", row->wall_seconds);
  else
    text_add(text, " %-9s", row->detail);
  text_add(text, " %9lld %10.3e %10.3e %10.3e %8.0f%% %9lld %10lld\n", (long long)row->count, row->seconds, row->flops,
           row->bytes, 100 * row->bandwidth_share, (long long)row->messages, (long long)row->reductions);
}

static void add_transfer(const kry_profile_row *row, Text *text) {
  text_add(text, " %-*s %9lld %10.3e %10.3e %10.3e\n", DETAIL_WIDTH, row->detail, (long long)row->count, row->seconds,
           row->bytes, row->largest_bytes);
}

static void add_wait(const kry_profile_row *row, Text *text) {
  text_add(text, " %-*s %9lld %10.3e\n", DETAIL_WIDTH, row->detail, (long long)row->count, row->seconds);
}

static void add_split(const kry_profile_row *row, Text *text) {
  text_add(text, " %9lld  %s\n", (long long)row->count, row->detail);
}

static const struct {
  const char *title, *columns;
  void (*add)(const kry_profile_row *row, Text *text);
} tables[] = {
    {"Stages", "wall time     count    seconds      flops      bytes bandwidth  messages reductions", add_work},
    {"Operations", "device        count    seconds      flops      bytes bandwidth  messages reductions", add_work},
    {"Transfers", "what                                           count    seconds      bytes    largest",
     add_transfer},
    {"Waits", "what                                           count    seconds", add_wait},
    {"Not fused", "    count  why", add_split},
};

static void add_table(const Summary *summary, kry_profile_kind kind, Text *text) {
  text_add(text, "\n%-*s %s\n", NAME_WIDTH, tables[kind].title, tables[kind].columns);
  const char *stage = NULL;
  for (const kry_profile_row *row = summary->rows; row < summary->rows + summary->count; row++) {
    if (row->kind != kind) continue;
    if (kind != KRY_PROFILE_STAGE && *row->stage && (!stage || strcmp(row->stage, stage) != 0)) {
      add_name("  in ", row->stage, text);
      while (!text->failed && text->data[text->length - 1] == ' ') text->length--;
      text_add(text, "\n");
    }
    stage = row->stage;
    if (kind == KRY_PROFILE_STAGE)
      add_name("  ", *stage ? stage : "(all)", text);
    else
      add_name(*stage ? "    " : "  ", row->call, text);
    tables[kind].add(row, text);
  }
  if (!stage) text_add(text, "  none\n");
}

void summary_as_tables(const Summary *summary, Text *text) {
  locale_t former = uselocale(plain_locale());
  text_add(text, "Kryloom's profile of %d rank%s\n", summary->ranks,
           summary->ranks == 1 ? "" : "s: counts and seconds are the largest, and flops, bytes and messages are sums");
  for (int kind = 0; kind < LENGTH(tables); kind++) add_table(summary, (kry_profile_kind)kind, text);
  uselocale(former);
}
