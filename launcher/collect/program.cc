#include "launcher/collect/program.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/descriptor.h"
#include "base/nearest_word.h"
#include "base/text.h"
#include "launcher/collect/messages.h"

namespace ov::launcher {
namespace {

bool is_runnable(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

bool has_slash(const std::string& word) {
  return word.find('/') != std::string::npos;
}

// Whether the word after this one is a file for the launcher's own use.
bool introduces_launcher_file(const std::string& word) {
  for (const char* ending : {"agent", "exec", "file", "prolog", "epilog"}) {
    if (word.ends_with(ending)) return true;
  }
  return false;
}

bool has_interpreter(int file, const Elf64_Ehdr& header) {
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    const auto offset = static_cast<off_t>(header.e_phoff + i * header.e_phentsize);
    if (pread(file, &segment, sizeof segment, offset) != sizeof segment) break;
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

bool gains_privileges(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (has_slash(name)) return is_runnable(name) ? std::optional(name) : std::nullopt;
  const char* variable = std::getenv("PATH");
  const std::string path = std::string(variable != nullptr ? variable : "/bin:/usr/bin") + ":";
  for (std::string_view folders = path; !folders.empty();) {
    const std::string_view folder = take_until(folders, ':');
    std::string candidate = std::string(folder.empty() ? "." : folder) + "/" + name;
    if (is_runnable(candidate)) return candidate;
  }
  return std::nullopt;
}

std::string require_program(const std::string& name) {
  if (auto path = find_program(name)) return *path;
  const std::string start = "can't run " + shell_quoted(name) + ": ";
  const auto refuse = [&](const std::string& text, int status) {
    return Refusal(start + text, status, Refusal::Scope::host);
  };
  struct stat status {};
  if (has_slash(name)) {
    if (stat(name.c_str(), &status) != 0) {
      const int error = errno;
      throw refuse(std::string(std::strerror(error)) + ". Check its path", error == EACCES ? 126 : 127);
    }
    if (S_ISDIR(status.st_mode)) throw refuse("it is a folder. Name the program in it", 126);
    throw refuse("it is not executable. Try: chmod +x " + shell_quoted(name), 126);
  }
  if (is_runnable(name)) throw refuse("it is not on the PATH. Write " + shell_quoted("./" + name), 127);
  const std::string meant = nearest_word(name, {"report", "scale", "events", "doctor"});
  if (!meant.empty()) throw refuse("it is not on the PATH. Did you mean: ovcollect " + meant, 127);
  if (name.find(' ') != std::string::npos) {
    throw refuse("it is not on the PATH. Remove the quotes around the whole command", 127);
  }
  throw refuse("it is not on the PATH. Give its path, or load its module", 127);
}

std::optional<std::size_t> guess_program(const Words& command) {
  std::optional<std::size_t> after_option;  // It may be that option's value, as in --map-by node.
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::string& before = command[i - 1];
    if (command[i].starts_with('-') || introduces_launcher_file(before)) continue;
    if (!find_program(command[i]) && !is_runnable(command[i])) continue;
    if (has_slash(command[i]) || !before.starts_with('-')) return i;
    after_option = i;
  }
  return after_option;
}

std::string preload_obstacle(const std::string& path) {
  const std::string start = shell_quoted(path) + " can't be sampled: ";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  Elf64_Ehdr header{};
  if (file && (read(file.get(), &header, sizeof header) != sizeof header ||
               std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)) {
    return "";  // A script, whose interpreter is what counts.
  }
  if (gains_privileges(path)) {
    return start +
           "it is setuid, setgid or has capabilities, so the loader preloads nothing. Profile a copy without "
           "those privileges";
  }
  if (!file) return "";
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return start + "it is a 32-bit program. Build it for 64 bits";
  // The loader itself has no interpreter, and does preload when it is run as a program.
  if (!has_interpreter(file.get(), header) && !base_name(path).starts_with("ld-")) {
    return start + "it is statically linked, so nothing can be preloaded. Link it without -static";
  }
  return "";
}

}  // namespace ov::launcher
