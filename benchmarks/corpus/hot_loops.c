// Loops that are slow, each for one reason. Both sides of a pair compute the same.
#include "corpus.h"

#define KERNEL __attribute__((noipa))

enum { side = 2048, length = 1024, large = 8 << 20, block = 2048 };

KERNEL void scale_columns(float (*a)[side], float factor) {
  for (int j = 0; j < side; ++j) {
    for (int i = 0; i < side; ++i) a[i][j] *= factor;  // @inner
  }
}

KERNEL void scale_rows(float (*a)[side], float factor) {
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) a[i][j] *= factor;
  }
}

KERNEL double sum_squares(const double* values, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += values[i] * values[i];  // @sum
  return sum;
}

KERNEL void normalise(double* restrict to, const double* restrict from, double norm, int count) {
  for (int i = 0; i < count; ++i) to[i] = from[i] / norm;  // @division
}

KERNEL void rescale(double* restrict to, const double* restrict from, double factor, int count) {
  for (int i = 0; i < count; ++i) to[i] = from[i] * factor;
}

KERNEL void relax(double* restrict a, const double* restrict b, int count) {
  for (int i = 0; i < count; ++i) a[i] = 0.5 * (a[i] + b[i]);  // @relax
}

KERNEL void evaluate(float* restrict y, const float* restrict x, int count) {
  for (int i = 0; i < count; ++i) y[i] = ((0.25f * x[i] + 0.5f) * x[i] + 1.5f) * x[i] + 2.5f;  // @polynomial
}

static inline void advance(double* restrict x, const double* restrict v, int points, int dimensions) {
  for (int i = 0; i < points; ++i) {
    for (int d = 0; d < dimensions; ++d) x[i * dimensions + d] += 0.01 * v[i * dimensions + d];
  }
}

KERNEL void advance_points(double* restrict x, const double* restrict v, int points, int dimensions) {
  advance(x, v, points, dimensions);
}

KERNEL void advance_in_plane(double* restrict x, const double* restrict v, int points) {
  advance(x, v, points, 2);
}

static double x[length], y[length];

int main(void) {
  if (is_pair("column_order")) {
    float(*a)[side] = memset(malloc(sizeof(float[side][side])), 1, sizeof(float[side][side]));
    for (int step = 0; step < 20; ++step) (fixed ? scale_rows : scale_columns)(a, 1.001f);
  } else if (is_pair("serial_sum")) {
    for (int step = 0; step < 350000; ++step) sum_squares(x, length);
  } else if (is_pair("repeated_division") && fixed) {
    for (int step = 0; step < 200000; ++step) rescale(y, x, 1 / 3.0, length);
  } else if (is_pair("repeated_division")) {
    for (int step = 0; step < 200000; ++step) normalise(y, x, 3, length);
  } else if (is_pair("separate_sweeps")) {
    double *a = memset(malloc(8L * large), 1, 8L * large), *b = memset(malloc(8L * large), 1, 8L * large);
    const int size = fixed ? block : large;
    for (int first = 0; first < large; first += size) {
      for (int sweep = 0; sweep < 800; ++sweep) relax(a + first, b + first, size);
    }
  } else if (is_pair("two_dimensions") && fixed) {
    for (int step = 0; step < 500000; ++step) advance_in_plane(x, y, length / 2);
  } else if (is_pair("two_dimensions")) {
    for (int step = 0; step < 500000; ++step) advance_points(x, y, length / 2, 2);
  } else {
    for (int step = 0; step < (is_pair("scalar_polynomial") ? 400000 : 1200000); ++step)
      evaluate((float*)y, (float*)x, length);
  }
  return 0;
}
