// Finding, in what a launcher or an MPI library printed, the words that say what went wrong.
#pragma once

#include <string>

namespace hopscope {

// Whether any line speaks of an error.
bool complains(const std::string& output);

// On one line, from where it first speaks of an error, else its last line. Empty if it holds no words.
std::string complaint_in(const std::string& output);

}  // namespace hopscope
