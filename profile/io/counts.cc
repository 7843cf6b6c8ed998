#include "profile/io/counts.h"

#include <iterator>

namespace ov::profile {

void FilePattern::add(const FilePattern& other) {
  varied_numbers |= other.varied_numbers | io::differing_numbers(path, other.path);
  is_local = is_local && other.is_local;
  if (other.path < path) path = other.path;
  std::vector<std::uint64_t> both;
  if (!name_hashes.empty() && !other.name_hashes.empty())
    std::ranges::set_union(name_hashes, other.name_hashes, std::back_inserter(both));
  both.resize(std::min(both.size(), io::kept_name_hashes));
  name_hashes = std::move(both);
}

std::string FilePattern::folded_path() const {
  std::string folded;
  std::string_view rest = path;
  for (int position = 0; !rest.empty(); ++position) {
    folded += io::take_run(rest, false);
    const std::string_view digits = io::take_run(rest, true);
    folded += !digits.empty() && (varied_numbers & io::bit_of_number(position)) != 0 ? "*" : digits;
  }
  return folded;
}

void IoCounts::add(IoCounts checkpoint) {
  is_counted |= checkpoint.is_counted;
  for (FilePattern& file : checkpoint.files) {
    if (file.number >= files.size()) files.emplace_back();
    files[std::min<std::size_t>(file.number, files.size() - 1)] = std::move(file);
  }
  add_cells(calls, checkpoint.calls);
  add_cells(waits, checkpoint.waits);
}

bool IoCounts::fits(const IoCounts& total, std::size_t contexts) const {
  constexpr std::uint64_t above_any_count = std::uint64_t{1} << 62;
  std::size_t count = total.files.size();
  for (const FilePattern& file : files) {
    if (file.number > count ||
        std::ranges::adjacent_find(file.name_hashes, std::greater_equal()) != file.name_hashes.end())
      return false;
    if (file.number == count) ++count;
  }
  return std::ranges::all_of(calls,
                             [&](const IoCalls& row) {
                               return row.file < count && row.context < contexts &&
                                      (row.calls | row.bytes | row.nanos) < above_any_count;
                             }) &&
         std::ranges::all_of(waits, [&](const IoWait& row) {
           return row.file < count && row.context < contexts && row.time < above_any_count;
         });
}

}  // namespace ov::profile
