// Runs the real collector beside one simulated thread, on a simulated clock, so a day takes seconds.
//
// This program defines clock_gettime and ppoll. Where the collector would sleep, the clock jumps, and the
// samples of that time go into the shared memory, drawn from a real rank's. A short real run has not met
// every rare instruction, so a draw of one that it saw only once moves to a neighbour. Prints the resident
// kilobytes of the collector and the shared memory as the run ends, and the greatest age in seconds that the
// record of `--view now` reached in the last minute.
#include <malloc.h>
#include <poll.h>

#include <fstream>
#include <random>

#include "benchmarks/real_profile.h"
#include "collector/collector.h"
#include "profile/folder.h"
#include "profile/now/now.h"
#include "sampler/log.h"
#include "sampler/segment.h"

namespace ov::benchmarks {
namespace {

using sampler::Nanos;

constexpr Nanos second = 1'000'000'000;
constexpr Nanos simulated_period = 5'034'657;
constexpr std::uint64_t neighbourhood = 128;
constexpr sampler::Geometry geometry{.text_bytes = 256 << 10,
                                     .modules = 2048,
                                     .regions = 4096,
                                     .nodes = 1 << 20,
                                     .log_words = 7900,
                                     .slots = 1};

std::atomic<Nanos> simulated_time = second;

class SimulatedRank {
 public:
  SimulatedRank(const RealProfile& real, const std::string& folder, Nanos length)
      : folder_(std::filesystem::relative(folder)), end_(second + length) {
    if (::ftruncate(memory_.get(), static_cast<off_t>(geometry.file_size())) != 0) throw std::bad_alloc();
    ::fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK);
    void* const mapped =
        ::mmap(nullptr, geometry.file_size(), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    segment_.create(static_cast<char*>(mapped), geometry);
    slot_ = reinterpret_cast<sampler::Slot*>(static_cast<char*>(mapped) + geometry.tables_size());
    describe(real.process, folder);
    learn_stacks(real);
    slot_->facts = {.tid = UINT32_MAX / 2, .engine = Engine::perf, .start = second};
    slot_->owner = 1;
    log_.attach(slot_, geometry, second);
    log_.append(sampler::ThreadBeginRecord{}, second);
  }

  void attach(const job::Rendezvous& rendezvous) {
    const Descriptor socket(::socket(AF_UNIX, SOCK_STREAM, 0));
    job::Call call = job::Call::attach;
    iovec byte{&call, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    *reinterpret_cast<cmsghdr*>(control) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    *reinterpret_cast<int*>(control + CMSG_LEN(0)) = memory_.get();
    const msghdr message{
        .msg_iov = &byte, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&rendezvous.address), rendezvous.size) !=
            0 ||
        ::sendmsg(socket.get(), &message, 0) != 1) {
      throw profile::Error("cannot reach the collector");
    }
  }

  bool has_exited() const { return segment_.header().life == sampler::Life::exited; }

  void run_for(Nanos length) {
    const Nanos time = simulated_time += length;
    sampler::Header& header = segment_.header();
    if (has_exited()) return;
    for (; sampled_until_ + simulated_period <= time; sampled_until_ += simulated_period) {
      log_.append(sampler::AmountRecord{draw_node(), Metric::user, Phase::main, simulated_period / 1000},
                  sampled_until_);
    }
    slot_->facts.cpu = time - second;
    if (time + 60 * second > end_) note_age_of_record(time);
    if (time < end_) return;
    std::printf("stale %.3f\n", static_cast<double>(greatest_age_) / second);
    std::ifstream figures("/proc/self/statm");
    long pages = 0;
    figures >> pages >> pages;
    std::printf("resident %ld\n", pages * ::getpagesize() / 1024);
    header.end = time;
    header.life = sampler::Life::exited;
  }

 private:
  struct Stack {
    std::uint32_t caller;
    sampler::Frame leaf;
    bool is_rare;
  };

  // By a relative path, since a benchmark counts the collector's operations on the absolute one.
  void note_age_of_record(Nanos time) {
    std::vector<std::string> warnings;
    Nanos seen = second;
    if (std::error_code error; std::filesystem::exists(folder_ / "host-simulated", error)) {
      for (const profile::HostFiles& host : profile::list_experiment(folder_).hosts) {
        for (const profile::Now& record : profile::read_now(host.now, warnings))
          seen = second + record.processes.at(0).seen * 1000;
      }
    }
    greatest_age_ = std::max(greatest_age_, time - seen);
  }

  void describe(const profile::Process& process, const std::string& folder) {
    sampler::Header& header = segment_.header();
    header.pid = ::getpid();
    header.job = header.world = header.world_size = header.slots_used = 1;
    header.sampled = true;
    header.wanted_engine = Engine::timer;
    header.wanted_period = simulated_period;
    header.mpi_init = header.start = second;
    header.host = segment_.add_text("simulated");
    header.command = segment_.add_text("[simulated, not measured]");
    header.folder = segment_.add_text(folder);
    for (const profile::Module& module : process.modules) {
      std::string build_id;
      for (std::size_t i = 0; i < module.build_id.size(); i += 2) {
        build_id += static_cast<char>(std::stoi(module.build_id.substr(i, 2), nullptr, 16));
      }
      segment_.modules()[header.modules_used++] = {segment_.add_text(module.path),
                                                   segment_.add_text(build_id), 0,
                                                   static_cast<ModuleRole>(module.role)};
    }
  }

  static sampler::Frame frame_of(const RealProfile& real, const profile::Context& context) {
    const bool is_known = context.module != profile::none;
    sampler::Frame frame{{static_cast<ContextKind>(context.kind),
                          is_known ? context.module : sampler::CodeLocation::no_module, context.address}};
    for (const profile::ModuleNames& names : real.collection.names) {
      if (!is_known || names.module != real.process.modules[context.module]) continue;
      const auto site = std::ranges::lower_bound(names.sites, context.address, {}, &profile::Site::address);
      if (site != names.sites.end())
        frame.function_offset = context.address - names.functions[site->function].start;
    }
    return frame;
  }

  void learn_stacks(const RealProfile& real) {
    const profile::Table<profile::Context>& contexts = real.process.contexts;
    std::vector<std::uint32_t> nodes(contexts.size(), profile::none);
    nodes[0] = 0;
    const std::function<std::uint32_t(std::uint32_t)> node_of = [&](std::uint32_t context) {
      if (nodes[context] == profile::none) {
        nodes[context] = segment_.child(node_of(contexts[context].parent), frame_of(real, contexts[context]));
      }
      return nodes[context];
    };
    for (const profile::Cell& cell : real.process.threads.at(0).cells) {
      if (cell.phase != Phase::main || cell.metric != Metric::user) continue;
      const profile::Context& leaf = contexts[cell.context];
      draws_.insert(draws_.end(), cell.samples, stacks_.size());
      stacks_.push_back({node_of(leaf.parent), frame_of(real, leaf), cell.samples == 1});
    }
    if (draws_.empty()) throw profile::Error("the source has no samples of an MPI rank");
  }

  std::uint32_t draw_node() {
    const Stack& stack = stacks_[draws_[random_() % draws_.size()]];
    sampler::Frame leaf = stack.leaf;
    if (stack.is_rare) {
      const std::uint32_t back =
          random_() % (std::min<std::uint64_t>(neighbourhood, leaf.function_offset) / 4 + 1) * 4;
      leaf = {{leaf.location.kind(), leaf.location.module(), leaf.location.address() - back},
              leaf.function_offset - back};
    }
    return segment_.child(stack.caller, leaf);
  }

  const Descriptor memory_{::memfd_create("simulated", MFD_ALLOW_SEALING)};
  sampler::Segment segment_{};
  sampler::LogWriter log_{};
  sampler::Slot* slot_ = nullptr;
  std::vector<Stack> stacks_;
  std::vector<std::uint32_t> draws_;
  std::mt19937_64 random_{1};
  Nanos sampled_until_ = second;
  Nanos greatest_age_ = 0;
  const std::filesystem::path folder_;
  const Nanos end_;
};

SimulatedRank* the_rank;

void simulate(char** arguments) {
  SimulatedRank rank(RealProfile(arguments[0]), std::filesystem::absolute(arguments[1]),
                     positive_number(arguments[2]) * second);
  ::malloc_trim(0);
  the_rank = &rank;
  const job::Rendezvous rendezvous(::getpid(), arguments[1]);
  Descriptor listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
  if (::bind(listener.get(), reinterpret_cast<const sockaddr*>(&rendezvous.address), rendezvous.size) != 0) {
    throw profile::Error("cannot take the collector's address");
  }
  collector::Collector collector(std::move(listener));
  rank.attach(rendezvous);
  collector.run();
}

}  // namespace
}  // namespace ov::benchmarks

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  using namespace ov::benchmarks;
  // The CPU clock of a process. The collector stays until that of the rank has stopped.
  if (clock < 0 && the_rank != nullptr && the_rank->has_exited()) return -1;
  *time = {static_cast<time_t>(simulated_time / second), static_cast<long>(simulated_time % second)};
  return 0;
}

extern "C" int ppoll(pollfd* watched, nfds_t count, const timespec* timeout, const sigset_t*) {
  using namespace ov::benchmarks;
  const int ready = ::poll(watched, count, 0);
  if (ready == 0) the_rank->run_for(timeout->tv_sec * second + timeout->tv_nsec);
  return ready;
}

int main(int argc, char** argv) {
  return ov::benchmarks::run_program(argc, argv, 3, "Usage: simulate-long-run SOURCE FOLDER SECONDS",
                                     ov::benchmarks::simulate);
}
