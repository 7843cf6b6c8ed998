// Which call path first touched each part of a process's memory, from samples of its page faults.
//
// Each sample leaves a *mark* at its address. A resident page belongs to the nearest mark. Nothing tells us
// when memory is freed, so a mark is removed in one of two ways:
//
// - A *survey* finds that its page is no longer resident.
// - A later mark lands beside it. A page faults only if it is not resident, so the earlier memory there was
//   freed, and its addresses were used again.
//
// How near is "beside" depends on the two call paths. Take a loop that frees a large buffer in each step, and
// leaks a small block where that buffer ended. The buffer's marks mostly die, so those near the block are
// likely to be stale. The block's never have, so they stay until new marks pass them on both sides.
//
// Most of those blocks get no sample at all. So a path that keeps memory where another's was freed is
// *sparse*: its marks take the whole of the gaps beside them, and the marks of the buffer that are left over
// there. Those show by having outlived later marks of their path, with no neighbour from their own sweep.
//
// A block that the allocator hands out again takes no fault, and is marked as it is allocated. Such a mark
// replaces all those around it, and stays until faults pass it on both sides.
#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <optional>

#include "collector/memory/page_map.h"
#include "profile/schema.h"

namespace ov::collector {

// Memory that a node of the process's calling-context tree touched first.
struct Touched {
  std::uint32_t node = 0;
  std::uint32_t cpu = profile::none;  // That touched it, or one of the NUMA node that it was found on.
  profile::Micros time = 0;
  std::uint64_t bytes = 0;
  std::uint64_t possible_bytes = 0;  // What it holds beyond that, if the gaps to its neighbours are resident.
  bool is_sparse = false;            // See above.
  bool is_file = false;
  bool may_be_zeros = false;  // See Page::is_exclusive.
  bool is_reused = false;     // It was allocated while it was resident. See sampler/memory/reuse.h.
};

class PageMarks {
 public:
  static constexpr std::size_t most_marks = 2048;

  // A sampled fault, which stands for about `touched.bytes` around its address.
  void add_sample(std::uint64_t address, const Touched& touched);
  // All of `touched.bytes` from that address on.
  void add_range(std::uint64_t address, Touched touched);

  std::size_t size() const { return marks_.size(); }

  // What each mark holds. One that no survey has seen is taken to be resident.
  std::vector<Touched> estimate() const;

  // Returns what the marks that it removed had held. Nothing if the process can't be asked, and this object
  // is then of no further use.
  std::optional<std::vector<Touched>> survey(const PageSource& pages);

  std::vector<std::uint64_t> addresses() const;
  void set_cpus(const std::vector<std::uint32_t>& cpus);  // In the order of addresses().

 private:
  struct Mark : Touched {
    bool is_exact = false;     // It is the middle of a range, and holds nothing beyond that.
    std::uint64_t serial = 0;  // Marks are numbered as they come.
    bool is_passed_below = false, is_passed_above = false;
    std::optional<std::uint64_t> found_bytes;  // By the last survey.
  };
  using Marks = std::map<std::uint64_t, Mark>;
  // How many of a call path's marks were shown to be freed: by a survey, or by a later mark of its own. Those
  // that another's mark removed are left out, or one wrong guess would feed the next.
  struct Fate {
    std::uint64_t marks = 0, removed = 0;
    bool is_sparse = false;
    // A path whose marks have moved one way since an earlier one has not used that address again.
    bool is_rising = false;
    std::uint64_t last_address = 0, turned_at = 0, last_removed = 0;  // The last two are serials.
  };
  // The addresses that are nearer to a mark than to its neighbours.
  struct Cell {
    std::uint64_t below = 0, above = 0;
    std::uint64_t likely_bytes = 0;    // Without a survey.
    std::uint64_t enclosed_bytes = 0;  // The same, with any gap to a neighbour that is not far.
  };

  void add(std::uint64_t address, Mark mark);
  bool is_sparse(const Mark& mark) const;
  double removed_share(std::uint32_t node) const;
  Marks::iterator remove(Marks::iterator mark, bool is_evidence);
  std::uint64_t most_bytes(const Mark& mark) const;
  Cell cell_of(Marks::const_iterator mark) const;
  Touched held_by(Marks::const_iterator mark) const;
  bool is_left_over(Marks::const_iterator mark) const;
  void reassign_left_overs(std::vector<Touched>& held) const;
  void thin_out();

  Marks marks_;
  std::uint64_t serial_ = 0;
  tsl::robin_map<std::uint32_t, Fate> fates_;  // By node.
};

}  // namespace ov::collector
