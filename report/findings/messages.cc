#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::Model;

const analysis::CountedCalls& counts_at(const Model& model, const analysis::MessageSite& found) {
  const analysis::MpiCall& call = model.mpi.calls[found.call];
  return found.site == analysis::none ? *call.counted : *call.sites[found.site].counted;
}

Wording word_messages(const Model& model, const analysis::MessageSite& found, const char* columns) {
  const analysis::MpiCall& call = model.mpi.calls[found.call];
  Wording wording{.evidence = call.name, .link = link_to_mpi_call(model, found.call)};
  wording.link.options.insert(wording.link.options.end(), {"--columns", fmt::format("location,{}", columns)});
  wording.link.address = fmt::format("#parallel?call={}&at=mpi", found.call);
  if (found.site == analysis::none) return wording;
  wording.evidence += fmt::format(", called from {},", location_text(model, call.sites[found.site].location));
  wording.function = call.sites[found.site].location.function;
  return wording;
}

}  // namespace

Wording word(const Model& model, const analysis::LateRank&) {
  constexpr std::size_t most_ranks_named = 40;  // In characters.
  const analysis::Delay& delay = model.mpi.delays.front();
  const std::string ranks = analysis::number_list(delay.ranks);
  const bool names_ranks = !ranks.empty() && ranks.size() <= most_ranks_named;
  return {
      "Ranks wait for a late one",
      fmt::format(
          "{} runs longer on the rank that comes last{}. That causes {} of the {} that ranks wait in MPI.",
          location_text(model, delay.location),
          !names_ranks             ? ""
          : delay.ranks.size() > 1 ? ", which is in turn one of ranks " + ranks
                                   : ", rank " + ranks,
          seconds_text(static_cast<double>(delay.wait_caused)),
          seconds_text(static_cast<double>(model.mpi.all.counted->waiting_nanos) / 1000)),
      "Give the ranks equal shares of that work between one synchronisation and the next; equal totals are "
      "not "
      "enough. A faster network would not help.",
      {"mpi", {}, "#parallel?at=delays"},
      delay.location.function};
}

Wording word(const Model& model, const analysis::SmallMessages& found) {
  Wording wording = word_messages(model, found, "small_calls");
  wording.title = "Many small messages follow one another";
  wording.evidence += fmt::format(
      " makes {} calls with a small message, each right after another call. All such calls take {}, summed "
      "over ranks, apart from waiting.",
      with_commas(counts_at(model, found).small.calls),
      seconds_text(static_cast<double>(model.mpi.all.counted->small.nanos) / 1000));
  wording.advice =
      "Send the values for one rank in one message, from a packed buffer or with a derived datatype. Reduce "
      "several "
      "values in one call.";
  return wording;
}

Wording word(const Model& model, const analysis::LargeMessages& found) {
  Wording wording = word_messages(model, found, "large_calls");
  wording.title = "Large messages take long to transfer";
  wording.evidence += fmt::format(
      " makes {} calls with a large message. All such messages take {}, summed over ranks, apart from "
      "waiting.",
      with_commas(counts_at(model, found).large.calls),
      seconds_text(static_cast<double>(model.mpi.all.counted->large.nanos) / 1000));
  wording.advice =
      "Send only the data that the other rank needs, such as a boundary rather than the whole array, or send "
      "it less "
      "often. Between hosts, non-blocking calls can overlap the transfer with computing.";
  return wording;
}

}  // namespace ov::report
