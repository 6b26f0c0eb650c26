// A pointwise function. This file is compiled with the program, and again at run time for the GPU.
#pragma once

typedef struct {
  double diffusion, reaction;
  double half_width; // of a square element
} Coefficients;

static void diffuse_and_react(const void *context, int points, const double *const *in, double *const *out) {
  const Coefficients *given = (const Coefficients *)context;
  const double *u = in[0], *du = in[1], *weights = in[2];
  double *v = out[0], *dv = out[1], area = given->half_width * given->half_width;
  for (int i = 0; i < points; i++) {
    v[i] = given->reaction * area * weights[i] * u[i];
    dv[i] = given->diffusion * weights[i] * du[i];
    dv[points + i] = given->diffusion * weights[i] * du[points + i];
  }
}
