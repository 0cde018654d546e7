#include "launch/points.hpp"

#include "common/statistics.hpp"
#include "config/catalog.hpp"
#include "result/names.hpp"

namespace hopscope {
namespace {

void set_interval(Measurement& m, const std::vector<double>& values) {
  const MedianInterval interval = median_interval(values);
  m.value = interval.median;
  m.stats->ci_low = interval.low;
  m.stats->ci_high = interval.high;
  m.stats->coverage = interval.coverage;
}

}  // namespace

Measurement measurement_in(const Object& record, const List& metrics) {
  const Object& metric = declaration_named(metrics, record.text("metric"));
  if (metric.empty())
    refuse("the plugin reported the metric '{}', which it does not declare", record.text("metric"));
  std::vector<double> values = record.numbers("samples");
  const double work = record.number("work").value_or(0);
  if (work <= 0) refuse("test {} reported a point whose `work` is not above zero", record.text("test"));
  for (double& value : values) value = metric.flag("per_second") ? work / value : value / work;
  if (values.size() != record.list("samples").size() || !std::ranges::all_of(values, is_plausible))
    refuse("test {} reported a figure that is not finite", record.text("test"));

  Measurement m{record.text("test"),
                record.text("metric"),
                metric.text("unit"),
                0,
                metric.flag("higher_is_better"),
                {choice_at<Operation>(record.integer("operation")),
                 record.flag("read_plus_written") ? Counting::read_plus_written : Counting::payload,
                 record.flag("both_directions") ? Directions::sum : Directions::one, Statistic::median,
                 choice_at<Ranks>(record.integer("ranks"))},
                record.object("at"),
                record.object("details"),
                Stats{.samples = std::ssize(values),
                      .min = std::ranges::min(values),
                      .max = std::ranges::max(values),
                      .stop = choice_at<Stop>(record.integer("stop"))}};
  set_interval(m, values);
  return m;
}

void Points::add(Measurement m) {
  ++added_;
  std::string key = point_key(m);
  if (const int earlier = seen_this_round_[key]++; earlier > 0) {
    m.at.set("duplicate", earlier);
    key = point_key(m);
  }
  if (!pooled_) return measurements_.push_back(std::move(m));

  const auto [place, is_new] = index_of_.try_emplace(std::move(key), measurements_.size());
  if (is_new) measurements_.push_back(m);
  Measurement& merged = measurements_[place->second];
  Stats& stats = *merged.stats;
  stats.launches.push_back(m.value);
  if (is_new) return;
  stats.samples += m.stats->samples;
  stats.min = std::min(stats.min, m.stats->min);
  stats.max = std::max(stats.max, m.stats->max);
  stats.stop = std::max(stats.stop, m.stats->stop);
  set_interval(merged, stats.launches);
}

}  // namespace hopscope
