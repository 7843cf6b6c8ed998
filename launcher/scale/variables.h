// $NAME and ${NAME} in the values of a configuration. \$ is a dollar sign.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace ov::launcher {

// Replaces each variable for which `value_of` has a value, and leaves the others.
std::string fill_variables(std::string_view text,
                           const std::function<std::optional<std::string>(const std::string&)>& value_of);

// One word for a shell, which expands the variables in it and nothing else.
std::string quoted_with_variables(std::string_view text);

}  // namespace ov::launcher
