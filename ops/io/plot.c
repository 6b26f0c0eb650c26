// A picture of a solve's convergence.
#include <math.h>

#include <kryloom/io.h>

#include "ops/io/svg.h"
#include "runtime/core/common.h"
#include "runtime/sched/context.h"

enum { HEIGHT = 320, BOTTOM = 56, MOST_TICKS = 8, MOST_POINTS = 2048 };

typedef struct {
  int64_t count;
  const double *norms;
  int64_t last;  // iteration on the axis
  int low, high; // powers of 10
} Plot;

static bool is_drawn(double norm) {
  return norm > 0 && isfinite(norm);
}

static Plot find_axes(int64_t count, const double *norms) {
  double least = INFINITY, greatest = 0;
  for (int64_t k = 0; k < count; k++) {
    if (!is_drawn(norms[k])) continue;
    least = fmin(least, norms[k]);
    greatest = fmax(greatest, norms[k]);
  }
  int low = greatest > 0 ? (int)floor(log10(least)) : 0, high = greatest > 0 ? (int)ceil(log10(greatest)) : 0;
  return (Plot){count, norms, max64(count - 1, 1), low == high ? low - 1 : low, high};
}

static double x_of(const Plot *plot, int64_t iteration) {
  return SVG_LEFT + SVG_PLOT * (double)iteration / (double)plot->last;
}

static double y_of(const Plot *plot, double power) {
  return SVG_TOP + HEIGHT * (plot->high - fmax(power, plot->low)) / (plot->high - plot->low);
}

// 1, 2 or 5 times a power of 10.
static int64_t tick_step(int64_t range) {
  int64_t step = 1;
  for (int turn = 0; range / step > MOST_TICKS; turn++) step = turn % 3 == 1 ? step / 2 * 5 : step * 2;
  return step;
}

static void draw_axes(Output *output, const Plot *plot) {
  for (int power = plot->high; power >= plot->low; power -= (int)tick_step(plot->high - plot->low)) {
    output_print(output, "<path d='M%d %.1fh%d' stroke='#ddd'/>\n", SVG_LEFT, y_of(plot, power), SVG_PLOT);
    output_print(output, "<text x='%d' y='%.1f' text-anchor='end'>1e%d</text>\n", SVG_LEFT - 7, y_of(plot, power) + 4,
                 power);
  }
  for (int64_t k = 0; k <= plot->last; k += tick_step(plot->last))
    output_print(output, "<text x='%.1f' y='%d' text-anchor='middle'>%lld</text>\n", x_of(plot, k),
                 SVG_TOP + HEIGHT + 18, (long long)k);
  output_print(output, "<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='#777'/>\n", SVG_LEFT, SVG_TOP,
               SVG_PLOT, HEIGHT);
  output_print(output, "<text x='%d' y='%d'>residual norm</text>\n", SVG_LEFT, SVG_TOP - 10);
  output_print(output, "<text x='%d' y='%d' text-anchor='middle'>iteration</text>\n", SVG_LEFT + SVG_PLOT / 2,
               SVG_TOP + HEIGHT + 40);
}

// A norm of 0 lies on the bottom, and one that is not finite is left out.
static void add_point(Output *output, const Plot *plot, int64_t k) {
  if (isfinite(plot->norms[k])) output_print(output, "%.1f,%.1f ", x_of(plot, k), y_of(plot, log10(plot->norms[k])));
}

// Of a run of iterations that share a place, the greatest and the least are drawn.
static void draw_curve(Output *output, const Plot *plot) {
  output_print(output, "<polyline fill='none' stroke='#2a5c9a' stroke-width='1.5' stroke-linejoin='round' points='");
  for (int64_t first = 0, run = divide_up(plot->count, MOST_POINTS); first < plot->count; first += run) {
    int64_t least = first, greatest = first;
    for (int64_t k = first; k < min64(first + run, plot->count); k++) {
      if (plot->norms[k] < plot->norms[least]) least = k;
      if (plot->norms[k] > plot->norms[greatest]) greatest = k;
    }
    add_point(output, plot, min64(least, greatest));
    if (least != greatest) add_point(output, plot, max64(least, greatest));
  }
  output_print(output, "'/>\n");
  if (plot->count == 1 && isfinite(plot->norms[0]))
    output_print(output, "<circle r='3' fill='#2a5c9a' cx='%.1f' cy='%.1f'/>\n", x_of(plot, 0),
                 y_of(plot, log10(plot->norms[0])));
}

kry_status kry_save_history_plot(kry_context ctx, int64_t count, const double *norms, const char *title,
                                 const char *path) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  const Comm *comm = &ctx->family->comm;
  bool is_complete = title && path && (norms || count <= 0);
  Output output;
  KRY_TRY(output_open(comm, path, is_complete ? KRY_OK : null_argument(__func__), &output));
  if (comm->rank == 0 && is_complete) {
    Plot plot = find_axes(count, norms);
    svg_begin(&output, SVG_TOP + HEIGHT + BOTTOM, title);
    draw_axes(&output, &plot);
    draw_curve(&output, &plot);
    output_print(&output, "</svg>\n");
  }
  return output_close(&output);
}
