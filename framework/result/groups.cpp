#include "result/groups.hpp"

namespace hopscope {
namespace {

// A quick yes for neighbours in a large result, which are mostly alike and list their coordinates
// in the same order. A no proves nothing.
bool plainly_alike(const Measurement& a, const Measurement& b,
                   std::initializer_list<std::string_view> varying) {
  const auto alike = [&](const Member& x, const Member& y) {
    return x.name == y.name && (std::ranges::find(varying, x.name) != varying.end() || x.value == y.value);
  };
  return a.conventions == b.conventions && a.metric == b.metric && a.test == b.test &&
         std::ranges::equal(a.at, b.at, alike);
}

}  // namespace

Figures figures_of(const Run& run) {
  Figures figures;
  figures.reserve(run.measurements.size());
  for (const Measurement& measurement : run.measurements) figures.push_back(&measurement);
  return figures;
}

std::vector<Figures> group_by(const Figures& figures, std::initializer_list<std::string_view> varying) {
  std::vector<Figures> groups;
  std::unordered_map<std::string, size_t> index_of;
  std::array<size_t, 2> recent{};
  for (const Measurement* figure : figures) {
    const auto fits = [&](size_t index) {
      return index < groups.size() && plainly_alike(*groups[index].front(), *figure, varying);
    };
    if (!fits(recent[0])) {
      std::swap(recent[0], recent[1]);
      if (!fits(recent[0]))
        recent[0] = index_of.try_emplace(point_key(*figure, varying), groups.size()).first->second;
    }
    if (recent[0] == groups.size()) groups.emplace_back();
    groups[recent[0]].push_back(figure);
  }
  return groups;
}

std::vector<double> values_of(const Figures& figures) {
  std::vector<double> values;
  values.reserve(figures.size());
  for (const Measurement* figure : figures) values.push_back(figure->value);
  return values;
}

NodeTypes::NodeTypes(const Result& result) {
  for (const Object& host : result.hosts) hosts_.try_emplace(host.text("name"), &host);
}

const std::string& NodeTypes::of(std::string_view host) const {
  static const std::string none;
  const auto found = hosts_.find(host);
  return found != hosts_.end() ? found->second->text("node_type") : none;
}

}  // namespace hopscope
