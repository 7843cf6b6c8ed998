// Loops with known counts, in C++.
#include <algorithm>
#include <numeric>
#include <vector>

#include "kernel.h"

using Vector = std::vector<double>;

struct Particle {
  double position[3], velocity[3], mass, charge;
};

class Grid {
 public:
  explicit Grid(int side) : side_(side), cells_(side * side, 1.5F) {}

  int side() const { return side_; }
  float& operator()(int i, int j) { return cells_[i * side_ + j]; }
  float operator()(int i, int j) const { return cells_[i * side_ + j]; }

 private:
  int side_;
  std::vector<float> cells_;
};

double sink;

KERNEL accumulate(const Vector& x) {
  sink = std::accumulate(x.begin(), x.end(), 0.0);  // @accumulate 2000 1 8
}

KERNEL transform(Vector& z, const Vector& x, const Vector& y) {
  std::transform(x.begin(), x.end(), y.begin(), z.begin(), std::plus<>());  // @transform 2000 1 8
}

KERNEL total_mass(const std::vector<Particle>& particles) {
  double total = 0;
  for (const Particle& each : particles) total += each.mass;  // @total_mass 2000 1 64
  sink = total;
}

KERNEL smooth(Grid& to, const Grid& from) {
  for (int i = 1; i < from.side() - 1; ++i) {
    for (int j = 1; j < from.side() - 1; ++j) {  // @smooth 256 4 4
      to(i, j) = 0.25F * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1));
    }
  }
}

int main(int argc, char** argv) {
  // Known only at run time, as in a real program.
  static volatile int unknown = 2000;
  const int n = unknown;
  Vector x(n, 1.5), y(n, 2.5), z(n);
  const std::vector<Particle> particles(n);
  Grid from(n - 1742), to(n - 1742);

  RUN(accumulate, n, x)
  RUN(transform, n, z, x, y)
  RUN(total_mass, n, particles)
  RUN(smooth, 256 * 256, to, from)
}
