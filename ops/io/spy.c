// A picture of a matrix's pattern. The ranks count their entries in a small grid of cells, and rank 0 draws the sum.
#include <stdlib.h>
#include <string.h>

#include <kryloom/io.h>

#include "ops/io/svg.h"
#include "ops/matrix/matrix.h"
#include "runtime/core/common.h"

enum { MOST_CELLS = 256, SHADES = 4 };
// In pixels.
enum { THINNEST_PLOT = 16, BOTTOM = 44 };

typedef struct {
  int64_t rows, columns, entries;
  int64_t row_step, column_step; // in a cell
  int down, across;              // cells
  int64_t *counts;               // row after row
} Grid;

[[nodiscard]] static kry_status count_own_entries(const Structure *structure, Grid *grid) {
  *grid = (Grid){kry_layout_rows(structure->shape.rows), kry_layout_rows(structure->shape.columns), structure->entries};
  grid->row_step = max64(divide_up(grid->rows, MOST_CELLS), 1);
  grid->column_step = max64(divide_up(grid->columns, MOST_CELLS), 1);
  grid->down = (int)max64(divide_up(grid->rows, grid->row_step), 1);
  grid->across = (int)max64(divide_up(grid->columns, grid->column_step), 1);
  grid->counts = allocate((size_t)grid->down * grid->across, sizeof(int64_t));
  if (!grid->counts) return out_of_memory();
  Entry *entries = allocate(structure->longest_row, sizeof *entries);
  if (!entries) return out_of_memory();
  int64_t first_row = kry_layout_first_row(structure->shape.rows);
  for (int row = 0; row < kry_layout_local_rows(structure->shape.rows); row++) {
    int64_t *cells = grid->counts + (first_row + row) / grid->row_step * grid->across;
    for (int k = structure_row(structure, row, entries) - 1; k >= 0; k--)
      cells[entries[k].column / grid->column_step]++;
  }
  free(entries);
  return KRY_OK;
}

// From 1 to SHADES, on a logarithmic scale, so that a lone entry shows beside a full cell.
static int shade_of(int64_t count, int64_t fullest) {
  if (count == 0) return 0;
  return fullest == 1 ? SHADES : 1 + (int)lround((SHADES - 1) * log((double)count) / log((double)fullest));
}

// A path for each shade, in which a run of cells is one rectangle.
static void draw_cells(Output *output, const Grid *grid, int64_t fullest) {
  static const char *const colours[SHADES] = {"#8fb4dc", "#5588c0", "#2a5c9a", "#0b2f5e"};
  for (int shade = 1; shade <= SHADES; shade++) {
    output_print(output, "<path fill='%s' d='", colours[shade - 1]);
    for (int y = 0; y < grid->down; y++) {
      const int64_t *cells = grid->counts + (size_t)y * grid->across;
      for (int x = 0, run; x < grid->across; x += run + 1) {
        for (run = 0; x + run < grid->across && shade_of(cells[x + run], fullest) == shade;) run++;
        if (run > 0) output_print(output, "M%d %dh%dv1h-%dz", x, y, run, run);
      }
    }
    output_print(output, "'/>\n");
  }
}

static void draw_label(Output *output, int x, int y, const char *anchor, int64_t number) {
  output_print(output, "<text x='%d' y='%d' text-anchor='%s'>%lld</text>\n", x, y, anchor, (long long)number);
}

static int plot_extent(int64_t extent, const Grid *grid) {
  return (int)max64(SVG_PLOT * extent / max64(max64(grid->rows, grid->columns), 1), THINNEST_PLOT);
}

static void draw(Output *output, const Grid *grid, const char *title) {
  int width = plot_extent(grid->columns, grid), height = plot_extent(grid->rows, grid);
  int64_t fullest = 1;
  for (int cell = 0; cell < grid->down * grid->across; cell++) fullest = max64(fullest, grid->counts[cell]);

  svg_begin(output, SVG_TOP + height + BOTTOM, title);
  output_print(output, "<text x='%d' y='52'>%lld &#xD7; %lld, %lld entries</text>\n", SVG_LEFT, (long long)grid->rows,
               (long long)grid->columns, (long long)grid->entries);
  output_print(output, "<g transform='translate(%d %d) scale(%g %g)' shape-rendering='crispEdges'>\n", SVG_LEFT,
               SVG_TOP, (double)width / grid->across, (double)height / grid->down);
  draw_cells(output, grid, fullest);
  output_print(output, "</g>\n<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='#777'/>\n", SVG_LEFT - 1,
               SVG_TOP - 1, width + 2, height + 2);
  draw_label(output, SVG_LEFT + width, SVG_TOP - 7, "end", grid->columns);
  draw_label(output, SVG_LEFT - 7, SVG_TOP + height, "end", grid->rows);
  if (grid->row_step * grid->column_step > 1)
    output_print(output, "<text x='%d' y='%d'>A cell is %lld &#xD7; %lld. Darker is fuller, up to %lld.</text>\n",
                 SVG_LEFT, SVG_TOP + height + 24, (long long)grid->row_step, (long long)grid->column_step,
                 (long long)fullest);
  output_print(output, "</svg>\n");
}

kry_status kry_mat_save_spy(kry_context ctx, kry_mat A, const char *title, const char *path) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(begin_with(ctx, __func__, "A", A));
  const Comm *comm = comm_for(ctx, A->rows);
  Grid grid = {0};
  Output output;
  kry_status status =
      comm_agree(comm, title && path ? count_own_entries(A->structure, &grid) : null_argument(__func__));
  if (status == KRY_OK) status = comm_all_reduce(comm, grid.counts, grid.down * grid.across, MPI_INT64_T, MPI_SUM);
  status = output_open(comm, path, status, &output);
  if (status == KRY_OK) {
    if (comm->rank == 0 && grid.counts && title) draw(&output, &grid, title);
    status = output_close(&output);
  }
  free(grid.counts);
  return status;
}
