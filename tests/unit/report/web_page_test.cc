#include <gtest/gtest.h>

#include "analysis/analyse.h"
#include "report/html/parts.h"
#include "tests/support/experiment_builder.h"

namespace ov::report::html {
namespace {

TEST(HtmlFindings, SleepLeadsToAPageThatShowsIt) {
  testing::ExperimentBuilder job;
  job.rank(0, 1)
      .thread(0)
      .user("main:7;solve:30", testing::second)
      .blocked("main:8;poll_file:40;nanosleep@libc.so.6", 9 * testing::second);
  const auto folder = job.write();
  const auto links_under = [&](analysis::Clock clock) {
    analysis::Options options;
    options.clock = clock;
    const analysis::Model model = analysis::analyse(folder, options);
    const Table findings = linked_findings(model);
    EXPECT_EQ(plain_text(findings.column("id").value(0)), "sleeping");
    const auto function = *findings.column("link.function").value(0).as<std::int64_t>();
    return Words{plain_text(findings.column("address").value(0)),
                 function < 0 ? "" : model.functions[function].name};
  };
  EXPECT_EQ(links_under(analysis::Clock::cpu), (Words{"#workers?thread=0&entries=asleep_s", ""}));
  EXPECT_EQ(links_under(analysis::Clock::wall), (Words{"#workers?thread=0&entries=asleep_s", "poll_file"}));
}

}  // namespace
}  // namespace ov::report::html
