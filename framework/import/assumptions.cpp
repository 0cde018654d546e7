#include "import/assumptions.hpp"

#include "common/error.hpp"
#include "common/units.hpp"
#include "import/paste.hpp"

#include <map>

namespace hopscope {

Object read_assumptions(const Strings& written) {
  const std::map<std::string, Strings> words{
      {"path", {"shm", "net"}}, {"buffers", {"reused", "fresh"}}, {"decimal", {"point", "comma"}}};
  Object assumptions;
  for (const std::string& text : written) {
    const std::string key = text.substr(0, text.find('='));
    const std::string value = text.substr(std::min(text.size(), key.size() + 1));
    if (words.contains(key)) {
      if (!has(words.at(key), value)) refuse("--assume {}: {} is {}", text, key, join(words.at(key), " or "));
      assumptions.set(key, value);
    } else if (key == "ranks" || key == "threads") {
      if (to_count(value).value_or(0) < 1) refuse("--assume {}: {} is a count", text, key);
      assumptions.set(key, *to_count(value));
    } else if (has({"cache", "element", "nic"}, key)) {
      const double amount = parse_quantity(value, key == "nic" ? "B/s" : "B");
      if (amount < 1) refuse("--assume {}: that is too small", text);
      assumptions.set(key, amount);
    } else {
      refuse("--assume {}: unknown key{}", text,
             suggest(key, {"path", "buffers", "ranks", "threads", "cache", "element", "nic", "decimal"}));
    }
  }
  return assumptions;
}

void apply_assumptions(Result& result) {
  for (Run& run : result.runs) {
    if (run.source != Source::imported) continue;
    for (Measurement& m : run.measurements) {
      const Operation operation = m.conventions.operation;
      const Object assumed =
          operation == Operation::message              ? result.assumptions.only({"path", "buffers"})
          : operation == Operation::collective         ? result.assumptions.only({"ranks", "buffers"})
          : m.conventions.statistic == Statistic::best ? result.assumptions.only({"threads"})
                                                       : Object{};
      for (const Member& coordinate : assumed) {
        if (!m.at.has(coordinate.name)) m.at.set(coordinate.name, coordinate.value);
      }
    }
  }
}

}  // namespace hopscope
