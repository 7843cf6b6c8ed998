// Users' text (names, paths, arguments) is any bytes. These functions make it safe to show, and fit it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ov::report {

// Valid UTF-8: a byte that is not becomes the four characters \xNN.
std::string valid_utf8(std::string_view text);

// The same, also for control codes and the marks that reorder text. The result is one line.
std::string printable(std::string_view text);

// The functions below take printable text.

// Columns on a terminal.
std::size_t display_width(std::string_view text);

// Cuts the middle out, leaving "...".
std::string elide(std::string_view text, std::size_t width);

// Cuts the end off, leaving "...".
std::string cut_end(std::string_view text, std::size_t width);

// A C++ name without its parameters, or any other as it is.
std::string without_parameters(std::string_view name);

// Fits a C++ name by dropping what says least: parameters, then template arguments, then outer scopes. The
// suffix of an OpenMP body stays, since it tells the bodies of one function apart.
std::string shorten_name(std::string_view name, std::size_t width);

// Lines of at most `width`, broken at spaces. A longer word is broken too.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

// One word for a shell, and a whole command. Both are printable.
std::string shell_word(std::string_view word);
std::string shell_command(std::span<const std::string> words);

// "1 thread", "1,120 threads".
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});

// "1,120".
std::string with_commas(std::uint64_t number);

}  // namespace ov::report
