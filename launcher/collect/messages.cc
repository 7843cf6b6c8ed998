#include "launcher/collect/messages.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <utility>

#include "base/descriptor.h"
#include "base/text.h"
#include "job/launch.h"

namespace ov::launcher {
namespace {

// Only one process on a host can hold a name in the abstract namespace, which leaves nothing behind.
bool take_socket_name(const Descriptor& socket, std::uint64_t key) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ovcollect-refusal-%s", Hex(key).text);
  return bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
         errno != EADDRINUSE;
}

}  // namespace

void say(std::string_view text) {
  std::string line = "ovcollect: ";
  for (const unsigned char c : text) {
    const bool c1_control = c >= 0x80 && c < 0xa0 && line.back() == '\xc2';
    if (c1_control) line.pop_back();
    line += c < ' ' || c == 0x7f || c1_control ? '?' : static_cast<char>(c);
  }
  line += '\n';
  std::fputs(line.c_str(), stderr);
}

void say_once(const Refusal& refusal) {
  const job::Launch launch = job::find_launch();
  if (launch.rank < 0 || launch.size == 1) return say(refusal.what());
  const Descriptor name(socket(AF_UNIX, SOCK_DGRAM, 0));
  if (refusal.scope == Refusal::Scope::job
          ? launch.rank == 0
          : take_socket_name(name, hash_text(refusal.what(), launch.world))) {
    say(refusal.what());
  }
  // The first rank to fail makes the launcher kill the others, perhaps before the one that speaks has done
  // so.
  sleep(1);
}

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view("_-+./=:,@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace ov::launcher
