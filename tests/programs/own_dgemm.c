// Multiplies matrices in a function of its own whose name starts as BLAS's do, or with -DBLAS in the library.
#include <time.h>

enum { n = 200 };
static double a[n][n], b[n][n], c[n][n];

#ifdef BLAS
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*);

static void multiply(void) {
  const int size = n;
  const double one = 1;
  dgemm_("N", "N", &size, &size, &size, &one, *a, &size, *b, &size, &one, *c, &size);
}
#else
__attribute__((noinline)) void dgemm_naive(void) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
    }
  }
}

static void multiply(void) {
  dgemm_naive();
}
#endif

int main(void) {
  for (int i = 0; i < n * n; i++) a[i / n][i % n] = b[i / n][i % n] = i;
  while (clock() < CLOCKS_PER_SEC / 5) multiply();
  return c[3][3] < 0;
}
