// New kinds of data reach every table and export, with no code of their own in analysis/ or report/.
#include <gmock/gmock.h>
#include <zlib.h>

#include "analysis/analyse.h"
#include "report/format.h"
#include "report/html/parts.h"
#include "tests/support/experiment_builder.h"

namespace ov::report {
namespace {

class DataFlow : public ::testing::Test {
 protected:
  std::string report(std::string_view view, std::string_view format) {
    const analysis::Model model = analysis::analyse(job.write(), {.detail = true});
    if (format == "html") {  // The page holds its tables compressed.
      return write_to_string([&](Output& output) {
        JsonWriter json(output);
        html::Omissions omissions;
        json.begin_object();
        html::write_functions(json, model, omissions);
      });
    }
    const ReportOptions options{.view = &find_view(view)};
    const std::string bytes =
        write_to_string([&](Output& output) { find_format(format).write(output, model, options); });
    return format == "pprof" ? gunzip(bytes) : bytes;
  }

  void expect_in(std::string_view view, std::string_view format, const std::string& text) {
    EXPECT_THAT(report(view, format), ::testing::HasSubstr(text)) << view << " as " << format;
  }

  static std::string gunzip(std::string packed) {
    std::string plain(1 << 16, '\0');
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(packed.size()),
                    .next_out = reinterpret_cast<Bytef*>(plain.data()),
                    .avail_out = static_cast<uInt>(plain.size())};
    inflateInit2(&stream, 16 + MAX_WBITS);
    EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
    plain.resize(stream.total_out);
    inflateEnd(&stream);
    return plain;
  }

  testing::ExperimentBuilder job;
};

class MetricFlow : public DataFlow, public ::testing::WithParamInterface<std::size_t> {};

TEST_P(MetricFlow, ARecordedMetricShowsEverywhere) {
  const bool is_event = GetParam() == metric_kinds.size();
  const std::string key(is_event ? "cache-misses" : metric_kinds.at(GetParam()).key);
  std::vector<testing::ProcessBuilder::Thread> threads;
  for (std::uint32_t rank = 0; rank < 2; ++rank)
    threads.push_back(job.rank(rank, 2).thread().user("main:7;solve:30#1", testing::second));
  EXPECT_THAT(report("functions", "json"), ::testing::Not(::testing::HasSubstr(key)));

  for (auto& thread : threads) {
    for (const auto& [stack, amount] :
         {std::pair("main:7;solve:30#1", 111U), {"main:8;has_no_time:50", 300U}})
      is_event ? thread.event(stack, key, amount)
               : thread.add(stack, static_cast<Metric>(GetParam()), amount);
  }
  const std::string member = '"' + key + "\":";
  expect_in("summary", "json", (is_event ? "\"count\":" : member) + "822");
  for (const char* view : {"functions", "tree", "source"}) expect_in(view, "json", member + "222");
  expect_in("functions", "json", member + "600");
  expect_in("topology", "json", member + "411");
  expect_in("functions", "csv", (is_event ? "events." : "metrics.") + key);
  expect_in("functions", "csv", ",222,");
  expect_in("functions", "text", " 222 ");
  expect_in("summary", "speedscope", "\"endValue\":822");
  for (const char* format : {"pprof", "perfetto", "html"}) expect_in("summary", format, key);
}

// Each metric that is declared beside the times, and then an event.
INSTANTIATE_TEST_SUITE_P(Declared, MetricFlow, ::testing::Range(time_metrics, metric_kinds.size() + 1));

TEST_F(DataFlow, NamedFramesAreFunctionsWithLines) {
  const std::string python = "main:3;time_step@region;Grid.step@python:";
  for (std::uint32_t rank = 0; rank < 2; ++rank) {
    auto& process = job.rank(rank, 2);
    process.record().status.mpi_finalize = 5 * testing::second;
    process.thread()
        .user(python + "12", 3 * testing::second)
        .user(python + "13;PMPI_Send@libmpi.so.40", testing::second)
        .user(python + "14;dgemm_kernel@jit", testing::second);
  }
  const analysis::Model model = analysis::analyse(job.write(), {.threads = 2});
  const analysis::Function& step = model.functions.at(0);
  EXPECT_EQ(step.name, "Grid.step");
  EXPECT_EQ(step.kind, profile::FunctionKind::python);
  EXPECT_EQ(step.figures.coverage_pct, 60);
  EXPECT_EQ(step.with_callees_pct, 100);
  EXPECT_EQ(model.functions.at(step.callers.at(0).function).name, "time_step");
  EXPECT_EQ(model.files.at(model.lines.at(0).file), "/src/python.py");
  EXPECT_EQ(model.lines.at(0).line, 12U);
  EXPECT_EQ(model.mpi.calls.at(0).sites.at(0).location.line, 13U);
  EXPECT_EQ(model.categories[index(analysis::Category::exe)].pct, 20);
  EXPECT_THAT(model.quality.warnings, ::testing::IsEmpty());

  expect_in("tree", "folded", "main;time_step;Grid.step 6000000\n");
  expect_in("tree", "folded", "main;time_step;Grid.step;dgemm_kernel 2000000\n");
  for (const char* view : {"summary", "functions", "tree", "source", "mpi"})
    expect_in(view, "text", "Grid.step");
  for (const char* format : {"json", "csv", "pprof", "speedscope", "perfetto", "html"})
    expect_in("functions", format, "Grid.step");
}

}  // namespace
}  // namespace ov::report
