// Every view and format of a narrowed report, those that are added later too.
#include "report/excerpt/excerpt.h"

#include <gmock/gmock.h>

#include "analysis/analyse.h"
#include "report/format.h"
#include "tests/support/experiment_builder.h"

namespace ov::report {
namespace {

class ExcerptReports : public ::testing::Test {
 protected:
  ExcerptReports() {
    for (std::uint32_t rank = 0; rank < 2; ++rank) {
      job.rank(rank, 2)
          .thread()
          .user("main:3;only_in_setup:10#1", 1'024'000)
          .user("main:4;steps@region;step:20#2", 1'024'000)
          .user("main:4;steps@region;step:21;MPI_Barrier@libmpi.so.40", 512'000);
    }
  }

  std::string written(const analysis::Scope& scope, std::string_view view, std::string_view format) {
    const analysis::Model model = analysis::analyse(job.write(), {.scope = scope});
    return write_to_string(
        [&](Output& output) { find_format(format).write(output, model, {.view = &find_view(view)}); });
  }

  testing::ExperimentBuilder job;
};

TEST_F(ExcerptReports, NoViewOrFormatShowsWhatRanOutside) {
  using analysis::Scope;
  for (const Scope& scope : {Scope{.from = 1'024'000}, Scope{.under = "step"}, Scope{.region = "steps"},
                             Scope{.to = 500'000, .under = "step"}}) {
    const analysis::Model model = analysis::analyse(job.write(), {.scope = scope, .detail = true});
    for (const Format& format : formats()) {
      for (const View& view : views().first(format.has_views ? views().size() : 1)) {
        const std::string bytes =
            write_to_string([&](Output& output) { format.write(output, model, {&view}); });
        EXPECT_EQ(bytes.find("only_in_setup"), std::string::npos) << view.name << " as " << format.name;
      }
    }
  }
}

TEST_F(ExcerptReports, TheySayWhatTheyCoverAndWhatIsUnknown) {
  using ::testing::HasSubstr;
  const analysis::Scope scope{.from = 1'023'000, .under = "step", .region = "steps"};
  const std::string text = written(scope, "summary", "text");
  EXPECT_THAT(text, HasSubstr("app: only from 1.024 s to 2.560 s, under step, in region steps, 2 ranks"));
  EXPECT_THAT(text, HasSubstr("--from 1.023 --under step --region steps"));
  const std::string json = written(scope, "summary", "json");
  for (const char* member : {R"("from_s":1.024)", R"("wall_time_s":null)", R"("window_s":null)",
                             R"("findings":null)", R"("lost_samples":null)", R"("elapsed_s":null)"})
    EXPECT_THAT(json, HasSubstr(member));
  EXPECT_THAT(written(scope, "openmp", "text"), HasSubstr("only for the whole run"));
  EXPECT_THAT(written(scope, "mpi", "text"), HasSubstr("MPI_Barrier"));
}

TEST_F(ExcerptReports, ATableThatIsNotListedIsUnknown) {
  Record added("added_later");
  added.add({"count"}, 7);
  hide_whole_run_figures(added, analysis::analyse(job.write()));
  EXPECT_EQ(added.columns[0].value(0).number(), 7);
  hide_whole_run_figures(added, analysis::analyse(job.write(), {.scope = {.from = 0}}));
  EXPECT_FALSE(added.columns[0].value(0).known());
}

}  // namespace
}  // namespace ov::report
