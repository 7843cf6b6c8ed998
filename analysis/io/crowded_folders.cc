#include "analysis/io/crowded_folders.h"

#include <bit>
#include <map>
#include <set>

#include "analysis/io/thresholds.h"

namespace ov::analysis {
namespace {

// A path, and the name in it that is being looked at.
struct PathCursor {
  profile::FilePattern* file;
  std::size_t start;

  std::string_view name() const {
    return std::string_view(file->path).substr(start, file->path.find('/', start) - start);
  }
  bool is_at_folder() const { return start + name().size() < file->path.size(); }
};

std::uint64_t bits_of_numbers_in(std::string_view text) {
  std::uint64_t bits = 0;
  for (io::take_run(text, false); !io::take_run(text, true).empty(); io::take_run(text, false))
    bits = 2 * bits + 1;
  return bits;
}

void put_star(profile::FilePattern& file, std::size_t start, std::size_t length) {
  const std::string_view path = file.path;
  const std::uint64_t before = bits_of_numbers_in(path.substr(0, start));
  const int removed = std::min(std::popcount(bits_of_numbers_in(path.substr(start, length))), 63);
  file.varied_numbers = (file.varied_numbers & before) | (file.varied_numbers >> removed & ~before);
  file.path.replace(start, length, "*");
}

// Returns the paths that go on below these names.
std::vector<PathCursor> fold_one_level(const std::vector<PathCursor>& cursors, std::uint32_t most_names) {
  const auto pattern_of = [](std::string_view text) { return io::pattern_of(text, io::FileKind::file); };
  const auto extension_of = [&](const PathCursor& at) {
    return at.is_at_folder() || most_names < threshold::names_in_folder ? "" : io::extension_of(at.name());
  };
  const auto stem_of = [&](const PathCursor& at) {
    return at.name().substr(0, at.name().size() - extension_of(at).size());
  };
  std::map<std::tuple<std::uint64_t, bool, std::uint64_t>, std::vector<PathCursor>> sorts;
  for (const PathCursor& at : cursors) {
    const std::string_view folder(at.file->path.data(), at.start);
    sorts[{pattern_of(folder), at.is_at_folder(), pattern_of(extension_of(at))}].push_back(at);
  }
  std::vector<PathCursor> deeper;
  for (const auto& [key, sort] : sorts) {
    std::set<std::uint64_t> stems;
    for (const PathCursor& at : sort) stems.insert(pattern_of(stem_of(at)));
    const bool is_crowded = stems.size() > most_names || stems.contains(pattern_of("*"));
    for (const PathCursor& at : sort) {
      if (is_crowded) put_star(*at.file, at.start, stem_of(at).size());
      if (at.is_at_folder()) deeper.push_back({at.file, at.start + at.name().size() + 1});
    }
  }
  return deeper;
}

}  // namespace

void fold_crowded_folders(std::vector<FileSums>& files, std::uint32_t most_names) {
  std::vector<PathCursor> cursors;
  for (FileSums& file : files) {
    if (!io::is_label(file.pattern.path)) cursors.push_back({&file.pattern, 1});
  }
  while (!cursors.empty()) cursors = fold_one_level(cursors, most_names);
}

}  // namespace ov::analysis
