#include "collector/procfs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <utility>

#include "base/text.h"

namespace ov::collector {
namespace {

// These files have no size to ask for.
std::string read_open_file(const Descriptor& file) {
  std::string text;
  char piece[4096];
  for (ssize_t size = 0; file && (size = ::pread(file.get(), piece, sizeof piece, std::ssize(text))) > 0;) {
    text.append(piece, size);
    if (size < 512) break;
  }
  return text;
}

Descriptor open_proc_file(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

// Fields are numbered as in proc(5). The second is a name, which may hold anything.
std::string_view stat_field(std::string_view stat, int number) {
  return word_at(stat.substr(stat.rfind(')') + 1), number - 3);
}

std::optional<std::uint64_t> stat_number(std::string_view stat, int number) {
  return parse_integer<std::uint64_t>(stat_field(stat, number));
}

std::string task_file(std::uint32_t tid, const char* name) {
  return "task/" + std::to_string(tid) + '/' + name;
}

}  // namespace

std::string read_proc_file(const std::string& path) {
  return read_open_file(open_proc_file(path));
}

std::string_view word_at(std::string_view text, int index) {
  constexpr std::string_view spaces = " \t\n";
  for (;; --index) {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    const std::size_t size = std::min(text.find_first_of(spaces), text.size());
    if (index == 0) return text.substr(0, size);
    text.remove_prefix(size);
  }
}

std::optional<std::uint64_t> number_at(std::string_view text, int index) {
  return parse_integer<std::uint64_t>(word_at(text, index));
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? std::nullopt : number_at(text.substr(at + label.size()), 0);
}

std::optional<std::uint64_t> read_number(const std::string& path) {
  return number_at(read_proc_file(path), 0);
}

Nanos read_clock_offset() {
  const std::string text = read_proc_file("/proc/self/timens_offsets");
  const std::int64_t seconds = parse_integer<std::int64_t>(word_at(text, 1)).value_or(0);
  return static_cast<Nanos>(seconds) * 1'000'000'000 + number_at(text, 2).value_or(0);
}

bool is_scarce(const Descriptor& descriptor) {
  return descriptor.get() > ::sysconf(_SC_OPEN_MAX) / 2;
}

std::optional<Nanos> read_process_clock(int pid) {
  clockid_t clock = 0;
  const Nanos time = ::clock_getcpuclockid(pid, &clock) == 0 ? now(clock) : 0;
  return time > 0 ? std::optional(time) : std::nullopt;
}

int parent_of(int pid) {
  const std::string folder = ProcessFolder(pid).path();
  return folder.empty() ? 0 : static_cast<int>(stat_number(read_proc_file(folder + "stat"), 4).value_or(0));
}

ProcessFolder::ProcessFolder(int pid) {
  std::error_code ignored;
  static const bool is_ours =
      std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(::getpid());
  if (is_ours) path_ = "/proc/" + std::to_string(pid) + '/';
}

std::string ProcessFolder::read(const std::string& name) const {
  return path_.empty() ? std::string() : read_proc_file(path_ + name);
}

std::string ProcessFolder::read_again(const std::string& name) const {
  if (path_.empty()) return {};
  auto held = last_round_.extract(name);
  if (std::string text = held ? read_open_file(held.mapped()) : ""; !text.empty()) {
    this_round_.insert(std::move(held));
    return text;
  }
  Descriptor file = open_proc_file(path_ + name);
  std::string text = read_open_file(file);
  static const long spare_descriptors = ::sysconf(_SC_OPEN_MAX) / 8;
  if (file && file.get() < spare_descriptors) this_round_[name] = std::move(file);
  return text;
}

ProcessFolder::Summary ProcessFolder::read_summary(profile::Status& status) const {
  last_round_ = std::exchange(this_round_, {});
  const auto update = [](std::optional<std::uint64_t>& figure, std::optional<std::uint64_t> value,
                         int unit = 1) {
    if (value) figure = *value * unit;
  };
  const std::string stat = read_again("stat");
  if (stat.empty()) return {};
  const std::pair faults_before(status.minor_faults, status.major_faults);
  update(status.minor_faults, stat_number(stat, 10));
  update(status.major_faults, stat_number(stat, 12));
  // That file is slow to make, and memory grows only by faults.
  if (!status.peak_rss_bytes || faults_before != std::pair(status.minor_faults, status.major_faults)) {
    update(status.peak_rss_bytes, number_after(read_again("status"), "\nVmHWM:"), 1024);
  }
  const std::string io = read_again("io");
  update(status.bytes_read, number_after(io, "rchar:"));
  update(status.bytes_written, number_after(io, "wchar:"));
  const std::uint64_t threads = stat_number(stat, 20).value_or(0);
  return {threads, stat_field(stat, 3) == "Z" && threads <= 1};
}

std::vector<std::uint32_t> ProcessFolder::thread_ids() const {
  std::vector<std::uint32_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_ + "task", error), end;
       !path_.empty() && !error && entry != end; entry.increment(error)) {
    if (const auto id = parse_integer<std::uint32_t>(entry->path().filename().native())) ids.push_back(*id);
  }
  return ids;
}

std::string ProcessFolder::file_at(std::uint64_t address) const {
  if (!mappings_) mappings_ = read("maps");
  for (std::string_view rest = *mappings_; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const auto low = parse_integer<std::uint64_t>(take_until(line, '-'), 16);
    const auto high = parse_integer<std::uint64_t>(take_until(line, ' '), 16);
    if (low <= address && address < high)
      return std::string(line.substr(std::min(line.find('/'), line.size())));
  }
  return {};
}

std::optional<ThreadClocks> ProcessFolder::thread_clocks(std::uint32_t tid) const {
  const std::string text = read_again(task_file(tid, "schedstat"));
  // The third figure, its turns on a CPU, is 0 where the kernel doesn't keep these.
  if (number_at(text, 2).value_or(0) == 0) return std::nullopt;
  return ThreadClocks{number_at(text, 0).value_or(0), number_at(text, 1).value_or(0)};
}

char ProcessFolder::thread_state(std::uint32_t tid) const {
  const std::string stat = read(task_file(tid, "stat"));
  const std::string_view state = stat_field(stat, 3);
  return state.empty() ? '\0' : state[0];
}

// The folder of threads has two links, and one more for each thread.
std::uint64_t ProcessFolder::thread_count() const {
  struct stat status {};
  return !path_.empty() && ::stat((path_ + "task").c_str(), &status) == 0 && status.st_nlink > 2
             ? status.st_nlink - 2
             : 0;
}

std::string ProcessFolder::thread_name(std::uint32_t tid) const {
  const std::string name = read_again(task_file(tid, "comm"));
  return name.substr(0, name.rfind('\n'));
}

std::optional<Nanos> ProcessFolder::thread_start(std::uint32_t tid) const {
  const auto ticks = stat_number(read(task_file(tid, "stat")), 22);
  if (!ticks) return std::nullopt;
  return *ticks * (1'000'000'000 / ::sysconf(_SC_CLK_TCK)) + now() - now(CLOCK_BOOTTIME);
}

}  // namespace ov::collector
