// Finds the CPU time that no thread's clock shows, by comparing what has been counted with the kernel's
// totals.
//
// A process's CPU clock runs from fork to death, through every exec. Sampling covers only part of that:
//
//   fork, exec, loader | sampled | exec, loader | sampled | exit
//   ----- start -------           --- start ---           - exit -
//
// The starts come from the clock as each program reports it. The exit comes from the parent, to which wait()
// gives the child's total, with the totals of the child's own children. Whatever is left in a total after all
// known processes are taken out was used by programs that were not sampled, such as static ones.
//
// Example: make waits for a compiler driver and is told 100 ms. The driver had reported 2 ms of its own and
// 97 ms for its children, so its exit took 1 ms. Of those 97 ms, the children that we know of account for 60,
// so 37 ms were not sampled.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "collector/clock.h"

namespace ov::collector {

class ProcessTree {
 public:
  // Gives the parent of a process that is not profiled, or 0 if that is unknown.
  using FindParent = std::function<int(int pid)>;

  struct Ending {
    Nanos clock = 0;                // The process's CPU clock, as far as it has been counted.
    std::optional<Nanos> children;  // The kernel's total for its children. Unknown if it was killed.
    std::function<void(Nanos)> add_exit_cpu;  // Empty if the process has gone on to another program.
  };

  explicit ProcessTree(FindParent find_parent) : find_parent_(std::move(find_parent)) {}

  // A program has begun to be sampled, with the process's CPU clock at `clock`. Returns how much of the clock
  // belongs to the process's earlier programs. `rank` is any number that tells ranks apart.
  Nanos begin(int pid, int parent, Nanos clock, std::uint64_t rank = 0);
  void end(int pid, Ending ending);
  // The number that begin() was given for the process, or 0.
  std::uint64_t rank_of(int pid) const;

  // The process is no part of the profile, as mpirun is not. Its time is then not missing.
  void exclude(int pid);
  // The part of the process's life with sampling on. Its unsampled children count by the same part.
  void set_recorded_share(int pid, double share);
  // A later reading of the clock of a process that is exiting, or has begun another program.
  void note_clock(int pid, Nanos clock);
  void note_wait(int parent, int child, Nanos total);

  // Hands out the time that the notes so far reveal. Call it only when every process that has started is
  // known here, since a child that is not would count as unsampled.
  void reconcile();
  Nanos unsampled() const { return unsampled_; }

 private:
  enum class State { unprofiled, sampled, ended };
  struct Wait {
    int child;
    Nanos total;
  };
  struct Node {
    State state = State::unprofiled;
    int parent = 0;
    std::uint64_t rank = 0;
    bool is_excluded = false;
    bool has_unknown_child_total = false;  // An excluded child has ended, and no wait gave its total.
    double recorded_share = 1;
    Nanos own_counted = 0;
    Nanos own_latest = 0;
    Nanos children_counted = 0;
    std::optional<Nanos> children_by_kernel;
    std::function<void(Nanos)> add_exit_cpu;
    std::set<int> children;
    std::vector<Wait> waits;
  };

  Node& node_with_ancestors(int pid, int depth = 0);
  void set_parent(int pid, Node& node, int parent);
  void count_children(Node& node);
  void count_own(Node& node, Nanos clock);
  void remove(int pid, Node* parent, std::optional<Nanos> total);
  void add_unsampled(const Node& node, Nanos time);

  FindParent find_parent_;
  std::unordered_map<int, Node> nodes_;
  std::set<int> changed_;
  Nanos unsampled_ = 0;
};

}  // namespace ov::collector
