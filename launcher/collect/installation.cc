#include "launcher/collect/installation.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "base/text.h"
#include "job/environment.h"
#include "job/launch.h"
#include "launcher/collect/messages.h"

namespace ov::launcher {
namespace {

namespace fs = std::filesystem;

bool is_plain_path(const std::string& path) {
  return path.starts_with('/') && std::all_of(path.begin(), path.end(), [](unsigned char c) {
           return std::isalnum(c) || c >= 0x80 || c == '/' || c == '.' || c == '_' || c == '-' || c == '+' ||
                  c == '@';
         });
}

// Whoever can write to the folder of the link can choose the code that the job runs.
bool make_private_folder(const fs::path& folder) {
  mkdir(folder.parent_path().c_str(), 0700);
  mkdir(folder.c_str(), 0700);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Ranks race to make the same link.
bool make_link(const fs::path& link, const fs::path& target) {
  std::error_code ignored;
  return symlink(target.c_str(), link.c_str()) == 0 || fs::read_symlink(link, ignored) == target;
}

fs::path library_folder_of(const fs::path& program) {
  const fs::path folder = program.parent_path();
  return folder.filename() == "ovcollect" ? folder.parent_path() : folder.parent_path() / "lib";
}

bool holds_library(const fs::path& folder) {
  return access((folder / library_name).c_str(), R_OK) == 0;
}

}  // namespace

fs::path library_folder() {
  fs::path own = library_folder_of(fs::read_symlink("/proc/self/exe"));
  if (holds_library(own) || job::find_launch().rank < 0) return own;
  // This is a copy of the command alone, which PALS, aprun and `srun --bcast` send to the compute nodes. The
  // original is where the user named it, on the PATH, or where it was built or installed.
  std::vector<fs::path> originals{program_invocation_name};
  for (std::string_view path = job::variable("PATH"); !path.empty();)
    originals.push_back(fs::path(take_until(path, ':')) / "ovcollect");
  originals.insert(originals.end(), {OVCOLLECT_BUILT_COMMAND, OVCOLLECT_INSTALLED_COMMAND});
  for (const fs::path& original : originals) {
    std::error_code absent;
    fs::path folder = library_folder_of(fs::canonical(original, absent));
    if (!absent && holds_library(folder)) return folder;
  }
  return own;
}

PlainPath::PlainPath(const fs::path& folder) : path_(folder) {
  if (is_plain_path(folder)) return;
  // The home folder comes before the run-time one, since other hosts can see it.
  const std::string home = job::variable("HOME");
  for (const std::string& base :
       {std::string(job::variable("XDG_CACHE_HOME")), home.empty() ? "" : home + "/.cache",
        std::string(job::variable("XDG_RUNTIME_DIR"))}) {
    path_ = fs::path(base) / "ovcollect" / Hex(hash_text(folder.native())).text;
    if (is_plain_path(base) && make_private_folder(path_.parent_path()) && make_link(path_, folder)) return;
  }
  const std::string scratch = job::variable("TMPDIR");
  std::string made = (is_plain_path(scratch) ? scratch : "/tmp") + "/ovcollect-XXXXXX";
  temporary_ = mkdtemp(made.data()) != nullptr;
  path_ = fs::path(made) / "lib";
  if (!temporary_ || !make_link(path_, folder)) {
    throw Refusal(
        "LD_PRELOAD can't hold the path " + shell_quoted(folder.native()) +
            ", and there is nowhere to put a link to it. Set XDG_CACHE_HOME to a folder of your own",
        2, Refusal::Scope::host);
  }
}

PlainPath::~PlainPath() {
  if (!temporary_) return;
  unlink(path_.c_str());
  rmdir(path_.parent_path().c_str());
}

}  // namespace ov::launcher
