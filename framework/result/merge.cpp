#include "result/merge.hpp"

#include <set>

namespace hopscope {

void merge(Result from, Result& into) {
  if (into.runs.empty() && !from.created.empty()) into.created = from.created;
  std::set<std::string> taken;
  for (const Run& run : into.runs) taken.insert(run.name);
  std::string suffix;
  for (int copy = 2;
       std::ranges::any_of(from.runs, [&](const Run& run) { return taken.contains(run.name + suffix); });
       ++copy)
    suffix = copy_suffix(copy);
  for (Run& run : from.runs) {
    run.name += suffix;
    for (Finding& finding : run.findings) finding.run = run.name;
    if (const std::string of = run.experiment.text("of"); !of.empty() && !suffix.empty()) {
      const std::string about = run.experiment.text("about");
      if (about.starts_with(of + "/")) run.experiment.set("about", of + suffix + about.substr(of.size()));
      run.experiment.set("of", of + suffix);
    }
    into.runs.push_back(std::move(run));
  }
  std::set<std::string> hosts;
  for (const Object& host : into.hosts) hosts.insert(host.text("name"));
  std::ranges::copy_if(from.hosts, std::back_inserter(into.hosts),
                       [&](const Object& host) { return hosts.insert(host.text("name")).second; });
  into.assumptions = from.assumptions.merge(into.assumptions);
  std::ranges::move(from.notes, std::back_inserter(into.notes));
}

}  // namespace hopscope
