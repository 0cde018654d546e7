#include "config/entry.hpp"

#include <toml++/toml.h>

#include <sstream>

namespace hopscope {
namespace {

constexpr uint64_t kMostConfigBytes = 1 << 20;

Entry convert(const toml::node& node, const std::string& name,
              const std::function<std::string(const toml::node&)>& place) {
  Entry entry{name, place(node), Entry::Kind::scalar};
  if (const auto* table = node.as_table()) {
    entry.kind = Entry::Kind::table;
    std::vector<std::pair<std::string, const toml::node*>> members;
    for (const auto& [key, child] : *table) members.emplace_back(key.str(), &child);
    std::ranges::sort(members, [](const auto& a, const auto& b) {
      return a.second->source().begin < b.second->source().begin;
    });
    for (const auto& [key, child] : members) entry.children.push_back(convert(*child, key, place));
  } else if (const auto* array = node.as_array()) {
    entry.kind = Entry::Kind::list;
    for (const toml::node& child : *array) entry.children.push_back(convert(child, name, place));
  } else if (const auto* text = node.as_string()) {
    entry.scalar = text->get();
  } else if (const auto* integer = node.as_integer()) {
    entry.scalar = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    entry.scalar = real->get();
  } else if (const auto* flag = node.as_boolean()) {
    entry.scalar = flag->get();
  } else {
    entry.fail(name + " is a date or a time of day, which no key takes");
  }
  return entry;
}

std::string hint_for(const std::string& line) {
  if (contains(line, "“") || contains(line, "”") || contains(line, "‘") || contains(line, "’"))
    return "use straight quotes";
  if (contains(line, "\xC2\xA0")) return "it holds a no-break space";
  if (contains(line, "=") && !contains(line, "\""))
    return "text and values with units need quotes, and decimals a point";
  return "";
}

}  // namespace

Entry read_toml(const Path& path) {
  const std::string text = read_text(path, kMostConfigBytes);
  try {
    return convert(toml::parse(text), "file", [&](const toml::node& node) {
      return fmt::format("{}:{}", path.string(), node.source().begin.line);
    });
  } catch (const toml::parse_error& error) {
    std::istringstream lines(text);
    std::string line;
    for (size_t number = 0; number < error.source().begin.line; ++number) std::getline(lines, line);
    const std::string hint = hint_for(line);
    refuse("{}:{}: {}\n  {}{}", path.string(), error.source().begin.line, error.description(),
           trim(line).substr(0, 200), hint.empty() ? "" : "\n  (" + hint + ")");
  }
}

Entry parse_toml_value(const std::string& name, const std::string& text, const std::string& where) {
  try {
    const toml::table table = toml::parse("value = " + text);
    return convert(*table.get("value"), name, [&](const toml::node& /*node*/) { return where; });
  } catch (const toml::parse_error&) {
    return {name, where, Entry::Kind::scalar, text};
  }
}

}  // namespace hopscope
