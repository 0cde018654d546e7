#include "protocol/job.hpp"

#include "common/json.hpp"

#include <boost/crc.hpp>

namespace hopscope {

uint32_t checksum_of(const Object& manifest) {
  const std::string text = to_json(manifest);
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

std::string encode_introduction(const Introduction& introduction) {
  return to_json(Object{{"launch", introduction.launch},
                        {"rank", introduction.rank},
                        {"hostname", introduction.hostname},
                        {"slurm_name", introduction.slurm_name},
                        {"lacks_environment", introduction.lacks_environment}});
}

Introduction decode_introduction(std::string text) {
  const Object said = parse_json(std::move(text)).object();
  return {said.integer("launch"), said.integer("rank"), said.text("hostname"), said.text("slurm_name"),
          said.flag("lacks_environment")};
}

std::string encode_briefing(const Briefing& briefing) {
  return to_json(Object{{"host_name", briefing.host_name},
                        {"speaks_for_host", briefing.speaks_for_host},
                        {"environment", briefing.environment}});
}

Briefing decode_briefing(std::string text) {
  const Object said = parse_json(std::move(text)).object();
  return {said.text("host_name"), said.flag("speaks_for_host"), said.object("environment")};
}

std::string encode_job(const Job& job) {
  const Deadlines& d = job.deadlines;
  return to_json(Object{{"plugin", job.plugin},
                        {"library", job.library},
                        {"problem", job.problem},
                        {"manifest_checksum", job.manifest_checksum},
                        {"mpi", job.mpi},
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
                        {"node_types", job.node_types},
                        {"network_model", job.network_model}});
}

Job decode_job(std::string text) {
  const Value value = parse_json(std::move(text));
  const Object& job = value.object();
  const std::vector<double> deadlines = job.numbers("deadlines_s");
  return {.plugin = job.text("plugin"),
          .library = job.text("library"),
          .problem = job.text("problem"),
          .manifest_checksum = job.integer("manifest_checksum"),
          .mpi = job.flag("mpi"),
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
          .node_types = job.list("node_types"),
          .network_model = job.object("network_model")};
}

}  // namespace hopscope
