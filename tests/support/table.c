#include "tests/support/table.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/driver.h"

static bool read_row(FILE *file, char *line, char **cells) {
  if (!fgets(line, MAX_TABLE_LINE, file)) return false;
  line[strcspn(line, "\n")] = '\0';
  for (int column = 0; column < MAX_TABLE_COLUMNS; column++) cells[column] = strsep(&line, "\t");
  return true;
}

void table_open(const char *path, Table *table) {
  table->file = fopen(path, "r");
  assert_true(table->file && read_row(table->file, table->header, table->names));
}

bool table_next(Table *table) {
  if (read_row(table->file, table->line, table->cells)) return true;
  fclose(table->file);
  return false;
}

const char *table_text(const Table *table, const char *name) {
  for (int column = 0; column < MAX_TABLE_COLUMNS && table->names[column]; column++)
    if (strcmp(table->names[column], name) == 0) return table->cells[column];
  fail_msg("the table has no column %s", name);
  return "";
}

double table_number(const Table *table, const char *name) {
  return strtod(table_text(table, name), NULL);
}
