#include "report/html.hpp"

#include "common/hostlist.hpp"
#include "report/comparison_text.hpp"
#include "report/gallery.hpp"
#include "report/words.hpp"
#include "result/names.hpp"

#include <map>
#include <ostream>

namespace hopscope {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>hopscope report</title>
<style>
body{font:15px/1.45 system-ui,sans-serif;color:#1b1f24;background:#fff;max-width:1200px;margin:0 auto;padding:1em 1.5em 3em;overflow-wrap:anywhere}
h1{font-size:1.35em;padding:.5em .8em;margin:.4em 0;background:#f3f5f7;border-left:6px solid var(--c)}
h2{font-size:1.15em;margin:1.6em 0 .2em;border-bottom:1px solid #d8dde3}h3{margin:0;font-size:1.05em}
p,ul,ol{margin:.45em 0}ul,ol{padding-left:1.3em}.dim,figcaption,small{color:#57606a}
.critical,.at_fault{--c:#D55E00}.warning,.no_verdict{--c:#E69F00}.info{--c:#56B4E9}.healthy{--c:#009E73}
.finding,.plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr));gap:.5em 2em;align-items:start}
.finding{border-left:6px solid var(--c);padding:.3em 0 .3em 1em;margin:1.3em 0}
figure{margin:.4em 0;max-width:600px;break-inside:avoid}figcaption{font-size:.85em}
svg{width:100%;font-size:11px}text{fill:#39414a}.cell{font-size:9.5px;text-anchor:middle;pointer-events:none}
.grid{stroke:#e4e8ec}.mark{stroke:#1b1f24;stroke-dasharray:3 3}.gap{stroke:#fff;stroke-width:3}
.flag{fill:none;stroke:#D55E00;stroke-width:2.5}circle:hover,rect[fill]:hover{stroke:#000;stroke-width:2}
.legend{font-size:.8em;display:flex;flex-wrap:wrap;gap:.1em 1em;align-items:center;justify-content:center}
.legend i{display:inline-block;width:1.6em;margin:0 .4em .25em 0}
table{border-collapse:collapse;font-size:.9em}td,th{padding:.15em .8em .15em 0;text-align:left;border-bottom:1px solid #e4e8ec}
</style>
)";
constexpr size_t kMostFindings = 40;
constexpr size_t kMostRuns = 60;

std::string element(std::string_view tag, std::string_view text, std::string_view classes = "") {
  return text.empty()
             ? ""
             : fmt::format("<{0}{1}>{2}</{0}>\n", tag,
                           classes.empty() ? "" : fmt::format(" class=\"{}\"", classes), escaped(text));
}

std::string bullets(const Strings& items) {
  std::string html;
  for (const std::string& item : items) html += element("li", item);
  return html.empty() ? "" : "<ul>" + html + "</ul>";
}

std::string finding_text(const Result& result, const Finding& finding) {
  std::string html = fmt::format("<div><h3>{}: {} <small>{}</small></h3>", name_of(finding.severity),
                                 escaped(finding.id), escaped(qualifiers(result, finding)));
  html += element("p", finding.summary) + bullets(finding.evidence) +
          element("p", finding.normal.empty() ? "" : "Normal: " + finding.normal, "dim");
  std::string causes;
  for (const Cause& cause : finding.causes) {
    causes += fmt::format("<li><b>{}</b> {}", escaped(cause_title(cause)), escaped(cause.text));
    if (cause.verdict == Verdict::ruled_out) continue;
    causes += element("div", cause.check.empty() ? "" : "Check: " + cause.check, "dim") +
              element("div", cause.fix.empty() ? "" : "Fix: " + cause.fix, "dim");
  }
  if (!finding.advice.empty()) html += "<p><b>Advice:</b> " + escaped(finding.advice) + "</p>";
  if (!causes.empty())
    html += fmt::format("<details{}><summary>Causes</summary><ol>{}</ol></details>",
                        finding.severity == Severity::info ? "" : " open", causes);
  return html + "</div>";
}

std::string conditions(const Run& run) {
  Strings lines{Value(run.params).str(), Value(run.settings).str(), Value(run.environment).str()};
  for (const Object& fact : run.facts) {
    if (lines.size() < 24 && fact.text("kind") != "link")
      lines.push_back(fact.text("kind") + ": " + Value(fact.without({"kind"})).str());
  }
  std::erase(lines, "");
  return "<details class=\"dim\"><summary>Settings and conditions</summary>" + bullets(lines) +
         "</details>\n";
}

std::string hosts_of(const Result& result) {
  std::string html;
  for (const auto& [description, names] : hosts_by_description(result))
    html += element("div", compress_hosts(names) + (description.empty() ? "" : ": " + description), "dim");
  return html + element("div", fmt::format("hopscope {}, {}", result.version, result.created), "dim");
}

}  // namespace

void write_html(std::ostream& out, const Result& result, const Judgement& judgement) {
  const char* outcome = judgement.outcome == Outcome::healthy    ? "healthy"
                        : judgement.outcome == Outcome::at_fault ? "at_fault"
                                                                 : "no_verdict";
  out << kHead << element("h1", verdict_line(result, judgement), outcome) << hosts_of(result)
      << bullets(result.notes);
  if (!judgement.failed_hosts.empty())
    out << element("p", "Failed nodes: " + compress_hosts(judgement.failed_hosts));
  std::map<const Run*, Gallery> galleries;
  const auto gallery = [&](const Run& run) -> const Gallery& {
    return galleries.try_emplace(&run, result, run).first->second;
  };
  for (size_t i = 0; i < result.findings.size(); ++i) {
    const Finding& finding = result.findings[i];
    const Run* run = run_named(result, finding.run);
    out << "<section class=\"finding " << name_of(finding.severity) << "\">" << finding_text(result, finding)
        << (run != nullptr && i < kMostFindings ? gallery(*run).plot_for(finding) : "") << "</section>\n";
  }
  out << element("p", result.checked.empty() ? "" : "Checked: " + join(result.checked, "; "), "dim");
  size_t shown = 0;
  for (const Run& run : result.runs) {
    if (is_experiment(run) && run.experiment.text("role") != "variant") continue;
    out << element("h2", run.name) << element("p", describe_run(run), "dim");
    if (++shown <= kMostRuns)
      out << "<div class=\"plots\">" << gallery(run).all_plots() << "</div>" << conditions(run);
  }
  out << "</html>\n";
}

void write_comparison_html(std::ostream& out, const Result& before, const Result& after,
                           const Comparison& comparison) {
  out << kHead
      << element("h1", comparison_summary(comparison),
                 comparison.count(Shift::slower) > 0 ? "at_fault" : "info")
      << element("h2", "What differed")
      << (comparison.differences.empty() ? element("p", "Nothing in the recorded conditions.")
                                         : bullets(comparison.differences));
  for (const Run& run : after.runs) {
    const auto in_run = std::ranges::find(comparison.points, &run, &PointShift::run);
    if (in_run == comparison.points.end()) continue;
    const auto holds = [&](const Run& earlier) {
      return !earlier.measurements.empty() && in_run->before >= earlier.measurements.data() &&
             in_run->before <= &earlier.measurements.back();
    };
    const std::string plots =
        Gallery(after, run).overlays(Gallery(before, *std::ranges::find_if(before.runs, holds)));
    if (!plots.empty()) out << element("h2", run.name) << "<div class=\"plots\">" << plots << "</div>";
  }
  out << element("h2", "Points, the largest changes first") << "<table>";
  const auto rows = comparison_rows(comparison, 500);
  for (const Strings& row : rows) {
    out << "<tr>";
    for (const std::string& cell : row) out << element(&row == rows.data() ? "th" : "td", cell);
  }
  out << "</table>"
      << element("p", comparison.only_before.empty()
                          ? ""
                          : "Only before: " + join_some(comparison.only_before, 20))
      << element("p",
                 comparison.only_after.empty() ? "" : "Only after: " + join_some(comparison.only_after, 20))
      << "</html>\n";
}

}  // namespace hopscope
