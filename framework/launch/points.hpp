// From the raw samples that plugins send to figures with intervals.
#pragma once

#include "result/result.hpp"

#include <unordered_map>

namespace hopscope {

// `metrics` are those that the plugin may use. Throws InputError if the record cannot be a figure.
Measurement measurement_in(const Object& record, const List& metrics);

// A run's figures, each pooled over the launches that measured it.
class Points {
 public:
  explicit Points(bool pooled) : pooled_(pooled) {}

  void begin_round() { seen_this_round_.clear(); }
  // A point that comes twice in a round is two points, told apart by the coordinate "duplicate".
  void add(Measurement m);
  [[nodiscard]] size_t added() const { return added_; }
  std::vector<Measurement> take() { return std::move(measurements_); }

 private:
  bool pooled_;
  size_t added_ = 0;
  std::vector<Measurement> measurements_;
  std::unordered_map<std::string, size_t> index_of_;
  std::unordered_map<std::string, int> seen_this_round_;
};

}  // namespace hopscope
