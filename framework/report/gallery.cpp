#include "report/gallery.hpp"

#include "common/statistics.hpp"
#include "common/units.hpp"
#include "result/names.hpp"

#include <map>
#include <set>

namespace hopscope {
namespace {

constexpr size_t kMostCurves = 7;  // a colour each
constexpr size_t kMostBars = 32;
constexpr size_t kMostPlots = 24;

std::string caption_of(const Figures& figures, const Object& shared) {
  Strings conventions;
  for (const Measurement* m : figures) add_once(conventions, unusual_conventions(m->conventions));
  if (conventions.size() > 1) conventions = {"conventions differ: see the CSV"};
  Strings parts{figures.front()->metric, describe(shared), conventions.front()};
  std::erase(parts, "");
  return join(parts, "; ");
}

// GPUs under one switch or bridge go together, as do cores under one cache and hosts of one type.
std::map<std::string, std::string> groups_of(const Result& result, const Matrix& matrix) {
  std::map<std::string, std::string> group;
  for (const Object& host : result.hosts) group[host.text("name")] = host.text("node_type");
  if (!matrix.cells.front()->at.has("link_class")) return group;
  for (const std::string& name : matrix.sources) group[name] = name;
  for (const Measurement* m : matrix.cells) {
    const std::string& kind = m->at.text("link_class");
    std::string& first = group[m->at.text("dst")];
    const bool near = kind.starts_with("NV") || kind == "PIX" || kind == "PXB" || kind == "same_cache";
    if (near && (first.empty() || natural_less(m->at.text("src"), first))) first = m->at.text("src");
  }
  return group;
}

}  // namespace

std::string Gallery::figure(const std::string& plot, const std::string& caption) const {
  return plot.empty() ? ""
                      : fmt::format("<figure><figcaption>{} <b>{}</b></figcaption>{}</figure>\n",
                                    escaped(caption), name_of(run_.source), plot);
}

std::vector<Gallery::Curves> Gallery::curves_by_plot() const {
  std::vector<Curves> plots;
  for (const Curve& curve : views_.curves) {
    const auto fits = [&](const Curves& plot) {
      return plot.size() < kMostCurves && plot.front()->axis == curve.axis &&
             plot.front()->points.front()->metric == curve.points.front()->metric;
    };
    const auto found = std::ranges::find_if(plots, fits);
    (found != plots.end() ? *found : plots.emplace_back()).push_back(&curve);
  }
  return plots;
}

std::string Gallery::curves(const Curves& curves, const Gallery* before) const {
  const std::string& axis = curves.front()->axis;
  Figures figures;
  for (const Curve* curve : curves) figures.insert(figures.end(), curve->points.begin(), curve->points.end());
  const Object shared = common_coordinates(figures);
  std::vector<Series> series;
  for (size_t i = 0; i < curves.size(); ++i) {
    const Measurement& first = *curves[i]->points.front();
    const std::string label = join(label_of(first, shared, axis));
    for (size_t k = 0; before != nullptr && k < before->views_.curves.size(); ++k) {
      const Figures& earlier = before->views_.curves[k].points;
      if (point_key(*earlier.front(), {axis}) == point_key(first, {axis}))
        series.push_back({label + " before", earlier, i, true});
    }
    series.push_back({before != nullptr ? label + " after" : label, curves[i]->points, i});
  }
  std::vector<Mark> steps;
  for (const Finding& finding : result_.findings) {
    const bool on_axis =
        axis == "bytes" ? finding.id == "size.step" : axis == "ranks" && finding.id == "collective.cliff";
    if (on_axis && finding.run == run_.name && finding.at.number(axis) > 0 && steps.size() < 4) {
      steps.push_back({*finding.at.number(axis), (axis == "bytes" ? "step at " : "cliff at ") +
                                                     coordinate_text({axis, *finding.at.find(axis)})});
    }
  }
  std::vector<Mark> bounds;
  for (const Expectation& limit : run_.expectations) {
    if (bounds.size() >= 2 ||
        std::ranges::none_of(figures, [&](const Measurement* m) { return selects(limit, *m); }))
      continue;
    if (const auto bound = limit.min ? limit.min : limit.max)
      bounds.push_back(
          {*bound, fmt::format("limit {} {}", human(*bound, limit.unit), describe(limit.at.only({axis})))});
  }
  return figure(curve_plot(series, axis, steps, bounds), caption_of(figures, shared));
}

std::string Gallery::matrix(const Matrix& matrix, const std::vector<Link>& marked) const {
  auto group = groups_of(result_, matrix);
  return figure(
      heat_map(
          matrix, [&](const std::string& name) { return group[name]; }, marked),
      matrix.cells.front()->test + " " + caption_of({matrix.cells.front()}, matrix_coordinates(matrix)));
}

std::string Gallery::bars(Figures figures) const {
  std::string caption = caption_of(figures, common_coordinates(figures));
  if (figures.size() > kMostBars) {
    caption += fmt::format("; the worst {} of {}, whose median is {}", kMostBars, figures.size(),
                           human(median(values_of(figures)), figures.front()->unit));
    std::ranges::stable_sort(figures, {},
                             [](const Measurement* m) { return m->higher_is_better ? m->value : -m->value; });
    figures.resize(kMostBars);
  }
  return figure(bar_chart(figures), caption);
}

std::string Gallery::all_plots() const {
  std::vector<std::function<std::string()>> plots;
  for (const Curves& plot : curves_by_plot()) plots.emplace_back([this, plot] { return curves(plot); });
  for (const Matrix& one : views_.matrices) plots.emplace_back([&] { return matrix(one, {}); });
  // A GPU's own memory would flatten the bars of its links, and a fleet gets a chart for each figure.
  std::map<std::string, Figures> charts;
  for (const Figures& fleet : group_by(views_.singles, {"host"})) {
    const Measurement& m = *fleet.front();
    Figures& chart = charts[fleet.size() > 1 ? point_key(m, {"host"})
                                             : m.metric + (m.at.text("path") == "local" ? " local" : "")];
    chart.insert(chart.end(), fleet.begin(), fleet.end());
  }
  for (const auto& chart : charts) plots.emplace_back([&] { return bars(chart.second); });
  std::string html;
  for (size_t i = 0; i < std::min(plots.size(), kMostPlots); ++i) html += plots[i]();
  return plots.size() <= kMostPlots
             ? html
             : html + fmt::format("<p>{} left out; the CSV report has every figure.</p>",
                                  count_of(plots.size() - kMostPlots, "more plot"));
}

std::string Gallery::overlays(const Gallery& before) const {
  std::string html;
  const auto plots = curves_by_plot();
  for (size_t i = 0; i < std::min(plots.size(), kMostPlots); ++i) html += curves(plots[i], &before);
  return html;
}

std::string Gallery::plot_for(const Finding& finding) const {
  const std::string& endpoint = finding.at.text("endpoint");
  std::vector<Link> marked = finding.links;
  for (const Link& link : finding.id.starts_with("p2p.") ? finding.links : std::vector<Link>{})
    marked.push_back({link[1], link[0]});
  const std::set<Link> concerned(marked.begin(), marked.end());
  // The matrix in which the finding's links stand out most; rates rather than latencies.
  const Matrix* telling = nullptr;
  double lowest = 1e300;
  for (const Matrix& one : views_.matrices) {
    Figures theirs = one.cells;
    std::erase_if(theirs, [&](const Measurement* m) {
      return m->at.text("src") != endpoint && m->at.text("dst") != endpoint &&
             !concerned.contains({m->at.text("src"), m->at.text("dst")});
    });
    const Measurement& like = *one.cells.front();
    const bool staged = finding.id == "p2p.shared_uplink" || finding.id == "p2p.unavailable";
    if (theirs.empty() || (like.at.has("peer_access") && like.at.flag("peer_access") == staged)) continue;
    const double share = like.higher_is_better ? quantile(values_of(theirs), 0.25) /
                                                     std::max(median(values_of(one.cells)), 1e-30)
                                               : 1e9;
    if (share < lowest) telling = &one;
    lowest = std::min(lowest, share);
  }
  if (telling != nullptr) return matrix(*telling, marked);

  const bool scaling = finding.id.starts_with("collective.");
  for (const Curves& plot : curves_by_plot()) {
    const auto shows_it = [&](const Curve* curve) {
      const Measurement& m = *curve->points.front();
      return scaling ? m.metric == "latency"
             : finding.id == "shm.copy_bound"
                 ? m.unit == "B/s"
                 : m.test == finding.at.text("test") && finding.at.includes(m.at.without({"bytes"}));
    };
    if (std::ranges::any_of(plot, shows_it)) return curves(plot);
  }
  Figures related = views_.singles;
  std::erase_if(related,
                [&](const Measurement* m) { return m->unit != "B/s" || m->at.text("path") == "local"; });
  return related.size() > 1 && (finding.id == "shm.copy_bound" || !endpoint.empty()) ? bars(related) : "";
}

}  // namespace hopscope
