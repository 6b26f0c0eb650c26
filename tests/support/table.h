// Reads a table of tab-separated values by the names in its first line.
#pragma once

#include <stdio.h>

enum { MAX_TABLE_COLUMNS = 32, MAX_TABLE_LINE = 2048 };

typedef struct {
  FILE *file;
  char header[MAX_TABLE_LINE], line[MAX_TABLE_LINE];
  char *names[MAX_TABLE_COLUMNS], *cells[MAX_TABLE_COLUMNS];
} Table;

void table_open(const char *path, Table *table);
// False, and closes the table, after the last row.
bool table_next(Table *table);
const char *table_text(const Table *table, const char *name);
// 0 for a cell that is no number.
double table_number(const Table *table, const char *name);
