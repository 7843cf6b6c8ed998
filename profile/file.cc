#include "profile/file.h"

#include "profile/codec.h"
#include "profile/frames.h"
#include "profile/validate.h"
#include "profile/versions.h"

namespace ov::profile {
namespace {

template <class Record>
constexpr FileKind kind_of = std::is_same_v<Record, Manifest>   ? FileKind::manifest
                             : std::is_same_v<Record, Process>  ? FileKind::process
                             : std::is_same_v<Record, Topology> ? FileKind::topology
                                                                : FileKind::collection;

template <class Record>
bool take_frame(Record& total, Record frame) {
  if constexpr (std::is_same_v<Record, Collection>) skip_unknown(frame);
  if (!is_valid(frame)) return false;
  total = std::move(frame);
  return true;
}

bool take_frame(Process& total, Process frame) {
  skip_unknown(frame, total.identity.events.size());
  if (!is_valid(frame, total)) return false;
  if (total.contexts.empty()) {
    total = std::move(frame);
  } else {
    apply(total, std::move(frame));
  }
  return true;
}

// A record whose field of type `Part` is left as bytes.
template <class Record, class Part>
struct WithPartUnread {
  Record& record;
  std::string part;

  static void fields(auto& self, auto&& field) {
    Record::fields(self.record, [&](std::uint32_t number, auto& value, auto...) {
      if constexpr (std::is_same_v<decltype(value), Part&>) {
        field(number, self.part);
      } else {
        field(number, value);
      }
    });
  }
};

void decode_totals(std::string_view bytes, Process& frame) {
  WithPartUnread<Process, Timeline> process{frame};
  decode(bytes, process);
  WithPartUnread<Timeline, Table<TimelineCell>> timeline{frame.timeline};
  decode(process.part, timeline);
  // Whether such a timeline has any cells decides if the whole is detailed.
  if (!frame.timeline.is_detailed) decode(process.part, frame.timeline = {});
}

template <class Record>
using Decoder = void (*)(std::string_view, Record&);

template <class Record>
bool read_frame(FrameReader& frames, Record& total, Decoder<Record> decode_frame) try {
  const std::optional<std::string> payload = frames.next();
  if (!payload) return false;
  Record frame;
  decode_frame(*payload, frame);
  if constexpr (requires { migrate_version_1(*payload, frame); }) {
    if (frames.version() == 1) migrate_version_1(*payload, frame);
  }
  return take_frame(total, std::move(frame));
} catch (const Malformed&) {
  return false;
}

template <class Record>
Loaded<Record> read_frames(std::string_view bytes, const std::string& name, Decoder<Record> decode_frame) {
  FrameReader frames(bytes, kind_of<Record>, name);
  Loaded<Record> loaded;
  if (!read_frame(frames, loaded.record, decode_frame)) {
    throw Error(name + " is cut short or damaged, and none of it can be read; copy it again or remove it");
  }
  while (!frames.at_end()) {
    if (read_frame(frames, loaded.record, decode_frame)) continue;
    loaded.warning = name + " is cut short or damaged; only the part before the damage is used";
    break;
  }
  return loaded;
}

}  // namespace

template <class Record>
Loaded<Record> parse_file(std::string_view bytes, const std::string& name) {
  return read_frames<Record>(bytes, name, decode<Record>);
}

Loaded<Process> read_totals(const std::filesystem::path& path) {
  return read_frames<Process>(read_bytes(path), path.string(), decode_totals);
}

template <class Record>
Loaded<Record> read_file(const std::filesystem::path& path) {
  return parse_file<Record>(read_bytes(path), path.string());
}

template <class Record>
std::string file_bytes(const Record& record) {
  return header_bytes(kind_of<Record>) + frame_bytes(encode(record));
}

std::string checkpoint_bytes(const Process& checkpoint) {
  return frame_bytes(encode(checkpoint), Packing::quick);
}

#define OV_FILE_OF(Record)                                                  \
  template Loaded<Record> parse_file(std::string_view, const std::string&); \
  template Loaded<Record> read_file(const std::filesystem::path&);          \
  template std::string file_bytes(const Record&);
OV_FILE_OF(Manifest)
OV_FILE_OF(Process)
OV_FILE_OF(Topology)
OV_FILE_OF(Collection)

}  // namespace ov::profile
