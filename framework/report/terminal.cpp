#include "report/terminal.hpp"

#include "common/hostlist.hpp"
#include "common/units.hpp"
#include "report/tables.hpp"
#include "result/names.hpp"

#include <map>

namespace hopscope {
namespace {

constexpr size_t kMostFindings = 6;
constexpr size_t kMostRunLines = 8;

void print_hosts(const Console& console, const Result& result) {
  size_t lines = 0;
  for (const auto& [description, names] : hosts_by_description(result)) {
    if (!description.empty() && ++lines <= 4)
      console.paragraph(compress_hosts(names).substr(0, 60) + ": ", description, Style::bold);
  }
}

void print_output(const Console& console, const Run& run, bool all) {
  const auto outputs = facts_of(run, "output");
  if (!all && !outputs.empty()) return console.line("  something was printed; --all shows it", Style::dim);
  for (const Object* output : outputs) {
    console.line(output->has("from") ? fmt::format("  printed by the {}:", output->text("from"))
                                     : fmt::format("  printed by rank {} on {}:", output->integer("rank"),
                                                   output->text("host")),
                 Style::dim);
    for (const std::string& line : split(output->text("text"), "\n")) console.line("    " + line);
  }
}

void print_run(const Console& console, const Run& run, Detail detail, bool with_topology) {
  if (detail != Detail::findings) console.line();
  console.paragraph(run.name + ": ", describe_run(run),
                    run.status > Status::skipped ? Style::red : Style::bold);
  if (with_topology) print_topology(console, run);
  if (detail == Detail::findings) return;
  print_figures(console, run, detail == Detail::all);
  Strings remarks;
  std::map<std::string, Strings> skipped_on;
  for (const Object& fact : run.facts) {
    if (fact.text("kind") == "note") add_once(remarks, fact.text("text"));
    if (run.status != Status::ok) continue;
    if (fact.text("kind") == "transport" && fact.text("path") == "net" && fact.text("protocol") == "unseen")
      add_once(remarks, "no interface counted the traffic, so which one MPI took is unknown");
    if (fact.text("kind") == "skipped_test")
      add_once(remarks, fmt::format("{} skipped: {}", fact.text("test"), fact.text("reason")));
    if (fact.text("kind") == "outcome") skipped_on[fact.text("reason")].push_back(fact.text("host"));
  }
  for (const auto& [reason, hosts] : skipped_on)
    remarks.push_back(fmt::format("skipped on {}: {}", compress_hosts(hosts), reason));
  // Large jobs can take longer to start and to end than to run.
  std::map<int64_t, std::pair<double, double>> phases;
  for (const Object* fact :
       run.source == Source::measured ? facts_of(run, "conditions") : std::vector<const Object*>{}) {
    auto& [startup_s, shutdown_s] = phases[fact->integer("ranks")];
    startup_s = std::max(startup_s, fact->number("startup_s").value_or(0));
    shutdown_s = std::max(shutdown_s, fact->number("shutdown_s").value_or(0));
  }
  const bool collective =
      !run.measurements.empty() && run.measurements.front().conventions.operation == Operation::collective;
  for (const auto& [ranks, times_s] : phases) {
    if (collective)
      remarks.push_back(fmt::format("{} ranks: start-up {}, shutdown {}", ranks, human_time(times_s.first),
                                    human_time(times_s.second)));
  }
  for (const std::string& remark : remarks) console.paragraph("  ", remark);
  print_output(console, run, detail == Detail::all);
}

void print_runs(const Console& console, const Result& result, Detail detail) {
  const bool any_figure =
      std::ranges::any_of(result.runs, [](const Run& run) { return !run.measurements.empty(); });
  size_t shown = 0;
  size_t hidden = 0;
  for (const Run& run : result.runs) {
    if (is_experiment(run) && detail != Detail::all) continue;
    if (detail == Detail::findings && run.status == Status::ok && ++shown > kMostRunLines) {
      ++hidden;
    } else {
      print_run(console, run, detail, !any_figure || detail == Detail::all);
    }
  }
  if (hidden > 0)
    console.line(fmt::format("and {}; --all shows them", count_of(hidden, "more run")), Style::dim);
  for (size_t i = 0; i < result.notes.size(); ++i) {
    if (i < 12 || detail == Detail::all) console.paragraph("Note: ", result.notes[i], Style::yellow);
  }
  if (result.notes.size() > 12 && detail != Detail::all)
    console.line(fmt::format("and {}; --all shows them", count_of(result.notes.size() - 12, "more note")),
                 Style::dim);
}

void print_causes(const Console& console, const Finding& finding, bool all) {
  const bool settled = std::ranges::any_of(
      finding.causes, [](const Cause& cause) { return cause.verdict == Verdict::confirmed; });
  std::map<Verdict, Strings> passed_over;
  size_t number = 0;
  for (const Cause& cause : finding.causes) {
    if (!all && cause.verdict != Verdict::confirmed && (settled || cause.verdict == Verdict::ruled_out)) {
      passed_over[cause.verdict].push_back(cause.id);
      continue;
    }
    console.paragraph(fmt::format("  {}. ", ++number), cause_title(cause) + ": " + cause.text);
    if (!cause.check.empty() && (all || cause.verdict != Verdict::confirmed))
      console.paragraph("     check: ", cause.check, Style::dim);
    if (!cause.fix.empty() && (all || number == 1 || finding.causes.size() < 3))
      console.paragraph("     fix:   ", cause.fix, Style::dim);
  }
  for (const auto& [verdict, ids] : passed_over)
    console.paragraph(verdict == Verdict::ruled_out ? "  Ruled out: " : "  Untested: ", join(ids),
                      Style::dim);
}

void print_finding(const Console& console, const Result& result, const Finding& finding, bool all) {
  const Style style = finding.severity == Severity::critical  ? Style::red
                      : finding.severity == Severity::warning ? Style::yellow
                                                              : Style::bold;
  console.line();
  console.line(fmt::format("{}: {} ({})", name_of(finding.severity), finding.id, qualifiers(result, finding)),
               style);
  console.paragraph("  ", finding.summary);
  for (const std::string& evidence : finding.evidence) console.paragraph("  - ", evidence);
  if (!finding.normal.empty()) console.paragraph("  Normal: ", finding.normal, Style::dim);
  // What is normal needs no suspects, unless they were put to the test.
  const bool tested = std::ranges::any_of(
      finding.causes, [](const Cause& cause) { return cause.verdict != Verdict::untested; });
  if (all || tested || finding.severity != Severity::info) print_causes(console, finding, all);
  if (!finding.advice.empty()) console.paragraph("  Advice: ", finding.advice, Style::green);
}

void print_findings(const Console& console, const Result& result, bool all) {
  Strings others;
  for (size_t i = 0; i < result.findings.size(); ++i) {
    const Finding& finding = result.findings[i];

    if (all || i < kMostFindings) {
      print_finding(console, result, finding, all);
    } else {
      add_once(others, finding.id);
    }
  }
  if (others.empty()) return;
  console.line();
  console.paragraph("", fmt::format("{} ({}); --all shows them.",
                                    count_of(result.findings.size() - kMostFindings, "more finding"),
                                    join_some(others, 8)));
}

}  // namespace

void print_result(const Console& console, const Result& result, const Judgement& judgement, Detail detail) {
  print_hosts(console, result);
  print_runs(console, result, detail);
  print_findings(console, result, detail == Detail::all);
  console.line();
  // The findings have just been said in full.
  const std::string verdict = judgement.outcome == Outcome::at_fault
                                  ? "At fault: " + join(judgement.finding_ids)
                                  : verdict_line(result, judgement);
  const size_t colon = verdict.find(": ") + 2;
  const bool healthy = judgement.outcome == Outcome::healthy;
  console.paragraph(verdict.substr(0, colon), verdict.substr(colon),
                    healthy                                  ? Style::green
                    : judgement.outcome == Outcome::at_fault ? Style::red
                                                             : Style::yellow);
  if (verdict.starts_with("Healthy")) console.paragraph("Checked: ", join(result.checked, "; "), Style::dim);
  if (!judgement.failed_hosts.empty())
    console.line("Failed nodes: " + compress_hosts(judgement.failed_hosts));
}

}  // namespace hopscope
