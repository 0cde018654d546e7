#pragma once

#include "common/files.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace hopscope {

using Files = std::vector<std::pair<std::string, std::string>>;

// A folder that holds these files, in place of /proc or /sys.
inline Path make_root(const std::string& name, const Files& files) {
  Path root = Path(testing::TempDir()) / ("hopscope-" + name + std::to_string(getpid()));
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  return root;
}

}  // namespace hopscope
