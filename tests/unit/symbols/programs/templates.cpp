// A loop over a container, and one that is inside the standard library.
#include <numeric>

#include <array>

void note(double value);

namespace physics {

template <class T>
struct Field {
  std::array<T, 1000> values;

  template <int factor>
  __attribute__((noinline)) T total() const {
    for (const T& value : values) {  // @range_for
      note(value * factor);          // @range_body
    }
    return std::accumulate(values.begin(), values.end(), T{});  // @accumulate
  }
};

template double Field<double>::total<3>() const;

}  // namespace physics
