// Which process is which rank of which world, and where each stands on the job's time axis.
#include <cstring>

#include "analysis/steps.h"

namespace ov::analysis {
namespace {

// More than any machine has, and few enough to list.
constexpr std::uint32_t max_world_size = 1 << 24;

struct Member {
  const ProcessSums* sums = nullptr;
  std::uint32_t host = 0;  // Into Experiment::hosts.
  std::uint32_t world = none;
  std::optional<std::uint32_t> rank;
  const ProcessSums* leader = nullptr;  // The process that is its rank.
  std::int64_t start = 0;               // By a clock that all hosts share.
};

struct WorldMembers {
  std::uint64_t name = 0;
  std::map<std::uint32_t, Member*> leaders;  // By rank.
  std::vector<Member*> members;

  std::int64_t start() const { return std::ranges::min(members, {}, &Member::start)->start; }
};

// Wrapper scripts and children inherit a rank's variables. The rank is the one that used MPI, else the
// busiest.
bool outranks(const ProcessSums& a, const ProcessSums& b) {
  return std::tuple(a.status.mpi_init.has_value(), a.counts_in_mpi(), !a.status.merged_processes, a.cpu) >
         std::tuple(b.status.mpi_init.has_value(), b.counts_in_mpi(), !b.status.merged_processes, b.cpu);
}

// Where only MPI knew the ranks, nothing names their launch. The n-th rank 0 of a size to start is then taken
// to belong with the n-th rank 1 of that size, and so on. Returns that n for each such member.
std::map<const Member*, std::uint32_t> number_unnamed_launches(const std::vector<Member>& members) {
  std::vector<const Member*> unnamed;
  for (const Member& member : members) {
    if (member.sums->identity.world == 0 && member.sums->identity.rank) unnamed.push_back(&member);
  }
  std::ranges::stable_sort(unnamed, {}, &Member::start);
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> seen;
  std::map<const Member*, std::uint32_t> numbers;
  for (const Member* member : unnamed) {
    const profile::Identity& identity = member->sums->identity;
    if (member->sums->status.mpi_init)
      numbers[member] = seen[{identity.world_size.value_or(0), *identity.rank}]++;
  }
  return numbers;
}

std::vector<WorldMembers> gather_worlds(std::vector<Member>& members) {
  std::map<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>, WorldMembers> worlds;
  const auto unnamed = number_unnamed_launches(members);
  for (Member& member : members) {
    const ProcessSums& sums = *member.sums;
    // A program that calls MPI_Init with no launcher is a world by itself.
    const bool alone = !sums.identity.rank && sums.status.mpi_init;
    if (!sums.identity.rank && !alone) continue;
    member.rank = sums.identity.rank.value_or(0);
    const auto number = unnamed.find(&member);
    WorldMembers& world = number != unnamed.end()
                              ? worlds[{0, number->second, sums.identity.world_size.value_or(0)}]
                              : worlds[{sums.identity.world, alone ? sums.file : none, none}];
    world.name = sums.identity.world;
    world.members.push_back(&member);
    Member*& leader = world.leaders[*member.rank];
    if (!leader || outranks(sums, *leader->sums)) leader = &member;
  }
  std::vector<WorldMembers> found;
  for (auto& [key, world] : worlds) found.push_back(std::move(world));
  return found;
}

// MPI_Init returns at about the same moment in all ranks of a world, whatever their hosts' clocks say.
void align_clocks(std::vector<Member>& members, const std::vector<WorldMembers>& worlds) {
  std::map<std::uint32_t, std::int64_t> shifts;
  for (const WorldMembers& world : worlds) {
    std::vector<std::pair<std::uint32_t, std::int64_t>> moments;
    for (const auto& [rank, leader] : world.leaders) {
      const std::optional<Micros>& init = leader->sums->status.mpi_init;
      if (init) moments.emplace_back(leader->host, leader->start + static_cast<std::int64_t>(*init));
    }
    if (std::ranges::all_of(moments, [&](const auto& moment) { return moment.first == moments[0].first; }))
      continue;
    auto anchor =
        std::ranges::find_if(moments, [&](const auto& moment) { return shifts.contains(moment.first); });
    if (anchor == moments.end()) anchor = moments.begin();
    const std::int64_t agreed = anchor->second + shifts[anchor->first];
    for (const auto& [host, moment] : moments) shifts.try_emplace(host, agreed - moment);
  }
  for (Member& member : members) member.start += shifts[member.host];
}

World describe_world(const WorldMembers& members, std::uint32_t number) {
  World world{.number = number};
  for (const auto& [rank, leader] : members.leaders)
    world.size = std::max(world.size, leader->sums->identity.world_size);
  for (std::uint32_t rank = 0; rank < std::min(world.size.value_or(0), max_world_size); ++rank) {
    if (!members.leaders.contains(rank)) world.missing_ranks.push_back(rank);
  }
  return world;
}

Process describe_process(const Member& member, std::int64_t job_start) {
  const profile::Identity& identity = member.sums->identity;
  const profile::Status& status = member.sums->status;
  Process process{.pid = identity.pid,
                  .world = member.world,
                  .rank = member.leader == member.sums ? member.rank : std::nullopt,
                  .executable = identity.executable,
                  .command = identity.command,
                  .state = status.state,
                  .offset = static_cast<Micros>(member.start - job_start),
                  .lifetime = status.end,
                  .startup = status.mpi_init,
                  .peak_rss_bytes = status.peak_rss_bytes,
                  .minor_faults = status.minor_faults,
                  .major_faults = status.major_faults,
                  .bytes_read = status.bytes_read,
                  .bytes_written = status.bytes_written};
  if (status.mpi_finalize) process.shutdown = excess(status.end, *status.mpi_finalize);
  return process;
}

bool listed_before(const Member& a, const Member& b) {
  if (const int order = ::strverscmp(a.sums->identity.host.c_str(), b.sums->identity.host.c_str()))
    return order < 0;
  const auto key = [](const Member& m) {
    return std::tuple(m.world, m.rank, m.leader != m.sums, m.start, m.sums->file);
  };
  return key(a) < key(b);
}

}  // namespace

ProcessList list_processes(const Experiment& experiment, const Sums& all) {
  ProcessList list;
  ProcessIndex& index = list.index;
  std::vector<Member> members;
  for (const ProcessSums& sums : all.processes) {
    members.push_back(
        {.sums = &sums,
         .host = experiment.files[sums.file].host,
         .start = static_cast<std::int64_t>(std::min<Micros>(sums.identity.start_unix, INT64_MAX / 4))});
  }
  std::ranges::sort(members, {}, [](const Member& member) { return member.sums->file; });
  std::vector<WorldMembers> worlds = gather_worlds(members);
  align_clocks(members, worlds);
  std::vector<std::pair<std::int64_t, std::size_t>> by_start;
  for (std::size_t i = 0; i < worlds.size(); ++i) by_start.emplace_back(worlds[i].start(), i);
  std::ranges::sort(by_start);
  for (const auto& [start, i] : by_start) {
    for (Member* member : worlds[i].members) {
      member->world = list.worlds.size();
      member->leader = worlds[i].leaders[*member->rank]->sums;
    }
    list.worlds.push_back(describe_world(worlds[i], list.worlds.size() + 1));
    index.world_names.push_back(worlds[i].name);
  }

  std::ranges::sort(members, listed_before);
  const std::int64_t job_start = members.empty() ? 0 : std::ranges::min(members, {}, &Member::start).start;
  index.process_of_file.assign(experiment.files.size(), none);
  for (const Member& member : members) {
    index.span = std::max(index.span, member.start - job_start + member.sums->status.end);
    if (member.sums->threads.empty()) continue;
    Process process = describe_process(member, job_start);
    if (member.leader && member.leader != member.sums)
      process.under = index.process_of_file[member.leader->file];
    index.process_of_file[member.sums->file] = list.processes.size();
    index.processes.push_back(member.sums);
    list.processes.push_back(std::move(process));
  }
  return list;
}

}  // namespace ov::analysis
