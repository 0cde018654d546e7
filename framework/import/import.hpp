// Turns files into one result: hopscope's own, other tools' output, and CSV.
#pragma once

#include "common/files.hpp"
#include "import/assumptions.hpp"

namespace hopscope {

constexpr uint64_t kMostTextBytes = uint64_t{16} << 20;

// Adds what `text` holds to `result`. Throws InputError if it holds nothing that is recognised.
void import_text(const std::string& name, std::string text, Result& result);

// "-" is standard input.
Result import_files(const Strings& files, const Object& assumptions);

}  // namespace hopscope
