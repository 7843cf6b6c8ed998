#include "profile/file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "profile/codec.h"
#include "profile/frames.h"
#include "tests/unit/profile/sample_records.h"

namespace ov::profile {
namespace {

// A file, and what it holds up to the end of each frame.
struct History {
  explicit History(std::uint64_t seed, int frames = 3) {
    RecordMaker maker(seed);
    Process total;
    for (int frame = 0; frame < frames; ++frame) {
      const Process next = maker.checkpoint(total);
      bytes += frame == 0 ? file_bytes(next) : checkpoint_bytes(next);
      apply(total, next);
      checkpoints.push_back(next);
      ends.push_back(bytes.size());
      totals.push_back(total);
    }
  }

  // How many frames end at or before the offset.
  std::size_t whole_frames(std::size_t offset) const {
    return std::ranges::upper_bound(ends, offset) - ends.begin();
  }

  std::string bytes;
  std::vector<Process> checkpoints;
  std::vector<std::size_t> ends;
  std::vector<Process> totals;
};

RC_GTEST_PROP(ProcessFormat, CheckpointsReadAsTheirSumAndAsOneSnapshot, (std::uint64_t seed)) {
  const History history(seed, 5);
  const Loaded<Process> loaded = parse_file<Process>(history.bytes, "f");
  RC_ASSERT(loaded.warning.empty());
  RC_ASSERT(loaded.record == history.totals.back());
  RC_ASSERT(parse_file<Process>(file_bytes(loaded.record), "f").record == loaded.record);

  const auto user_time = [](const Process& process) {
    std::pair<Micros, Micros> in_cells_and_timeline;
    for (const Thread& thread : process.threads)
      in_cells_and_timeline.first += sum_of(thread.cells, Metric::user);
    in_cells_and_timeline.second = sum_of(process.timeline.cells, Metric::user);
    return in_cells_and_timeline;
  };
  auto rest = user_time(loaded.record);
  for (const Process& checkpoint : history.checkpoints) {
    rest.first -= user_time(checkpoint).first;
    rest.second -= user_time(checkpoint).second;
  }
  RC_ASSERT(rest.first == 0U && rest.second == 0U);
}

RC_GTEST_PROP(ProcessFormat, TotalsLackOnlyTheCellsOfADetailedTimeline,
              (std::uint64_t seed, bool is_detailed)) {
  std::string bytes;
  for (Process checkpoint : History(seed).checkpoints) {
    checkpoint.timeline.is_detailed = is_detailed;
    bytes += bytes.empty() ? file_bytes(checkpoint) : checkpoint_bytes(checkpoint);
  }
  const std::filesystem::path path = testing::TempDir() + "totals-" + std::to_string(::getpid());
  replace_file(path, bytes);
  const Process totals = read_totals(path).record;
  std::filesystem::remove(path);
  Process whole = parse_file<Process>(bytes, "f").record;
  if (is_detailed) whole.timeline.cells.clear();
  RC_ASSERT(totals == whole);
}

TEST(ProcessFormat, ACutAtAnyByteKeepsTheWholeFramesBeforeIt) {
  const History history(1);
  for (std::size_t size = 0; size < history.bytes.size(); ++size) {
    const std::string_view cut(history.bytes.data(), size);
    const std::size_t frames = history.whole_frames(size);
    if (frames == 0) {
      EXPECT_THROW(parse_file<Process>(cut, "f"), Error) << size;
      continue;
    }
    const Loaded<Process> loaded = parse_file<Process>(cut, "f");
    EXPECT_TRUE(loaded.record == history.totals[frames - 1]) << size;
    // A cut between frames can't be told from a process that is still running, and is reported as one.
    EXPECT_EQ(loaded.warning.empty(), size == history.ends[frames - 1]) << size;
    EXPECT_EQ(loaded.record.status.state, ProcessState::running);
  }
}

TEST(ProcessFormat, AChangeOfAnyByteIsNoticed) {
  const History history(2);
  for (std::size_t offset = 0; offset < history.bytes.size(); ++offset) {
    for (const int flip : {0x01, 0x80, 0xff}) {
      std::string changed = history.bytes;
      changed[offset] = static_cast<char>(changed[offset] ^ flip);
      const std::size_t frames = history.whole_frames(offset);
      if (frames == 0) {
        EXPECT_THROW(parse_file<Process>(changed, "f"), Error) << offset;
        continue;
      }
      const Loaded<Process> loaded = parse_file<Process>(changed, "f");
      EXPECT_TRUE(loaded.record == history.totals[frames - 1]) << offset;
      EXPECT_FALSE(loaded.warning.empty()) << offset;
    }
  }
}

TEST(ProcessFormat, AnIndexOutOfRangeIsDamageEvenWithARightChecksum) {
  const Process good = History(3, 1).totals[0];
  const std::vector<void (*)(Process&)> faults = {
      [](Process& process) { process.contexts[1].parent = 1; },
      [](Process& process) { process.contexts[1].module = 1; },
      [](Process& process) { process.contexts.clear(); },
      [](Process& process) { process.threads[0].cells.push_back({.context = 999}); },
      [](Process& process) { process.named_frames.clear(); },
      [](Process& process) { process.timeline.slice_length = 0; },
  };
  for (const auto fault : faults) {
    Process bad = good;
    fault(bad);
    EXPECT_THROW(parse_file<Process>(file_bytes(bad), "f"), Error);
  }
}

TEST(FileFormat, FieldsOfALaterWriterAreSkipped) {
  const Manifest manifest{.job = 7, .command = {"a"}, .wall = 0};
  std::string payload = encode(manifest);
  protozero::pbf_writer(payload).add_string(900, "from the future");
  const Manifest read =
      parse_file<Manifest>(header_bytes(FileKind::manifest) + frame_bytes(payload), "f").record;
  EXPECT_TRUE(read == manifest);
  EXPECT_FALSE(read.exit_status.has_value());
}

TEST(FileFormat, ValuesOfALaterWriterAreSkipped) {
  const auto later = [](auto known) { return static_cast<decltype(known)>(99); };
  const Process process{
      .status = {.timings = {{later(TimingId{}), 5}, {TimingId::application, 7}}},
      .modules = {{.role = later(ModuleRole{})}},
      .contexts = {{}, {.kind = later(ContextKind{})}},
      .threads = {{.engine = later(Engine{}),
                   .cells = {{1, Phase::main, Metric::user, 1, 10},
                             {1, Phase::main, later(Metric{}), 0, 20},
                             {1, later(Phase{}), Metric::user, 2, 30}}}},
      .timeline = {.slice_length = 1'000,
                   .cells = {{1, 5'000, Metric::user, 40}, {1, 5'000, later(Metric{}), 20}}},
      .named_frames = {{later(NamedFrameKind{}), "shader"}}};
  const auto [read, warning] = parse_file<Process>(file_bytes(process), "f");
  EXPECT_EQ(warning, "");
  EXPECT_TRUE((read.threads.at(0).cells == Table<Cell>{{1, Phase::main, Metric::user, 3, 40}}));
  EXPECT_TRUE((read.timeline.cells == Table<TimelineCell>{{1, 5'000, Metric::user, 40}}));
  EXPECT_TRUE((read.status.timings == std::vector<Timing>{{TimingId::application, 7}}));
  EXPECT_EQ(read.modules.at(0).role, ModuleRole::library);
  EXPECT_EQ(read.named_frames.at(0).kind, NamedFrameKind::generated);
}

TEST(FileFormat, ALaterVersionIsRefusedWithTheRemedy) {
  std::string bytes = file_bytes(Manifest{});
  bytes[4] = format_version + 1;
  EXPECT_THAT([&] { parse_file<Manifest>(bytes, "f"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("use a newer ovcollect")));
}

TEST(ProcessFileOnDisk, GrowsByCheckpointsAndShrinksByRewriting) {
  const History history(4, 6);
  const std::filesystem::path path = testing::TempDir() + "process-" + std::to_string(::getpid());
  ProcessFile file(path);
  for (std::size_t frame = 0; frame < 5; ++frame) file.append(history.checkpoints[frame]);
  EXPECT_TRUE(file.outgrown());
  EXPECT_EQ(std::filesystem::file_size(path), history.ends[4]);
  file.rewrite(history.totals[4]);
  EXPECT_LT(std::filesystem::file_size(path), history.ends[4]);
  file.append(history.checkpoints[5]);
  EXPECT_TRUE(read_file<Process>(path).record == history.totals[5]);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace ov::profile
