// An optional last cut on a quintuplet: a helix fit in double precision.
// -DHELIX_FIT compiles it in, and the kernel's argument `fit_helix` then switches it on.
#pragma once

#ifndef HELIX_FIT
#define IF_HELIX_FIT(...)
#else
#define IF_HELIX_FIT(...) __VA_ARGS__
#include "quintuplet.cuh"

// Direction, offset and z are those at the closest approach to the beam line.
enum Parameter { KAPPA, DIRECTION, OFFSET, Z0, SLOPE, PARAMETERS };

constexpr int FIT_STEPS = 3;
constexpr double CHI2_LIMIT = 20.5;     // 99.9% of five degrees of freedom
constexpr double LEAST_KAPPA = 1.0e-7;  // arc lengths divide by the curvature

// Gauss-Newton's equations for the next step, and the chi-square before it.
struct NormalEquations {
  double matrix[PARAMETERS][PARAMETERS];
  double right[PARAMETERS];
  double chi2;
};

INLINE void add_residual(NormalEquations& sums, double residual, double variance,
                         const double (&gradient)[PARAMETERS]) {
  const double weight = 1.0 / variance;
  for (int row = 0; row < PARAMETERS; ++row) {
    for (int column = 0; column <= row; ++column) {
      sums.matrix[row][column] += weight * gradient[row] * gradient[column];
    }
    sums.right[row] -= weight * gradient[row] * residual;
  }
  sums.chi2 += weight * residual * residual;
}

// An anchor misses the helix in two ways: across the circle, and in z.
INLINE void add_anchor(NormalEquations& sums, const double (&helix)[PARAMETERS], const Anchor& md) {
  const double kappa = copysign(fmax(fabs(helix[KAPPA]), LEAST_KAPPA), helix[KAPPA]);
  const double slope = helix[SLOPE], x = md.xy.x, y = md.xy.y, z = md.z;
  const double cosine = cos(helix[DIRECTION]), sine = sin(helix[DIRECTION]);
  const double ahead = x * cosine + y * sine;
  const double left = y * cosine - x * sine - helix[OFFSET];
  const double sagitta = 0.5 * (ahead * ahead + left * left);
  const double turn_sine = kappa * ahead, turn_cosine = 1.0 - kappa * left;
  const double norm = turn_sine * turn_sine + turn_cosine * turn_cosine;
  const double arc = atan2(turn_sine, turn_cosine) / kappa;

  // The same allowances as in circle_chi2 and rz_term.
  const double scatter = square(0.005f) + square(0.03f * float(kappa) / (2.0f * BEND));
  const double on_disk = disk_variance(md, float(kappa));
  const double cell = square(cell_length(md.layer)) / 12.0f;
  const double z_variance =
      (in_barrel(md.layer) ? cell : cell * slope * slope) + scatter * (1.0 + slope * slope);

  add_residual(sums, left - kappa * sagitta, scatter + on_disk,
               {-sagitta, -ahead * (1.0 + kappa * helix[OFFSET]), -turn_cosine, 0.0, 0.0});
  add_residual(sums, helix[Z0] + slope * arc - z, z_variance,
               {slope * (ahead / norm - arc) / kappa,
                slope * (turn_cosine * (left + helix[OFFSET]) - turn_sine * ahead) / norm,
                -slope * turn_sine / norm, 1.0, arc});
}

// Solves by Cholesky's method, in place, and moves the helix by the solution.
INLINE void take_step(NormalEquations& sums, double (&helix)[PARAMETERS]) {
  auto& lower = sums.matrix;
  auto& step = sums.right;
  for (int row = 0; row < PARAMETERS; ++row) {
    for (int column = 0; column <= row; ++column) {
      double rest = lower[row][column];
      for (int k = 0; k < column; ++k) rest -= lower[row][k] * lower[column][k];
      lower[row][column] = column == row ? sqrt(rest) : rest / lower[column][column];
    }
    for (int k = 0; k < row; ++k) step[row] -= lower[row][k] * step[k];
    step[row] /= lower[row][row];
  }
  for (int row = PARAMETERS - 1; row >= 0; --row) {
    for (int k = row + 1; k < PARAMETERS; ++k) step[row] -= lower[k][row] * step[k];
    step[row] /= lower[row][row];
    helix[row] += step[row];
  }
}

// The fit starts from a track that leaves the beam line with the curvature of a, c and e.
INLINE bool passes_helix_fit(const Candidate& t) {
  const Anchor anchors[] = {t.a, t.b, t.c, t.d, t.e};
  const float kappa = curvature(t.a.xy, t.c.xy, t.e.xy);
  const float slope = (t.c.z - t.a.z) / arc_length(t.a, t.c, fabsf(kappa));
  const float direction = phi(t.a.xy) - asinf(0.5f * kappa * t.a.r);
  double helix[PARAMETERS] = {kappa, direction, 0.0, t.a.z - slope * t.a.r, slope};

  for (int steps = 0;; ++steps) {
    NormalEquations sums = {};
    for (const Anchor& md : anchors) add_anchor(sums, helix, md);
    if (steps == FIT_STEPS) return sums.chi2 < CHI2_LIMIT;
    take_step(sums, helix);
  }
}
#endif
