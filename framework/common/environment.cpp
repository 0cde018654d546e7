#include "common/environment.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <cstdlib>

namespace hopscope {

std::string variable(const char* name) { return Value(std::getenv(name)).str(); }

Object own_environment() {
  std::vector<Member> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos)
      variables.push_back({std::string(text.substr(0, equals)), text.substr(equals + 1)});
  }
  std::ranges::sort(variables, {}, &Member::name);
  return Object(std::move(variables));
}

bool matches_any(const std::string& name, const Strings& patterns) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

Object without_matching(const Object& variables, const Strings& patterns) {
  std::vector<Member> kept;
  for (const Member& member : variables) {
    if (!matches_any(member.name, patterns)) kept.push_back(member);
  }
  return Object(std::move(kept));
}

Path find_in(const char* folders, const Strings& names) {
  for (const std::string& folder : split(variable(folders), ":")) {
    for (const std::string& name : names) {
      if (Path file = Path(folder) / name; access(file.c_str(), F_OK) == 0) return file;
    }
  }
  return {};
}

}  // namespace hopscope
