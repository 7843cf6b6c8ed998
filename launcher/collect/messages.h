// What the command says on standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/schema.h"

namespace ov::launcher {

// Why a job was not started.
struct Refusal : profile::Error {
  enum class Scope { job, host };  // Who, among the ranks inside a launcher, meets the same trouble.

  explicit Refusal(const std::string& text, int exit_status = 2, Scope where = Scope::job)
      : profile::Error(text), status(exit_status), scope(where) {}

  int status;
  Scope scope;
};

// Prints one line, in one write, with control codes replaced.
void say(std::string_view text);

// Inside a launcher every rank is refused, and only one of them says so.
void say_once(const Refusal& refusal);

// The word as a shell must be given it.
std::string shell_quoted(std::string_view word);

}  // namespace ov::launcher
