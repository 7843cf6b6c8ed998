#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <initializer_list>
#include <string>

#include "job/environment.h"

namespace ov::job {

// Each test starts with an empty environment, and leaves the real one as it was.
class EmptyEnvironment : public testing::Test {
 protected:
  EmptyEnvironment() { environ = nullptr; }
  ~EmptyEnvironment() override { environ = real_; }

  static void add(std::initializer_list<std::string> entries) {
    for (const std::string& entry : entries) {
      const std::size_t equals = entry.find('=');
      set_variable(entry.substr(0, equals).c_str(), entry.c_str() + equals + 1);
    }
  }

  static void only(std::initializer_list<std::string> entries) {
    environ = nullptr;
    add(entries);
  }

 private:
  char** real_ = environ;
};

}  // namespace ov::job
