#include "profile/now/now.h"

#include <fcntl.h>

#include <algorithm>

#include "profile/codec.h"
#include "profile/folder.h"
#include "profile/frames.h"
#include "profile/validate.h"
#include "profile/versions.h"

namespace ov::profile {
namespace {

constexpr std::uint32_t most_ranks = 1 << 24;

bool is_valid_now_process(const NowProcess& process, std::size_t contexts) {
  const std::size_t threads = process.threads.size();
  const auto valid_thread = [&](const NowThread& thread) {
    return thread.context < contexts && thread.since <= process.seen;
  };
  const auto valid_age = [&](const FrameAge& age) {
    return age.thread < threads && age.since <= process.seen;
  };
  const auto valid_operation = [&](const NowOperation& operation) {
    return operation.thread < threads && operation.context < contexts;
  };
  const auto valid_membership = [](const Membership& member) {
    return member.rank < member.size && member.size <= most_ranks;
  };
  return std::max(process.seen, process.mpi_init.value_or(0)) < Micros{1} << 50 &&
         process.identity.start_unix < Micros{1} << 62 && process.identity.rank.value_or(0) < most_ranks &&
         process.identity.world_size.value_or(0) <= most_ranks &&
         std::ranges::all_of(process.threads, valid_thread) &&
         std::ranges::all_of(process.frame_ages, valid_age) &&
         std::ranges::all_of(process.operations, valid_operation) &&
         std::ranges::all_of(process.communicators, valid_membership);
}

// A state that a later version added claims nothing, and an operation of a new kind is left out.
void skip_unknown_states(Now& now) {
  skip_unknown(now.code, 0);
  for (NowProcess& process : now.processes) {
    process.state = std::min(process.state, ProcessState::died);
    for (NowThread& thread : process.threads) {
      if (thread.state >= ThreadState::count) thread.state = ThreadState::running;
    }
    std::erase_if(process.operations, [](const NowOperation& operation) {
      return operation.kind == OperationKind::none || operation.kind >= OperationKind::count;
    });
  }
}

// What follows the first frame is left from a longer record.
std::optional<Now> parse_now(const std::filesystem::path& path) try {
  const std::string bytes = read_bytes(path);
  const std::optional<std::string> payload = FrameReader(bytes, FileKind::now, path).next();
  if (!payload) return std::nullopt;
  Now now;
  decode(*payload, now);
  skip_unknown_states(now);
  return is_valid(now) ? std::optional(std::move(now)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
} catch (const Malformed&) {
  return std::nullopt;
}

std::string pair_name(const std::filesystem::path& path) {
  return path.native().substr(0, path.native().rfind('-'));
}

}  // namespace

bool is_valid(const Now& now) {
  return is_valid(now.code, {}) && std::ranges::all_of(now.processes, [&](const NowProcess& process) {
           return is_valid_now_process(process, now.code.contexts.size());
         });
}

NowFiles::NowFiles(const std::filesystem::path& stem)
    : paths_{stem.native() + "-0" + now_extension, stem.native() + "-1" + now_extension} {}

bool NowFiles::write(Now& now) {
  now.serial = serial_ + 1;
  Descriptor& file = files_[now.serial % 2];
  if (!file) file = Descriptor(::open(paths_[now.serial % 2].c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  const std::string bytes = header_bytes(FileKind::now) + frame_bytes(encode(now), Packing::quick);
  // Closing a duplicate sends the bytes to a network file system's server.
  if (!file || ::pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes) ||
      ::close(::dup(file.get())) != 0) {
    file = Descriptor();
    return false;
  }
  ++serial_;
  return true;
}

void NowFiles::remove() {
  // The older goes first, so that a reader never finds it alone.
  for (const std::uint64_t which : {(serial_ + 1) % 2, serial_ % 2}) {
    files_[which] = Descriptor();
    ::unlink(paths_[which].c_str());
  }
}

std::vector<Now> read_now(const std::vector<std::filesystem::path>& files,
                          std::vector<std::string>& warnings) {
  std::vector<Now> records;
  for (std::size_t first = 0, end = 0; first < files.size(); first = end) {
    std::optional<Now> latest;
    for (; end < files.size() && pair_name(files[end]) == pair_name(files[first]); ++end) {
      std::optional<Now> now = parse_now(files[end]);
      if (now && (!latest || now->serial > latest->serial)) latest = std::move(now);
    }
    // A file that is empty or gone is being made or removed.
    std::error_code gone;
    if (latest) {
      records.push_back(std::move(*latest));
    } else if (std::filesystem::file_size(files[end - 1], gone) > 0 && !gone) {
      warnings.push_back(files[end - 1].string() +
                         " is damaged, so where its threads are now is unknown; copy it again or remove it");
    }
  }
  return records;
}

}  // namespace ov::profile
