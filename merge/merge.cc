// Adds up an experiment's process files over MPI ranks.
//
// Only rank 0 lists the folder and reads the hosts' names. It broadcasts those that change its code table, so
// all ranks number the code alike and each file is opened once. Every rank then sums its share of the files,
// and the sums meet in a binomial tree, through the merge that joins the threads of one report.
#include "merge/merge.h"

#include <mpi.h>

#include <climits>

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/analyse.h"
#include "analysis/read/merged.h"
#include "profile/codec.h"

namespace ov::merge {
namespace {

using analysis::Experiment;
using analysis::Sums;

// From rank 0 to all.
struct Order {
  enum class Kind : std::uint8_t { stop, learn, sum };

  Kind kind = Kind::stop;
  analysis::Naming naming;
  std::vector<std::string> files;

  static void fields(auto& self, auto&& field) {
    field(1, self.kind);
    field(2, self.naming);
    field(3, self.files);
  }
};

struct World {
  World() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  int rank = 0;
  int size = 1;
};

int message_size(const std::string& bytes) {
  if (bytes.size() > INT_MAX)
    throw std::length_error("the sums outgrow 2 GiB; report on one --host at a time");
  return static_cast<int>(bytes.size());
}

std::string broadcast(std::string bytes) {
  int size = message_size(bytes);
  MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
  bytes.resize(size);
  MPI_Bcast(bytes.data(), size, MPI_BYTE, 0, MPI_COMM_WORLD);
  return bytes;
}

void give(const Order& order) {
  broadcast(profile::encode(order));
}

Sums receive_sums(int source) {
  MPI_Status status;
  MPI_Probe(source, 0, MPI_COMM_WORLD, &status);
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  std::string bytes(size, '\0');
  MPI_Recv(bytes.data(), size, MPI_BYTE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  Sums sums;
  profile::decode(bytes, sums);
  return sums;
}

// The result is whole on rank 0 only.
Sums sum_together(const Experiment& experiment, const analysis::Options& options) {
  const World world;
  const auto share_start = [&](int rank) { return experiment.files.size() * rank / world.size; };
  analysis::ProfileAggregate aggregate(experiment.code);
  aggregate.merge(sum_files(experiment, share_start(world.rank), share_start(world.rank + 1), options));
  for (int distance = 1; distance < world.size; distance *= 2) {
    if ((world.rank & distance) != 0) {
      const std::string bytes = profile::encode(aggregate.sums);
      MPI_Send(bytes.data(), message_size(bytes), MPI_BYTE, world.rank - distance, 0, MPI_COMM_WORLD);
      break;
    }
    if (world.rank + distance < world.size) aggregate.merge(receive_sums(world.rank + distance));
  }
  return std::move(aggregate.sums);
}

std::size_t merge_folder(const std::filesystem::path& folder, const analysis::Options& options) {
  // Taken first, so that a file that changes from here on makes the result stale.
  analysis::Merged merged{.sources = analysis::describe_sources(folder)};
  Experiment experiment(folder, options, [](const profile::ModuleNames& names) {
    give({Order::Kind::learn, {.found = {.names = {names}}}});
  });
  Order sum{Order::Kind::sum};
  for (const analysis::ProcessFile& file : experiment.files) sum.files.push_back(absolute(file.path));
  for (int reading = 1;; ++reading) {
    give(sum);
    merged.sums = sum_together(experiment, options);
    if (merged.sums.unnamed.empty() || reading == analysis::most_readings) break;
    const analysis::Naming& naming = merged.namings.emplace_back(find_names(merged.sums.unnamed));
    add_naming(experiment.code, naming);
    give({Order::Kind::learn, naming});
  }
  // A file that one rank's host can't see would be missing from every later report.
  if (merged.sums.unread > 0) {
    throw profile::Error(std::ranges::min(merged.sums.warnings) + ". Every rank must be able to read " +
                         folder.string() + "; nothing was written");
  }
  write_merged(folder, options.clock, merged);
  return experiment.files.size();
}

}  // namespace

std::size_t lead(const std::filesystem::path& folder, const analysis::Options& options) try {
  const std::size_t files = merge_folder(folder, options);
  give({Order::Kind::stop});
  return files;
} catch (const profile::Error&) {
  give({Order::Kind::stop});
  throw;
}

void follow(const analysis::Options& options) {
  Experiment experiment(options);
  for (;;) {
    Order order;
    profile::decode(broadcast({}), order);
    if (order.kind == Order::Kind::stop) return;
    if (order.kind == Order::Kind::learn) {
      add_naming(experiment.code, order.naming);
      continue;
    }
    experiment.files.clear();
    for (const std::string& file : order.files) experiment.files.push_back({file});
    sum_together(experiment, options);
  }
}

}  // namespace ov::merge
