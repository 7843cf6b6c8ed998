// Loops whose strides and work are plain from their code.
typedef struct {
  double x, y, z;
} Point;

void triad(double* restrict a, const double* restrict b, const double* restrict c, double s, long n) {
  for (long i = 0; i < n; ++i) a[i] = b[i] + s * c[i];
}

void floats(float* restrict a, const float* restrict b, int n) {
  for (int i = 0; i < n; ++i) a[i] = b[i] / (b[i] + 1);
}

void column(double* restrict sums, const double (*restrict a)[3000], int n) {
  for (int j = 0; j < n; ++j) sums[j] = 2.5 * a[j][7];
}

void gather(double* restrict y, const double* restrict x, const long* restrict index, long n) {
  for (long i = 0; i < n; ++i) y[i] = 2.5 * x[index[i]];
}

void gather_ints(double* restrict y, const double* restrict x, const int* restrict index, int n) {
  for (int i = 0; i < n; ++i) y[i] = 2.5 * x[index[i]];
}

void points(Point* restrict p, double dt, long n) {
  for (long i = 0; i < n; ++i) {
    p[i].x *= dt;
    p[i].y *= dt;
    p[i].z *= dt;
  }
}

#define WITH_COUNT(count)                                            \
  void count_##count(double* restrict a, const double* restrict b) { \
    for (int i = 0; i < count; ++i) a[i] = 2.5 * b[i];               \
  }
WITH_COUNT(1024)
WITH_COUNT(1027)
