// The reader of Python frames, on a made-up interpreter whose memory can be stale or gone.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <memory>
#include <random>

#include "private_segment.h"
#include "sampler/names/table.h"
#include "sampler/python/frames.h"

namespace ov::sampler::python {
namespace {

using testing::ElementsAre;

// One thread of CPython 3.12, with each object on a page of its own.
class MadeUpThread {
 public:
  MadeUpThread() {
    const std::uint64_t no_debug_offsets[debug_offset_words] = {};
    interpreter_->layout = layout = layout_of(12, no_debug_offsets);
    put(code_type_ + layout.object_size + 8, reinterpret_cast<std::uint64_t>("code"));
    put(chunk + 8, page_size);
    put(state_ + layout.state_chunk, chunk);
    put(state_ + layout.state_frame, cframe_);
  }
  ~MadeUpThread() { ::munmap(reinterpret_cast<void*>(memory_), pages * page_size); }

  template <class Value>
  static void put(std::uint64_t address, Value value) {
    std::memcpy(reinterpret_cast<void*>(address), &value, sizeof value);
  }
  static void unmap(std::uint64_t page) { ::mprotect(reinterpret_cast<void*>(page), page_size, PROT_NONE); }

  // The name is on the page after the code.
  std::uint64_t new_code(const std::string& name) {
    const std::uint64_t code = new_page();
    put(code + layout.object_type, code_type_);
    put(code + layout.object_size, std::uint64_t{100});
    put(code + layout.code_name, new_page());
    put(code + layout.code_file, code + 1024);
    put(code + layout.code_lines, code + 2048);
    write_string(code + 1024, "job.py");
    rename(code, name);
    return code;
  }
  void rename(std::uint64_t code, const std::string& name) const { write_string(code + page_size, name); }

  std::uint64_t call(std::uint64_t code) {
    const std::uint64_t frame = (innermost_ != 0 ? innermost_ : chunk) + 128;
    put(frame + layout.frame_previous, std::exchange(innermost_, frame));
    put(frame + layout.frame_code, code);
    put(frame + layout.frame_instruction, code + layout.code_bytecode + 14);
    put(frame + layout.frame_stack_top, -1);
    set_innermost(frame);
    return frame;
  }
  void set_innermost(std::uint64_t frame) const { put(cframe_ + layout.cframe_frame, frame); }

  std::vector<std::string> names(bool must_copy) {
    std::vector<std::string> names;
    for (const PythonFrame& frame : reader_->read({state_, must_copy, {}}, *interpreter_, shared.segment)) {
      const char* const at = shared.segment.names() + std::size_t{frame.named.record} * NameRecord::unit;
      names.emplace_back(at + sizeof(NameRecord),
                         reinterpret_cast<const NameRecord*>(at)->description.name_bytes);
    }
    return names;
  }
  Nanos cost() const { return reader_->cost(); }

 private:
  static constexpr std::uint64_t page_size = 65536, pages = 32;

  std::uint64_t new_page() { return memory_ + pages_used_++ * page_size; }
  void write_string(std::uint64_t string, const std::string& text) const {
    put(string + layout.string_length, text.size());
    put(string + layout.string_state, 0b11001 << layout.string_kind_bit);
    std::memcpy(reinterpret_cast<void*>(string + layout.ascii_data), text.c_str(), text.size() + 1);
  }

  std::unique_ptr<Interpreter> interpreter_ = std::make_unique<Interpreter>();
  std::unique_ptr<FrameReader> reader_ = std::make_unique<FrameReader>();
  std::uint64_t memory_ = reinterpret_cast<std::uint64_t>(map_private(pages * page_size));
  std::uint64_t pages_used_ = 0, innermost_ = 0;
  std::uint64_t code_type_ = new_page(), state_ = new_page(), cframe_ = state_ + 256;

 public:
  Layout layout{};
  std::uint64_t chunk = new_page();
  PrivateSegment shared{16};
};

class PythonFrames : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(DirectAndCopied, PythonFrames, testing::Bool());

TEST_P(PythonFrames, AReusedCodeObjectHasItsNewName) {
  MadeUpThread thread;
  thread.call(thread.new_code("main"));
  const std::uint64_t code = thread.new_code("a_rather_long_name_1");
  thread.call(code);
  EXPECT_THAT(thread.names(GetParam()), ElementsAre("a_rather_long_name_1", "main"));
  thread.rename(code, "a_rather_long_name_2");
  EXPECT_THAT(thread.names(GetParam()), ElementsAre("a_rather_long_name_2", "main"));
}

TEST_P(PythonFrames, AFrameThatHasEndedMayReferToUnmappedCode) {
  for (const std::uint64_t offset : {0, 65536}) {  // The code object, and then its name.
    MadeUpThread thread;
    thread.call(thread.new_code("main"));
    const std::uint64_t code = thread.new_code("ended");
    const std::uint64_t frame = thread.call(code);
    EXPECT_THAT(thread.names(GetParam()), ElementsAre("ended", "main"));
    MadeUpThread::put(frame + thread.layout.frame_stack_top, 3);
    MadeUpThread::unmap(code + offset);
    EXPECT_THAT(thread.names(GetParam()), ElementsAre("main"));
  }
}

TEST_P(PythonFrames, AHalfBuiltFrameMayHoldAnything) {
  MadeUpThread thread;
  const std::uint64_t outer = thread.call(thread.new_code("main"));
  const std::uint64_t code = thread.new_code("inner"), gone = thread.new_code("gone");
  const std::uint64_t frame = thread.call(gone);
  thread.names(GetParam());
  MadeUpThread::unmap(gone);
  MadeUpThread::put(frame + thread.layout.frame_stack_top, 0);

  std::mt19937_64 random(1);
  const auto anything = [&] {
    const std::uint64_t near[] = {0, random(), outer, code, gone, gone + thread.layout.code_bytecode};
    return near[random() % std::size(near)] + (random() % 4 == 0 ? random() % 100 : 0);
  };
  for (int trial = 0; trial < 2000; ++trial) {
    MadeUpThread::put(frame + thread.layout.frame_code, anything());
    MadeUpThread::put(frame + thread.layout.frame_previous, anything());
    MadeUpThread::put(frame + thread.layout.frame_instruction, anything());
    thread.set_innermost(trial % 4 == 0 ? anything() : frame);
    ASSERT_THAT(thread.names(GetParam()), testing::Each(testing::AnyOf("main", "inner")));
  }
}

TEST(PythonFrameReader, ShutdownMayFreeTheFramesOfAThreadThatIsCopied) {
  MadeUpThread thread;
  thread.call(thread.new_code("daemon"));
  EXPECT_THAT(thread.names(true), ElementsAre("daemon"));
  MadeUpThread::unmap(thread.chunk);
  EXPECT_THAT(thread.names(true), ElementsAre());
}

TEST(PythonFrameReader, ARunningStackThatWasSeenBeforeTakesAtMostOneCopy) {
  MadeUpThread thread;
  for (const char* name : {"a", "b", "c", "d"}) thread.call(thread.new_code(name));
  thread.names(false);
  thread.names(false);
  EXPECT_LT(thread.cost(), 1000);
  thread.names(true);
  EXPECT_LT(thread.cost(), 5000);
}

TEST(NameTable, KeepsOneRecordForEachKeyAndCountsWhatDoesNotFit) {
  PrivateSegment shared(16);
  const NameDescription description{.kind = NamedFrameKind::named_region, .name_bytes = 100};
  std::vector<std::uint32_t> records;
  for (NewName name; name = reserve_name(shared.segment, description), name.bytes != nullptr;) {
    records.push_back(publish_name(shared.segment, name, mix(records.size() / 2 + 1)));
  }
  ASSERT_GT(records.size(), 20);
  for (std::size_t index = 0; index < records.size(); ++index) {
    EXPECT_EQ(records[index], records[index / 2 * 2]);
    EXPECT_EQ(find_name(shared.segment, mix(index / 2 + 1)), records[index]);
  }
  EXPECT_EQ(find_name(shared.segment, 0), 0);
  EXPECT_EQ(shared.segment.header().losses[static_cast<int>(Loss::names_full)], 1);
}

}  // namespace
}  // namespace ov::sampler::python
