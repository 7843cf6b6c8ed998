// Gathers one process's MPI counts into checkpoints, and ties its samples to the rounds that they were taken
// in.
#pragma once

#include "collector/contexts.h"
#include "sampler/records.h"

namespace ov::collector {

// One thread's samples that wait for their round to end. sampler/mpi/rounds.h explains the marks.
struct RoundSamples {
  profile::Table<profile::MpiRoundWork> unmarked;    // Since the last mark.
  profile::Table<profile::MpiRoundWork> next_round;  // The work since the open round's exchange.
  profile::Table<profile::MpiRoundWork> open_round;

  void add(std::uint32_t context, profile::Micros time);
};

class MpiRecorder {
 public:
  // False if the record makes no sense.
  bool take_mark(const sampler::RoundRecord& record, RoundSamples& samples, Contexts& contexts,
                 const SharedView& view);

  // What has been counted since the last call. Adds the rows that make no sense to `damaged`.
  profile::MpiCounts take(Contexts& contexts, const SharedView& view, std::uint64_t& damaged);

 private:
  using RowCopy = std::array<char, sizeof(sampler::mpi::Row)>;

  std::vector<RowCopy> taken_;  // The shared rows, as they were at the last call.
  profile::Table<profile::MpiRoundWork> round_work_;
};

// A collector serves all ranks of its host, so it can tell which messages stay there.
void note_rank_on_host(const profile::Identity& identity);
void mark_messages_on_host(const profile::Identity& sender, profile::Table<profile::MpiMessages>& messages);

}  // namespace ov::collector
