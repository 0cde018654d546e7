#pragma once

#include "result/result.hpp"

#include <unordered_map>

namespace hopscope {

using Figures = std::vector<const Measurement*>;

Figures figures_of(const Run& run);

// Puts together the figures that are the same point but for the coordinates in `varying`. Groups
// and their members keep the order in which they first appear.
std::vector<Figures> group_by(const Figures& figures, std::initializer_list<std::string_view> varying);

std::vector<double> values_of(const Figures& figures);

// Each host's node type, for looking up once a figure. The result must outlive it.
class NodeTypes {
 public:
  explicit NodeTypes(const Result& result);
  // Empty for a host without one.
  [[nodiscard]] const std::string& of(std::string_view host) const;

 private:
  std::unordered_map<std::string_view, const Object*> hosts_;
};

}  // namespace hopscope
