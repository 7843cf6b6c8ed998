// Loops with known counts, in C.
#include <math.h>

#include "kernel.h"

enum { large = 1 << 21, small = 1024, side = 256, cube = 66, pitch = 264, rows = 20000 };

typedef struct {
  double x, y, z;
} Point;

double sink;

KERNEL triad(double* restrict a, const double* restrict b, const double* restrict c, double s, long n) {
  for (long i = 0; i < n; ++i) a[i] = b[i] + s * c[i];  // @triad 2097152 2 8
}

KERNEL axpy(double* y, const double* x, double s, int n) {
  for (int i = 0; i < n; ++i) y[i] += s * x[i];  // @axpy 1027 2 8
}

KERNEL scale_floats(float* restrict y, const float* restrict x, float s, int n) {
  for (int i = 0; i < n; ++i) y[i] = s * x[i];  // @scale_floats 1024 1 4
}

KERNEL dot(const double* x, const double* y, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += x[i] * y[i];  // @dot 1024 2 8
  sink = sum;
}

KERNEL backwards(double* restrict y, const double* restrict x, long n) {
  for (long i = n - 1; i >= 0; --i) y[i] = x[i] + 1;  // @backwards 1024 1 -8
}

KERNEL columns(const double* a, int n) {
  double sum = 0;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) sum += a[(long)i * n + j];  // @columns 1024 1 8192
  }
  sink = sum;
}

KERNEL matrix_product(double* restrict c, const double* restrict a, const double* restrict b, long n) {
  for (long i = 0; i < n; ++i) {
    for (long j = 0; j < n; ++j) {
      double sum = 0;
      for (long k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];  // @matrix_product 256 2 8 2048
      c[i * n + j] = sum;
    }
  }
}

KERNEL row_product(double* restrict c, const double* restrict a, const double* restrict b, long n) {
  for (long i = 0; i < n; ++i) {
    for (long k = 0; k < n; ++k) {
      for (long j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];  // @row_product 256 2 8
    }
  }
}

// With rows of a few vectors at most, GCC would unroll the inner loop away.
KERNEL stencil(double (*restrict b)[cube][pitch], double (*restrict a)[cube][pitch], int n) {
  for (int i = 1; i <= n; ++i) {
    for (int j = 1; j <= n; ++j) {
      for (int k = 1; k <= n; ++k) {  // @stencil 64 6 8
        b[i][j][k] = 0.1 * (a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] + a[i][j + 1][k] +
                            a[i][j][k - 1] + a[i][j][k + 1]);
      }
    }
  }
}

KERNEL sparse_product(double* restrict y, const double* a, const int* start, const int* column,
                      const double* x, int n) {
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int j = start[i]; j < start[i + 1]; ++j) sum += a[j] * x[column[j]];  // @sparse_product - 2 8 4 i
    y[i] = sum;
  }
}

KERNEL gather(double* restrict y, const double* restrict x, const int* restrict index, int n) {
  for (int i = 0; i < n; ++i) y[i] = 2 * x[index[i]];  // @gather 2097152 1 8 4 i
}

KERNEL move_points(Point* restrict p, const Point* restrict v, double dt, int n) {
  for (int i = 0; i < n; ++i) {  // @move_points 1024 6 24
    p[i].x += dt * v[i].x;
    p[i].y += dt * v[i].y;
    p[i].z += dt * v[i].z;
  }
}

KERNEL divide(double* restrict y, const double* restrict x, const double* restrict d, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] / d[i];  // @divide 1024 1 8
}

KERNEL roots(double* restrict y, const double* restrict x, int n) {
  for (int i = 0; i < n; ++i) y[i] = sqrt(x[i]);  // @roots 1024 1 8
}

KERNEL recurrence(long n) {
  double s = sink;
  for (long i = 0; i < n; ++i) s = s * 0.999 + 1e-3;  // @recurrence 4096000 2
  sink = s;
}

KERNEL triangle(double* restrict y, const double* restrict a, const double* restrict x, long n) {
  for (long i = 0; i < n; ++i) {
    double sum = 0;
    for (long j = 0; j <= i; ++j) sum += a[j] * x[j];  // @triangle - 2 8
    y[i] = sum;
  }
}

static double* filled(long n) {
  double* values = malloc(n * sizeof *values);
  for (long i = 0; i < n; ++i) values[i] = 1.5;
  return values;
}

int main(int argc, char** argv) {
  // Known only at run time, as in a real program.
  static volatile int unknown = 1;
  const int one = unknown;
  const int n = small * one, m = side * one, big = large * one;
  double *a = filled(large), *b = filled(large), *c = filled(large);
  int *start = malloc((rows + 1) * sizeof *start), *index = malloc(large * sizeof *index);
  for (int i = 0; i <= rows; ++i) start[i] = 100 * i;
  for (int i = 0; i < large; ++i) index[i] = i * 37 % 4096;

  RUN(triad, big, a, b, c, 0.5, big)
  RUN(axpy, n + 3, a, b, 1e-9, n + 3)
  RUN(scale_floats, n, (float*)a, (float*)b, 2, n)
  RUN(dot, n, b, c, n)
  RUN(backwards, n, a, b, n)
  RUN(columns, n * n, b, n)
  RUN(matrix_product, m * m * m, a, b, c, m)
  RUN(row_product, m * m * m, a, b, c, m)
  RUN(stencil, 64 * 64 * 64, (void*)a, (void*)b, 64 * one)
  RUN(sparse_product, 100 * rows, a, b, start, index, c, rows * one)
  RUN(gather, big, a, b, index, big)
  RUN(move_points, n, (Point*)a, (Point*)b, 1e-9, n)
  RUN(divide, n, a, b, c, n)
  RUN(roots, n, a, b, n)
  RUN(recurrence, 4000 * n, 4000L * n)
  RUN(triangle, 8.0 * n * (8 * n + 1) / 2, a, b, c, 8 * n)
  return 0;
}
