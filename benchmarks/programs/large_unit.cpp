// One unit of a large C++ program. All of it is local, so it can be linked many times over, and each copy
// works for a few milliseconds before main.
#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <utility>
#include <vector>

namespace {

template <int kind>
struct Item {
  unsigned key;
  bool operator<(const Item& other) const { return key < other.key; }
};

template <int kind>
[[gnu::noinline]] unsigned shuffle(unsigned state) {
  std::vector<Item<kind>> items;
  std::map<Item<kind>, std::deque<Item<kind>>> groups;
  for (int i = 0; i < 500; ++i) items.push_back({state = state * 1664525 + 1013904223});
  std::sort(items.begin(), items.end());
  for (const Item<kind>& item : items) groups[{item.key % 16}].push_back(item);
  return state + groups.size();
}

template <int... kinds>
unsigned work(std::integer_sequence<int, kinds...>) {
  unsigned state = 1;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(8);
  while (std::chrono::steady_clock::now() < end) ((state = shuffle<kinds>(state)), ...);
  return state;
}

const volatile unsigned result = work(std::make_integer_sequence<int, 8>());

}  // namespace

[[gnu::weak]] int main() {}
