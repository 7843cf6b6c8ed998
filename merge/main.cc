// ovcollect-merge: does the reading for `ovcollect report` ahead of time, on as many hosts as it is given.
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "base/text.h"
#include "merge/merge.h"
#include "profile/schema.h"

namespace ov::merge {
namespace {

constexpr const char* help_text =
    R"(Usage: mpirun -n N ovcollect-merge [--clock cpu|wall] [--threads COUNT] DIR

Adds up the files of the experiment DIR over N ranks, and stores the result there.
`ovcollect report DIR` then reads that in their location, until any of them changes.

  --clock cpu|wall   The clock of the reports to come. Default: cpu
  --threads COUNT    For each rank. Default: its share of its host's CPUs
)";

struct Request {
  std::string folder;
  analysis::Options options;
  bool help = false;
};

struct Misuse : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Request parse_request(std::vector<std::string_view> words) {
  Request request;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string_view value = words[i];
    const std::string_view name = take_until(value, '=');
    const bool takes_value = name == "--clock" || name == "--threads";
    if (takes_value && name == words[i] && i + 1 < words.size()) value = words[++i];
    if (name == "--clock") {
      if (value != "cpu" && value != "wall") throw Misuse("--clock takes cpu or wall");
      request.options.clock = value == "cpu" ? analysis::Clock::cpu : analysis::Clock::wall;
    } else if (name == "--threads") {
      request.options.threads = parse_integer<unsigned>(value).value_or(0);
      if (request.options.threads == 0) throw Misuse("--threads takes a number from 1");
    } else if (name == "-h" || name == "--help") {
      request.help = true;
    } else if (name.starts_with('-')) {
      throw Misuse("there is no option " + std::string(name));
    } else if (!request.folder.empty()) {
      throw Misuse("name one experiment at a time");
    } else {
      request.folder = words[i];
    }
  }
  if (request.folder.empty() && !request.help) throw Misuse("name the experiment's folder");
  return request;
}

unsigned share_of_cpus() {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int neighbours = 1;
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  int share = static_cast<int>(std::thread::hardware_concurrency()) / neighbours;
  if (cpu_set_t bound; ::sched_getaffinity(0, sizeof bound, &bound) == 0)
    share = std::min(share, CPU_COUNT(&bound));
  return std::max(share, 1);
}

// Paths may hold control codes.
void complain(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  std::fprintf(stderr, "ovcollect-merge: %s\n", text.c_str());
}

int run(int argc, char** argv, bool is_leader) try {
  Request request = parse_request({argv + 1, argv + argc});
  if (request.options.threads == 0) request.options.threads = share_of_cpus();
  if (request.help) {
    if (is_leader) std::fputs(help_text, stdout);
  } else if (is_leader) {
    const std::size_t files = lead(request.folder, request.options);
    std::fprintf(stderr, "ovcollect-merge: merged %zu process%s\n", files, files == 1 ? "" : "es");
  } else {
    follow(request.options);
  }
  return 0;
} catch (const Misuse& error) {
  if (!is_leader) return 0;
  complain(std::string(error.what()) + "; see `ovcollect-merge --help`");
  return 2;
} catch (const profile::Error& error) {
  complain(error.what());
  return 1;
} catch (const std::exception& error) {
  // The other ranks are waiting for this one.
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  complain(is_memory ? "out of memory; run fewer ranks on each host" : error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace
}  // namespace ov::merge

int main(int argc, char** argv) {
  int provided = 0, rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = ov::merge::run(argc, argv, rank == 0);
  MPI_Finalize();
  return status;
}
