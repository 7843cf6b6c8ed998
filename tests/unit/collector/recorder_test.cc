#include "collector/recorder.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

namespace ov::collector {
namespace {

// Plays the process's part: a shared memory with one slot, and a tree of root > 1 > 2.
class RecorderTest : public testing::Test {
 protected:
  RecorderTest() {
    EXPECT_EQ(::ftruncate(memory_.get(), static_cast<off_t>(geometry_.file_size())), 0);
    ::fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK);
    bytes_ = static_cast<char*>(
        ::mmap(nullptr, geometry_.file_size(), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0));
    auto& header = *reinterpret_cast<sampler::Header*>(bytes_);
    header.version = sampler::layout_version;
    header.geometry = geometry_;
    header.modules_used = header.slots_used = 1;
    header.nodes_used = 3;
    auto* const nodes = reinterpret_cast<sampler::Node*>(bytes_ + geometry_.nodes_offset());
    for (std::uint32_t node = 1; node < 3; ++node) {
      nodes[node].location = {ContextKind::frame, 0, std::uint64_t{0x1000} * node};
      nodes[node].parent = node - 1;
    }
    slot = reinterpret_cast<sampler::Slot*>(bytes_ + geometry_.tables_size());
    log.attach(slot, geometry_, start);
    recorder.emplace(view_.emplace(memory_.get()), folder_, start, registers_);
  }
  ~RecorderTest() override { ::munmap(bytes_, geometry_.file_size()); }

  void begin(std::uint32_t serial) { log.append(sampler::ThreadBeginRecord{serial}, start); }
  bool sample(std::uint32_t node, std::uint64_t micros, Metric metric = Metric::user, Nanos after = 0) {
    return log.append(sampler::AmountRecord{node, metric, Phase::startup, micros}, start + after);
  }
  void end(Nanos cpu) {
    sampler::ThreadEndRecord facts{};
    facts.omp_thread = -1;
    facts.start = start;
    facts.end = start + 1000 * millisecond;
    facts.cpu = cpu;
    log.append(facts, start);
  }
  profile::Process take() {
    recorder->drain();
    profile::Process checkpoint;
    recorder->take(checkpoint);
    return checkpoint;
  }

  const Nanos start = now() - 2000 * millisecond;
  sampler::Slot* slot = nullptr;
  sampler::LogWriter log{};
  std::optional<Recorder> recorder;

 private:
  const sampler::Geometry geometry_{
      .text_bytes = 64, .modules = 1, .nodes = 8, .log_words = 1000, .slots = 1};
  const Descriptor memory_{::memfd_create("test", MFD_ALLOW_SEALING)};
  const ProcessFolder folder_{::getpid()};
  RegisterStore registers_;
  char* bytes_ = nullptr;
  std::optional<SharedView> view_;
};

TEST_F(RecorderTest, ThreadsThatFollowOneAnotherInASlotKeepTheirOwnSamples) {
  begin(4);
  sample(2, 100);
  sample(2, 200);
  sample(2, 30, Metric::kernel);
  end(330'000);
  begin(5);
  sample(1, 50);
  end(50'000);

  const profile::Process process = take();
  ASSERT_EQ(process.threads.size(), 2U);
  EXPECT_EQ(process.threads[0].serial, 4U);
  EXPECT_EQ(process.threads[0].cpu, 330U);
  EXPECT_EQ(process.threads[0].cells,
            (profile::Table<profile::Cell>{{2, Phase::startup, Metric::user, 2, 300},
                                           {2, Phase::startup, Metric::kernel, 1, 30}}));
  EXPECT_EQ(sum_of(process.threads[1].cells, Metric::user), 50U);
  EXPECT_EQ(process.contexts.at(2).address, 0x2000U);
  EXPECT_EQ(process.contexts[2].parent, 1U);
  EXPECT_TRUE(take().threads.empty());
}

TEST_F(RecorderTest, NothingIsLostAsTheLogWrapsAround) {
  begin(0);
  std::uint64_t logged = 0;
  for (int round = 0; round < 10; ++round) {
    while (sample(1, 7)) logged += 7;
    EXPECT_GT(recorder->drain(), 0.8);
  }
  end(0);
  EXPECT_EQ(sum_of(take().threads.at(0).cells, Metric::user), logged);
  EXPECT_EQ(recorder->damaged(), 0U);
}

TEST_F(RecorderTest, AWaitIsSpreadOverTheSlicesThatItSpans) {
  begin(0);
  sample(1, 500'000, Metric::blocked, 900 * millisecond);
  end(0);
  const profile::Timeline timeline = take().timeline;
  EXPECT_EQ(sum_of(timeline.cells, Metric::blocked), 500'000U);
  EXPECT_EQ(timeline.cells.front().slice, 400'999 / timeline.slice_length);
  EXPECT_EQ(timeline.cells.back().slice, 900'998 / timeline.slice_length);
}

TEST_F(RecorderTest, RecordsThatMakeNoSenseAreCountedAndLeftOut) {
  sample(1, 5);  // No thread has begun.
  begin(0);
  sample(7, 5);                                       // No such node.
  sample(1, 1'000'000'000);                           // Longer than the process has lived.
  sample(1, 5, event_metric(0));                      // No event was asked for.
  sample(1, 5, Metric::user, 600'000 * millisecond);  // From the future.
  sample(1, 11);
  end(0);
  const profile::Process process = take();
  EXPECT_EQ(recorder->damaged(), 5U);
  EXPECT_EQ(process.threads.at(0).cells,
            (profile::Table<profile::Cell>{{1, Phase::startup, Metric::user, 1, 11}}));

  slot->head = ~std::uint64_t{0} / 2;
  recorder->drain();
  EXPECT_EQ(recorder->damaged(), 6U);
}

}  // namespace
}  // namespace ov::collector
