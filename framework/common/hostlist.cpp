#include "common/hostlist.hpp"

#include "common/error.hpp"
#include "common/files.hpp"

#include <unistd.h>

#include <array>
#include <cctype>
#include <unordered_set>

namespace hopscope {
namespace {

bool is_index(std::string_view text) {
  return !text.empty() && text.size() <= 9 && text.find_first_not_of(kDigits) == std::string_view::npos;
}

// "01-03,7" gives 01, 02, 03, 7.
Strings expand_ranges(std::string_view ranges) {
  Strings out;
  for (const std::string& range : split(ranges, ",")) {
    const size_t dash = range.find('-');
    const std::string first = range.substr(0, dash);
    const std::string last = dash == std::string::npos ? first : range.substr(dash + 1);
    if (!is_index(first) || !is_index(last) || std::stoul(first) > std::stoul(last))
      refuse("'{}' is not a rising range of numbers", range);
    if (out.size() + std::stoul(last) - std::stoul(first) >= kMostHosts)
      refuse("more than {} hosts", kMostHosts);
    for (auto index = std::stoul(first); index <= std::stoul(last); ++index)
      out.push_back(fmt::format("{:0{}}", index, first.size()));
  }
  if (out.empty()) refuse("empty brackets in a host list");
  return out;
}

void expand_name(const std::string& name, Strings& out) {
  const size_t open = name.find('[');
  if (open == std::string::npos) {
    if (out.size() >= kMostHosts) refuse("more than {} hosts", kMostHosts);
    out.push_back(name);
    return;
  }
  const size_t close = name.find(']', open);
  if (close == std::string::npos) refuse("'{}' lacks a closing bracket", name);
  for (const std::string& index : expand_ranges(std::string_view(name).substr(open + 1, close - open - 1))) {
    expand_name(name.substr(0, open) + index + name.substr(close + 1), out);
  }
}

}  // namespace

Strings expand_hosts(std::string_view list, bool patterns) {
  std::string separated(list);
  bool in_brackets = false;
  for (char& c : separated) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (!in_brackets && (c == ',' || std::isspace(static_cast<unsigned char>(c)) != 0)) c = '\n';
  }
  Strings names;
  for (const std::string& name : split(separated, "\n")) {
    if (std::ranges::count(name, '[') > 8) refuse("'{}' has more than 8 ranges", name);
    expand_name(name, names);
  }
  // Launchers hand names to ssh, so none may pass for an option or hold shell syntax.
  const auto allowed = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || (patterns && (c == '*' || c == '?'));
  };
  std::unordered_set<std::string> seen;
  Strings out;
  for (const std::string& name : names) {
    if (name.starts_with('-') || !std::ranges::all_of(name, allowed)) refuse("'{}' is not a host name", name);
    if (seen.insert(name).second) out.push_back(name);
  }
  return out;
}

Strings read_hosts(const std::string& list) {
  Strings names;
  // Lines of a host file may go on, as "n01:4" or "n01 slots=4" do.
  for (const std::string& line :
       list.starts_with('@') ? split(read_text(list.substr(1), 16 << 20), "\r\n") : Strings{}) {
    const Strings words = split(line.substr(0, line.find('#')));
    for (const std::string& word : words) {
      if (!contains(word, "=")) names.push_back(word.substr(0, word.find(':')));
    }
  }
  names = expand_hosts(list.starts_with('@') ? join(names, ",") : list);
  if (names.empty()) refuse("no host is named");
  return names;
}

std::string compress_hosts(Strings names) {
  std::ranges::sort(names, natural_less);
  const auto stem = [](const std::string& name) {
    return name.substr(0, name.find_last_not_of(kDigits) + 1);
  };
  const auto index = [&](const std::string& name) { return name.substr(stem(name).size()); };
  Strings groups;
  for (size_t first = 0, end = 0; first < names.size(); first = end) {
    Strings ranges;
    for (end = first;
         end < names.size() && is_index(index(names[end])) && stem(names[end]) == stem(names[first]);) {
      const std::string from = index(names[end]);
      std::string to = from;
      while (++end < names.size() &&
             names[end] == fmt::format("{}{:0{}}", stem(names[first]), std::stoul(to) + 1, from.size())) {
        to = index(names[end]);
      }
      ranges.push_back(from == to ? from : fmt::format("{}-{}", from, to));
    }
    end = std::max(end, first + 1);
    groups.push_back(end == first + 1 ? names[first]
                                      : fmt::format("{}[{}]", stem(names[first]), join(ranges, ",")));
  }
  return join(groups, ",");
}

std::string own_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool is_name_of(const std::string& listed, const std::string& hostname) {
  const std::string name = lower(listed);
  const std::string own = lower(hostname);
  return name == own || name == short_name(own) || short_name(name) == own;
}

}  // namespace hopscope
