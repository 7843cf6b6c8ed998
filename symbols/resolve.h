#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/names.h"

namespace ov::symbols {

struct ModelRequest;

struct Request {
  profile::Module module;
  std::string path;  // Where to read it, if not at module.path: a /proc/self/fd link to a container's file.
  std::vector<std::uint64_t> addresses;  // In any order, with repeats.
  ModelRequest* models = nullptr;        // To be filled in, if the module's loops are to be measured.
  // In order: those of `addresses` that the caller has names for. They get a site again only where the
  // loop analysis needs their function.
  std::vector<std::uint64_t> named;
};

enum class Cores { all, one };

// The functions, lines, inlined calls and loops at the addresses: one result for each request, in order.
// A file that is missing, damaged or not the one that ran shows in ModuleNames::state, and is no error.
// The vDSO is read from this process, if it has the same build id.
// Where the state is `read`, every address has a site, and every site a function.
std::vector<profile::ModuleNames> resolve(std::vector<Request> requests, Cores cores = Cores::all);

// The size of the file's own entries of debug information, which the time to name its addresses grows with.
// 0 if they are compressed, since inflating them then takes most of that time, for any number of addresses.
std::uint64_t plain_debug_bytes(const std::string& path);

}  // namespace ov::symbols
