// A JSON file that a person wrote: each value keeps its line, for messages, and its text as it was typed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ov::launcher {

struct JsonNode {
  enum class Kind : std::uint8_t { null, scalar, array, object };

  Kind kind = Kind::null;
  std::string key;  // If it is an object's member.
  std::string text;
  std::size_t line = 0;
  std::vector<JsonNode> children;
};

// Takes a byte-order mark and comments. Throws profile::Error, with the line and the cause.
JsonNode read_json_file(const std::filesystem::path& path);

}  // namespace ov::launcher
