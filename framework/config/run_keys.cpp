#include "config/run_keys.hpp"

namespace hopscope {

const Strings& run_keys() {
  static const Strings keys{"name",
                            "plugin",
                            "params",
                            "expect",
                            "env",
                            "ranks",
                            "ranks_per_node",
                            "hosts",
                            "hostfile",
                            "launches",
                            "required",
                            "verify",
                            "precision",
                            "point_budget",
                            "min_samples",
                            "timeout",
                            "startup_timeout",
                            "shutdown_timeout",
                            "simulate"};
  return keys;
}

void apply_override(const std::string& text, const Strings& names, std::vector<Entry>& runs) {
  if (text.starts_with("*.") && !has(names, "*")) {
    for (const std::string& name : names) apply_override(name + text.substr(1), names, runs);
    return;
  }
  const std::string where = "--set " + text;
  const size_t equals = text.find('=');
  size_t chosen = names.size();
  for (size_t i = 0; i < names.size(); ++i) {
    if (text.starts_with(names[i] + ".") &&
        (chosen == names.size() || names[i].size() > names[chosen].size()))
      chosen = i;
  }
  if (equals == std::string::npos || text.find('.') > equals)
    refuse("{}: write it as RUN.KEY=VALUE, or '*.KEY=VALUE' for every run", where);
  if (chosen == names.size())
    refuse("{}: no such run{}", where, suggest(text.substr(0, text.find('.')), names));
  Strings path =
      split(std::string_view(text).substr(0, equals).substr(std::min(equals, names[chosen].size())), ".");
  if (path.empty()) refuse("{}: write it as RUN.KEY=VALUE, or '*.KEY=VALUE' for every run", where);
  if (!has(run_keys(), path.front())) path.insert(path.begin(), "params");
  const std::string written = text.substr(equals + 1);
  Entry value = path.front() == "env" && path.size() == 2
                    ? Entry{path.back(), where, Entry::Kind::scalar, written}
                    : parse_toml_value(path.back(), written, where);
  for (path.pop_back(); !path.empty(); path.pop_back())
    value = {path.back(), where, Entry::Kind::table, {}, {value}};
  runs[chosen].overlay(value);
}

}  // namespace hopscope
