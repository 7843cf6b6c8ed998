#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "report/excerpt/excerpt.h"
#include "report/exports/exports.h"
#include "report/strings.h"
#include "report/warnings.h"

namespace ov::report {
namespace {

using analysis::Model;
using protozero::pbf_writer;

// Field numbers, from profile.proto.
namespace pprof {
enum Profile {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string_table,
  time_nanos = 9,
  duration_nanos,
  comment = 13
};
enum ValueType { type = 1, unit };
enum Sample { location_ids = 1, values, label };
enum Label { key = 1, str };
enum Mapping { mapping_id = 1, memory_start, memory_limit, path = 5, build_id, has_functions };
enum Location { location_id = 1, in_mapping, line = 4 };
enum Line { of_function = 1, line_number };
enum Function { function_id = 1, name, system_name, filename, start_line };
}  // namespace pprof

class GzipStream {
 public:
  explicit GzipStream(Output& output) : output_(output) {
    constexpr int gzip_window_bits = 16 + MAX_WBITS;
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, gzip_window_bits, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipStream(const GzipStream&) = delete;
  ~GzipStream() { deflateEnd(&stream_); }

  void write(std::string_view bytes, int flush = Z_NO_FLUSH) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(piece_.data());
      stream_.avail_out = piece_.size();
      deflate(&stream_, flush);
      output_.write({piece_.data(), piece_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

 private:
  Output& output_;
  z_stream stream_{};
  std::array<char, 1 << 14> piece_{};
};

// A Profile message is its fields in any order, so each is compressed as soon as it is made.
class PprofWriter {
 public:
  explicit PprofWriter(Output& output) : gzip_(output) { add_string(""); }

  std::int64_t add_string(std::string_view text) {
    add_fields([&](pbf_writer& profile) { profile.add_string(pprof::string_table, valid_utf8(text)); });
    return strings_++;
  }
  void add_fields(const auto& fill) {
    std::string bytes;
    pbf_writer profile(bytes);
    fill(profile);
    gzip_.write(bytes);
  }
  void add_message(pprof::Profile field, const auto& fill) {
    add_fields([&](pbf_writer& profile) {
      pbf_writer message(profile, field);
      fill(message);
    });
  }
  void finish() { gzip_.write({}, Z_FINISH); }

 private:
  GzipStream gzip_;
  std::int64_t strings_ = 0;
};

// Each frame is one location and one function. Their ids, and those of mappings, are indexes plus 1.
void add_pprof_code(PprofWriter& writer, const Model& model) {
  std::vector<std::uint64_t> modules(model.modules.size());
  std::iota(modules.begin(), modules.end(), 0);
  // pprof takes the first mapping for the program.
  std::stable_partition(modules.begin(), modules.end(), [&](std::uint64_t i) {
    return std::ranges::count(model.processes, model.modules[i].path, &analysis::Process::executable) > 0;
  });
  for (const std::uint64_t i : modules) {
    writer.add_message(pprof::mapping, [&](pbf_writer& mapping) {
      mapping.add_uint64(pprof::mapping_id, i + 1);
      mapping.add_int64(pprof::path, writer.add_string(model.modules[i].path));
      mapping.add_int64(pprof::build_id, writer.add_string(model.modules[i].build_id));
      mapping.add_bool(pprof::has_functions, true);  // Or pprof would look for the binary.
    });
  }
  for (std::uint64_t i = 0; i < model.tree.frames.size(); ++i) {
    const analysis::Frame& frame = model.tree.frames[i];
    const analysis::Function* own = own_function(model, frame);
    writer.add_message(pprof::function, [&](pbf_writer& function) {
      function.add_uint64(pprof::function_id, i + 1);
      function.add_int64(pprof::name, writer.add_string(frame.name));
      if (own == nullptr || own->file == analysis::none) return;
      function.add_int64(pprof::filename, writer.add_string(model.files[own->file]));
      function.add_int64(pprof::start_line, own->line);
    });
    writer.add_message(pprof::location, [&](pbf_writer& location) {
      location.add_uint64(pprof::location_id, i + 1);
      if (own != nullptr && own->module != analysis::none)
        location.add_uint64(pprof::in_mapping, std::uint64_t{own->module} + 1);
      pbf_writer(location, pprof::line).add_uint64(pprof::of_function, i + 1);
    });
  }
}

void add_pprof_samples(PprofWriter& writer, const Model& model) {
  const auto add_type = [&](std::string_view type, std::string_view unit) {
    writer.add_message(pprof::sample_type, [&](pbf_writer& value_type) {
      value_type.add_int64(pprof::type, writer.add_string(type));
      value_type.add_int64(pprof::unit, writer.add_string(unit));
    });
  };
  // Time comes last, which makes it the one that pprof shows first.
  add_type("samples", "count");
  const std::vector<std::size_t> metrics = measured_metrics(model);
  for (const std::size_t i : metrics) add_type(model.metrics[i].name, is_in_bytes(i) ? "bytes" : "count");
  add_type(model.clock == analysis::Clock::wall ? "wall" : "cpu", "microseconds");

  const std::int64_t category_key = writer.add_string("category");
  for (const analysis::CategoryTotal& category : model.categories) writer.add_string(category.name);

  for_each_stack(model.tree, [&](std::uint32_t index, std::span<const std::uint32_t> frames) {
    const analysis::Node& node = model.tree.nodes[index];
    std::vector<std::uint64_t> values{node.samples};
    for (const std::size_t i : metrics) values.push_back(model.tree.amounts[i][index]);
    values.push_back(node.self);
    if (std::ranges::max(values) == 0) return;
    std::vector<std::uint64_t> locations(frames.rbegin(), frames.rend());
    for (std::uint64_t& location : locations) ++location;
    writer.add_message(pprof::sample, [&](pbf_writer& sample) {
      sample.add_packed_uint64(pprof::location_ids, locations.begin(), locations.end());
      sample.add_packed_uint64(pprof::values, values.begin(), values.end());
      pbf_writer label(sample, pprof::label);
      label.add_int64(pprof::key, category_key);
      label.add_int64(pprof::str, category_key + 1 + node.category);
    });
  });
}

}  // namespace

void write_pprof(Output& output, const Model& model) {
  PprofWriter writer(output);
  add_pprof_code(writer, model);
  add_pprof_samples(writer, model);
  writer.add_fields([&](pbf_writer& profile) {
    analysis::TimeSpan span{0, model.run.wall};
    if (model.excerpt) span = model.excerpt->span.value_or(analysis::TimeSpan{0, model.excerpt->run_length});
    profile.add_uint64(pprof::time_nanos, (model.run.manifest.start_unix + span.from) * 1000);
    profile.add_uint64(pprof::duration_nanos, span.length() * 1000);
    if (model.excerpt) profile.add_int64(pprof::comment, writer.add_string("only " + excerpt_text(model)));
    for (const std::string& warning : warning_texts(model))
      profile.add_int64(pprof::comment, writer.add_string(warning));
  });
  writer.finish();
}

}  // namespace ov::report
