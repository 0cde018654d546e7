#include "protocol/job.hpp"

#include "common/json.hpp"

namespace hopscope {

std::string encode_job(const Job& job) {
  const Deadlines& d = job.deadlines;
  return to_json(Object{{"plugin", job.plugin},
                        {"library", job.library},
                        {"manifest_checksum", job.manifest_checksum},
                        {"mpi", job.mpi},
                        {"launched", job.launched},
                        {"ranks", job.ranks},
                        {"hosts", job.hosts},
                        {"tests", job.tests},
                        {"params", job.params},
                        {"env", job.env},
                        {"verify", job.verify},
                        {"repeated", job.repeated},
                        {"precision", job.rule.precision},
                        {"point_budget_s", job.rule.point_budget_s},
                        {"min_samples", job.rule.min_samples},
                        {"deadlines_s", std::vector{d.startup_s, d.measuring_s, d.shutdown_s, d.total_s}},
                        {"named_by_slurm", job.named_by_slurm},
                        {"names", job.names},
                        {"node_types", job.node_types},
                        {"network_model", job.network_model}});
}

Job decode_job(std::string text) {
  const Value value = parse_json(std::move(text));
  const Object& job = value.object();
  const std::vector<double> deadlines = job.numbers("deadlines_s");
  return {.plugin = job.text("plugin"),
          .library = job.text("library"),
          .manifest_checksum = job.integer("manifest_checksum"),
          .mpi = job.flag("mpi"),
          .launched = job.flag("launched"),
          .ranks = job.integer("ranks"),
          .hosts = job.integer("hosts"),
          .tests = job.strings("tests"),
          .params = job.object("params"),
          .env = job.object("env"),
          .verify = job.flag("verify"),
          .repeated = job.flag("repeated"),
          .rule = {job.number("precision").value(), job.number("point_budget_s").value(),
                   job.integer("min_samples")},
          .deadlines = {deadlines.at(0), deadlines.at(1), deadlines.at(2), deadlines.at(3)},
          .named_by_slurm = job.flag("named_by_slurm"),
          .names = job.object("names"),
          .node_types = job.list("node_types"),
          .network_model = job.object("network_model")};
}

}  // namespace hopscope
