#pragma once

#include "common/files.hpp"
#include "common/text.hpp"

#include <map>

namespace hopscope {

struct Option {
  const char* name;   // "output,o"
  const char* value;  // what to call its value, or null for a switch
  const char* help;
  bool repeats = false;
};

struct Arguments {
  Strings operands;
  std::map<std::string, Strings> options;

  [[nodiscard]] bool has(const std::string& name) const { return options.contains(name); }
  [[nodiscard]] Strings all(const std::string& name) const {
    return has(name) ? options.at(name) : Strings{};
  }
  [[nodiscard]] std::string text(const std::string& name) const {
    return has(name) ? options.at(name).front() : "";
  }
};

struct Command {
  const char* name;
  const char* operands;
  const char* summary;
  size_t least_operands;
  size_t most_operands;
  std::vector<Option> options;
  int (*run)(const Arguments&);  // returns the exit status
};

// Prints the command's help and gives nothing if that was asked for. Throws InputError.
std::optional<Arguments> parse_arguments(const Command& command, const Strings& words);

}  // namespace hopscope
