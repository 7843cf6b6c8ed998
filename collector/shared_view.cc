#include "collector/shared_view.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "base/text.h"
#include "profile/schema.h"

namespace ov::collector {

SharedView::SharedView(int descriptor) {
  struct {
    std::uint32_t version;
    sampler::Geometry geometry;
  } start{};
  struct stat file {};
  const bool is_readable =
      ::pread(descriptor, &start, sizeof start, 0) == sizeof start && ::fstat(descriptor, &file) == 0;
  geometry_ = start.geometry;
  // A file that could shrink would turn a read into SIGBUS.
  const int seals = ::fcntl(descriptor, F_GET_SEALS);
  if (!is_readable || start.version != sampler::layout_version || seals < 0 || (seals & F_SEAL_SHRINK) == 0 ||
      geometry_.log_words == 0 || geometry_.slots > 1 << 16 || geometry_.text_bytes % 8 != 0 ||
      geometry_.io_entries > sampler::Geometry::most_io_entries ||
      geometry_.file_size() != static_cast<std::size_t>(file.st_size)) {
    throw profile::Error(
        "a process is not profiled, since its libovcollect.so does not match the collector; "
        "use one installation of ovcollect for the whole job");
  }
  void* const tables =
      ::mmap(nullptr, geometry_.tables_size(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (tables == MAP_FAILED) throw std::bad_alloc();
  tables_ = Mapping(static_cast<char*>(tables), {geometry_.tables_size()});
}

std::span<const sampler::ModuleRecord> SharedView::modules() const {
  return rows<sampler::ModuleRecord>(geometry_.modules_offset(), header().modules_used, geometry_.modules);
}

std::span<const sampler::RegionRecord> SharedView::regions() const {
  return rows<sampler::RegionRecord>(geometry_.regions_offset(), header().regions_used, geometry_.regions);
}

std::span<const sampler::Node> SharedView::nodes() const {
  return rows<sampler::Node>(geometry_.nodes_offset(), header().nodes_used, geometry_.nodes);
}

const std::vector<sampler::Slot*>& SharedView::slots() {
  const auto page = static_cast<std::size_t>(::getpagesize());
  const std::size_t used = std::min(header().slots_used.load(), geometry_.slots);
  while (slots_.size() < used) {
    const Mapping& last = slot_mappings_.empty() ? tables_ : slot_mappings_.back();
    const std::size_t size = geometry_.slots_to_map(slots_.size()) * geometry_.slot_size();
    char* const first = sampler::map_following(last.get() + last.get_deleter().size, size, page);
    if (first == nullptr) throw std::bad_alloc();
    slot_mappings_.emplace_back(first - page, Unmap{page + size});
    for (std::size_t offset = 0; offset < size; offset += geometry_.slot_size())
      slots_.push_back(reinterpret_cast<sampler::Slot*>(first + offset));
  }
  return slots_;
}

std::string SharedView::text(sampler::Text text) const {
  if (text.offset > geometry_.text_bytes || text.size > geometry_.text_bytes - text.offset) return {};
  return {tables_.get() + geometry_.text_offset() + text.offset, text.size};
}

std::vector<std::string> SharedView::list(sampler::Text text) const {
  const std::string all = this->text(text);
  std::vector<std::string> items;
  for (std::string_view rest = all; !rest.empty();) items.emplace_back(take_until(rest, '\0'));
  return items;
}

void wake(const void* word) {
  ::syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

}  // namespace ov::collector
