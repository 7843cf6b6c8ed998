#include "collector/io/io_group.h"

namespace ov::collector {

std::uint32_t IoGroup::number_of(profile::FilePattern file) {
  constexpr std::size_t most_files = 4096;
  if (sum_.files.size() >= most_files && !numbers_.contains(file.key()))
    file = {.kind = file.kind, .path = std::string(io::other_files)};
  const auto [entry, is_new] = numbers_.try_emplace(file.key(), sum_.files.size());
  file.number = entry->second;
  if (is_new) {
    sum_.files.push_back(std::move(file));
  } else {
    sum_.files[file.number].add(file);
  }
  return entry->second;
}

void IoGroup::add(const profile::IoCounts& member, const std::vector<std::uint32_t>& contexts) {
  sum_.is_counted |= member.is_counted;
  std::vector<std::uint32_t> files;
  for (const profile::FilePattern& file : member.files) files.push_back(number_of(file));
  for (profile::IoCalls row : member.calls) {
    calls_ += row.calls;
    if (member.files[row.file].kind == io::FileKind::file)
      (row.operation == io::Operation::write ? bytes_written_ : bytes_read_) += row.bytes;
    row.file = files[row.file];
    row.context = contexts[row.context];
    sum_.calls.push_back(row);
  }
  // Putting them in order for each of thousands of members would take longer than all else.
  if (sum_.calls.size() > 2 * ordered_calls_) {
    combine(sum_.calls, ordered_calls_);
    ordered_calls_ = sum_.calls.size();
  }
  // The group's thread has the blocked time of the members' main threads.
  profile::Table<profile::IoWait> waits;
  for (const profile::IoWait& row : member.waits) {
    if (row.thread == 0)
      waits.push_back({0, contexts[row.context], row.phase, files[row.file], row.operation, row.time});
  }
  add_cells(sum_.waits, waits);
}

profile::IoCounts IoGroup::sum() const {
  profile::IoCounts result = sum_;
  combine(result.calls, ordered_calls_);
  return result;
}

bool IoGroup::has_moved_data() const {
  constexpr std::uint64_t most_incidental_bytes = 256 << 10;
  return bytes_written_ > 0 || bytes_read_ > most_incidental_bytes;
}

}  // namespace ov::collector
