// endpoint.unreachable: a named host could not be started.
#include "analysis/rule.hpp"
#include "common/hostlist.hpp"

namespace hopscope {

Diagnosis unreachable(const Result& result) {
  Strings hosts;
  Strings evidence;
  for (const Run* run : subjects(result)) {
    for (const Object* fact : facts_of(*run, "unreachable")) {
      if (has(hosts, fact->text("host"))) continue;
      hosts.push_back(fact->text("host"));
      if (evidence.size() < 3)
        evidence.push_back(fmt::format("{}: {}", fact->text("host"), fact->text("reason")));
    }
  }
  if (hosts.empty()) return {};
  Finding finding{
      .id = "endpoint.unreachable",
      .severity = Severity::critical,
      .confidence = Confidence::confirmed,
      .summary = compress_hosts(hosts) + " could not be started.",
      .evidence = evidence,
      .causes = {{"host_down", "The host is down, hung or cut off.",
                  fmt::format("ssh {0} true; sinfo -n {0}", shell_word(hosts.front())),
                  "Restart it, or leave it out of the list."},
                 {"not_installed", "The launcher cannot log in, or hopscope is not at the same path there.",
                  "Run the command that --dry-run shows by hand.",
                  "Set up logins without a password, and install hopscope on a shared path."}},
      .at = {{"endpoint", hosts.front()}, {"hosts", hosts}}};
  return {{finding}};
}

}  // namespace hopscope
