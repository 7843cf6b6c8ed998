// A profile holds time by slice, not single samples, so the trace is drawn from slices. Each lane gets a
// counter for each category, and a track with its hottest stack in each slice. Two more tracks hold all
// threads' stacks, side by side in proportion to their time: one for each slice, and one for the whole run,
// with exact times.
#include <algorithm>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "report/excerpt/excerpt.h"
#include "report/exports/exports.h"
#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::Micros;
using analysis::Model;
using analysis::NodeTime;
using protozero::pbf_writer;

// Field numbers and values, from perfetto_trace.proto.
namespace perfetto {
enum Trace { packet = 1 };
enum TracePacket {
  timestamp = 8,
  sequence_id = 10,
  track_event,
  interned_data,
  sequence_flags,
  track_descriptor = 60
};
enum SequenceFlags { state_cleared = 1, needs_state };
enum InternedData { event_names = 2 };
enum EventName { iid = 1, text };
enum TrackDescriptor {
  uuid = 1,
  track_name,
  parent_uuid = 5,
  counter = 8,
  child_ordering = 11,
  sibling_order_rank
};
enum ChildOrdering { explicit_order = 3 };
enum CounterDescriptor { unit_name = 6 };
enum TrackEvent { debug_annotations = 4, type = 9, name_iid, track_uuid, double_counter_value = 44 };
enum EventType { slice_begin = 1, slice_end, counter_value = 4 };
enum DebugAnnotation { uint_value = 3, annotation_name = 10 };
}  // namespace perfetto

enum class TrackKind { group, stacks, counter };

class TraceWriter {
 public:
  TraceWriter(Output& output, const analysis::Tree& tree, Micros start)
      : output_(output), start_(static_cast<double>(start)) {
    add_packet(perfetto::state_cleared, [&](pbf_writer& packet) {
      pbf_writer interned(packet, perfetto::interned_data);
      for (std::uint64_t i = 0; i < tree.frames.size(); ++i) {
        pbf_writer name(interned, perfetto::event_names);
        name.add_uint64(perfetto::iid, i + 1);
        name.add_string(perfetto::text, valid_utf8(tree.frames[i].name));
      }
    });
  }

  std::uint32_t add_track(TrackKind kind, std::string_view name, std::uint32_t parent = 0) {
    add_packet(0, [&](pbf_writer& packet) {
      pbf_writer track(packet, perfetto::track_descriptor);
      track.add_uint64(perfetto::uuid, ++tracks_);
      track.add_string(perfetto::track_name, valid_utf8(name));
      track.add_uint32(perfetto::sibling_order_rank, tracks_);
      if (parent != 0) track.add_uint64(perfetto::parent_uuid, parent);
      if (kind == TrackKind::group) track.add_enum(perfetto::child_ordering, perfetto::explicit_order);
      if (kind == TrackKind::counter)
        pbf_writer(track, perfetto::counter).add_string(perfetto::unit_name, "threads");
    });
    return tracks_;
  }

  // `micros` counts from the first slice.
  void add_event(std::uint32_t track, double micros, perfetto::EventType type, const auto& fill) {
    add_packet(perfetto::needs_state, [&](pbf_writer& packet) {
      packet.add_uint64(perfetto::timestamp, std::llround((start_ + micros) * 1000));
      pbf_writer event(packet, perfetto::track_event);
      event.add_enum(perfetto::type, type);
      event.add_uint64(perfetto::track_uuid, track);
      fill(event);
    });
  }

 private:
  void add_packet(std::uint32_t flags, const auto& fill) {
    std::string bytes;
    {
      pbf_writer trace(bytes);
      pbf_writer packet(trace, perfetto::packet);
      packet.add_uint32(perfetto::sequence_id, 1);
      packet.add_uint32(perfetto::sequence_flags, flags);
      fill(packet);
    }
    output_.write(bytes);
  }

  Output& output_;
  double start_;
  std::uint32_t tracks_ = 0;
};

// Shows one stack at a time. The frames that the next one shares stay open.
class StackTrack {
 public:
  StackTrack(TraceWriter& writer, const Model& model, std::uint32_t track, bool with_times = false)
      : writer_(writer), model_(model), nodes_(model.tree.nodes), track_(track), with_times_(with_times) {}

  // Node 0 is no stack at all.
  void show(double micros, std::uint32_t node) {
    for (; open_ != 0 && (node < open_ || node >= nodes_[open_].end); open_ = nodes_[open_].parent) {
      writer_.add_event(track_, micros, perfetto::slice_end, [](pbf_writer&) {});
    }
    std::vector<std::uint32_t> opening;
    for (std::uint32_t up = node; up != open_; up = nodes_[up].parent) opening.push_back(up);
    for (; !opening.empty(); opening.pop_back()) begin(micros, opening.back());
    open_ = node;
  }

  // Shares a span among stacks by their time.
  void show_all(double start, double length, const std::vector<NodeTime>& profile) {
    double total = 0;
    for (const NodeTime& part : profile) total += part.time;
    if (total == 0) return show(start, 0);
    double done = 0;
    for (const auto& [node, time] : profile) {
      show(start + length * done / total, node);
      done += time;
    }
  }

 private:
  void begin(double micros, std::uint32_t index) {
    const analysis::Node& node = nodes_[index];
    writer_.add_event(track_, micros, perfetto::slice_begin, [&](pbf_writer& event) {
      event.add_uint64(perfetto::name_iid, std::uint64_t{node.frame} + 1);
      if (!with_times_) return;
      const auto annotate = [&](const std::string& name, std::uint64_t amount) {
        pbf_writer annotation(event, perfetto::debug_annotations);
        annotation.add_string(perfetto::annotation_name, valid_utf8(name));
        annotation.add_uint64(perfetto::uint_value, amount);
      };
      annotate("self_us", node.self);
      annotate("total_us", node.total);
      for (const std::size_t i : measured_metrics(model_))
        annotate(model_.metrics[i].name, model_.tree.amounts[i][index]);
    });
  }

  TraceWriter& writer_;
  const Model& model_;
  const std::vector<analysis::Node>& nodes_;
  std::uint32_t track_;
  bool with_times_;
  std::uint32_t open_ = 0;
};

// `slices` are those of a lane or of the whole job.
void add_category_counters(TraceWriter& writer, const Model& model, std::uint32_t parent,
                           const auto& slices) {
  const double length = model.detail->slice_length;
  for (std::size_t category = 0; category < model.categories.size(); ++category) {
    const auto time_in = [&](const auto& slice) {
      return category < slice.categories.size() ? slice.categories[category] : 0;
    };
    if (std::ranges::none_of(slices, time_in)) continue;
    const std::uint32_t track = writer.add_track(TrackKind::counter, model.categories[category].name, parent);
    for (std::size_t i = 0; i <= slices.size(); ++i) {
      writer.add_event(track, i * length, perfetto::counter_value, [&](pbf_writer& event) {
        event.add_double(perfetto::double_counter_value, i < slices.size() ? time_in(slices[i]) / length : 0);
      });
    }
  }
}

}  // namespace

void write_perfetto(Output& output, const Model& model) {
  const analysis::Detail& detail = model.detail.value();
  const double length = detail.slice_length;
  TraceWriter writer(output, model.tree, detail.start);
  const std::uint32_t run = writer.add_track(
      TrackKind::group, model.run.name + (model.excerpt ? ", only " + excerpt_text(model) : ""));

  std::vector<NodeTime> everything;
  for (std::uint32_t i = 1; i < model.tree.nodes.size(); ++i) {
    if (model.tree.nodes[i].self > 0) everything.push_back({i, model.tree.nodes[i].self});
  }
  const char* const title = model.excerpt ? "This part, by share of time" : "Whole run, by share of time";
  StackTrack whole(writer, model, writer.add_track(TrackKind::stacks, title, run), true);
  whole.show_all(0, model.run.wall, everything);
  whole.show(model.run.wall, 0);

  StackTrack over_time(writer, model, writer.add_track(TrackKind::stacks, "All threads over time", run));
  for (std::size_t i = 0; i < detail.slices.size(); ++i)
    over_time.show_all(i * length, length, detail.slices[i].profile);
  over_time.show(detail.slices.size() * length, 0);
  add_category_counters(writer, model, run, detail.slices);

  for (const analysis::Lane& lane : detail.lanes) {
    const std::uint32_t group = writer.add_track(TrackKind::group, lane.name, run);
    StackTrack hottest(writer, model, writer.add_track(TrackKind::stacks, "Hottest stack", group));
    for (std::size_t i = 0; i <= lane.slices.size(); ++i) {
      const bool ran = i < lane.slices.size() && lane.slices[i].hottest_node != analysis::none;
      hottest.show(i * length, ran ? lane.slices[i].hottest_node : 0);
    }
    add_category_counters(writer, model, group, lane.slices);
  }
}

}  // namespace ov::report
