#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/io/io_table.h"

namespace ov::report {
namespace {

using analysis::KernelEntries;
using analysis::Model;
using analysis::none;
using analysis::TransferSize;

// The evidence and the link of a finding about one worker's kernel time or blocked time.
Wording word_entries(const Model& model, const KernelEntries& list, std::string_view state,
                     analysis::Micros analysis::ThreadTime::*time, const std::string& column) {
  const analysis::ThreadTime& worker = model.workers.threads[list.thread];
  const std::uint32_t process = model.threads[worker.thread].process;
  Wording words{.link = link_to_entries(model, list.thread, column)};
  words.evidence = fmt::format(
      "{} is {} for {} of {}.", capitalised(worker_text(model, list.thread)), state,
      seconds_text(worker.*time),
      seconds_text(
          std::ranges::find(model.workers.processes, process, &analysis::ProcessTime::process)->window));
  if (list.entries.empty()) return words;
  const analysis::KernelEntry& first = list.entries.front();
  Words names;
  if (first.callee != none) names.push_back(location_text(model, {first.callee}));
  if (first.location.function != none) names.push_back(location_text(model, first.location));
  if (names.empty()) return words;
  words.evidence +=
      fmt::format(" {} ({}) is under {}{}.", largest_part_text(first.pct), percent_text(first.pct),
                  fmt::join(names, ", called from "),
                  first.file ? ", on " + file_text(model, first.file->path, first.file->kind) : "");
  const auto lines =
      std::ranges::count(list.entries, first.location.function,
                         [](const analysis::KernelEntry& entry) { return entry.location.function; });
  if (first.pct <= 100 * analysis::threshold::mostly && first.location.function != none && lines > 1)
    words.evidence += " The same function has more of it in other places.";
  words.function = first.location.function;
  return words;
}

std::string blocked_io_advice(const std::optional<analysis::WaitedFile>& file, TransferSize size) {
  if (file && (file->kind == io::FileKind::pipe || file->kind == io::FileKind::socket))
    return "Speed up the process at its other end, or do other work meanwhile. Faster storage would not "
           "help.";
  if (file && file->kind == io::FileKind::terminal)
    return "Print less, or redirect the program's input and output to files.";
  switch (file ? file->operation : io::Operation::read) {
    case io::Operation::lock:
      return "Another process holds a lock on it. Hold locks for less time, or give each process its own "
             "file.";
    case io::Operation::sync:
      return "Force data to storage less often: once for a whole checkpoint is usually enough.";
    case io::Operation::read:
    case io::Operation::write:
    case io::Operation::close:
      return fmt::format(
          "Read and write less, {}or in a thread that runs beside the computing; or use faster storage.",
          size == TransferSize::small ? "or in larger pieces, " : "");
    default:
      return "That is metadata, not data: use fewer files, and keep them open.";
  }
}

std::string_view kernel_advice(const analysis::KernelTime& found) {
  using enum analysis::KernelTime::Cause;
  switch (found.cause) {
    case page_faults:
      return "That is likely page faults: reuse memory rather than free it and allocate it again, or use "
             "huge pages.";
    case io:
      return found.size == TransferSize::small   ? "The reads and writes are small: gather them in a buffer."
             : found.size == TransferSize::large ? "The reads and writes are already large: move less data, "
                                                   "or make fewer other calls on files."
                                                 : "Make fewer I/O calls, or move less data through them.";
    case other_calls:
      return "Make those system calls less often.";
    default:
      return "No one cause has most of it. Start with the lines that have most.";
  }
}

}  // namespace

Wording word(const Model& model, const analysis::BlockedIo& found) {
  Wording words = word_entries(model, model.workers.in_io, "blocked in I/O",
                               &analysis::ThreadTime::blocked_io, "blocked_io_s");
  words.title = "The job waits for I/O";
  const std::vector<analysis::KernelEntry>& entries = model.workers.in_io.entries;
  words.advice = blocked_io_advice(entries.empty() ? std::nullopt : entries.front().file, found.size);
  return words;
}

Wording word(const Model& model, const analysis::Sleeping& found) {
  Wording words = word_entries(model, model.workers.asleep, "asleep outside MPI and I/O",
                               &analysis::ThreadTime::asleep, "asleep_s");
  words.title = "Workers sleep";
  words.advice = found.on_locks
                     ? "Hold locks for less time, or share less between the threads."
                     : "Shorten the wait. If it is a fixed delay, wait for the event itself instead.";
  return words;
}

Wording word(const Model& model, const analysis::KernelTime& found) {
  Wording words = word_entries(model, model.workers.in_kernel, "in the kernel", &analysis::ThreadTime::kernel,
                               "kernel_s");
  words.title = "Much of the time is in the kernel";
  words.advice = kernel_advice(found);
  return words;
}

}  // namespace ov::report
