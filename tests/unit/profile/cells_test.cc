#include "profile/cells.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace ov::profile {
namespace {

RC_GTEST_PROP(Cells, AddUpByKeyAndStayInOrder, (const std::vector<std::vector<std::uint16_t>>& batches)) {
  constexpr std::uint32_t contexts = 61;
  Table<Cell> total;
  std::map<std::uint32_t, std::uint64_t> amounts;
  for (const std::vector<std::uint16_t>& batch : batches) {
    Table<Cell> more;
    for (const std::uint16_t number : batch) {
      more.push_back({.context = number % contexts, .amount = number});
      amounts[number % contexts] += number;
    }
    add_cells(total, more);
  }
  Table<Cell> expected;
  for (const auto& [context, amount] : amounts) expected.push_back({.context = context, .amount = amount});
  RC_ASSERT((total == expected));
}

}  // namespace
}  // namespace ov::profile
