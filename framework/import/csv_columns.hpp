// What a CSV header says of a column: "Size (MiB)", "time [ms]", "latency_us", "provider".
#pragma once

#include "common/units.hpp"

#include <cstdint>
#include <string>

namespace hopscope {

struct Column {
  enum class Role : uint8_t { coordinate, test, size, count, figure, detail };

  std::string title;  // as written
  std::string name;   // in lower case, without its unit
  Role role = Role::coordinate;
  std::optional<Unit> unit = {};
  std::string written_unit = {};
};

Column read_column(const std::string& title);

}  // namespace hopscope
