// A table whose header numbers its columns, and whose rows each start with their own number.
#pragma once

#include "import/paste.hpp"

#include <functional>

namespace hopscope {

using MatrixCell = std::function<void(int64_t row, int64_t column, const std::string& text)>;

// Reads and claims the matrix whose header is `paste.lines[header]`; its first `labels` words are no
// columns. Returns the number of columns, or 0 if that line is no such header. If `square`, missing
// rows mark the run incomplete.
size_t read_matrix(Paste& paste, size_t header, size_t labels, bool square, Run& run, const MatrixCell& cell);

inline std::string gpu_name(int64_t number) { return "gpu" + std::to_string(number); }

}  // namespace hopscope
