#include "worker/probe.hpp"

#include "common/statistics.hpp"
#include "result/names.hpp"
#include "result/store.hpp"
#include "worker/abi_read.hpp"
#include "worker/limits.hpp"
#include "worker/sampler.hpp"

#include <map>
#include <utility>

namespace hopscope {
namespace {

struct Session {
  const Job& job;
  const std::function<void(const Object&)>& send;
  std::map<std::string, std::vector<hs_value>, std::less<>> params = {};
  std::string test = {};
  std::string reason = {};
  Sampled latest = {};
  std::string misuse = {};  // of the interface: it fails the run
};

Session& session_of(const hs_host* host) { return *static_cast<Session*>(host->state); }

hs_value lend(const Value& value) {
  if (const auto* text = value.as<std::string>()) return {HS_VALUE_TEXT, 0, 0, text->c_str()};
  if (const auto* flag = value.as<bool>()) return {HS_VALUE_BOOL, *flag ? 1 : 0, 0, nullptr};
  if (const auto* integer = value.as<int64_t>()) return {HS_VALUE_INTEGER, *integer, 0, nullptr};
  return {HS_VALUE_REAL, 0, value.number().value_or(0), nullptr};
}

size_t param(const hs_host* host, const char* name, const hs_value** values) noexcept {
  Session& session = session_of(host);
  const Value* given = session.job.params.find(name);
  if (given == nullptr) return 0;
  std::vector<hs_value>& lent = session.params[name];
  if (lent.empty()) {
    for (const Value& item : session.job.params.list(name)) lent.push_back(lend(item));
    if (lent.empty()) lent.push_back(lend(*given));
  }
  *values = lent.data();
  return lent.size();
}

int sample(const hs_host* host, const hs_loop* loop, hs_samples* out) noexcept {
  Session& session = session_of(host);
  const hs_loop theirs = read_sized(loop);
  if (theirs.time == nullptr || out->size == 0) {
    session.misuse = "sample() needs hs_loop's `size` and `time`, and hs_samples' `size`";
    return 0;
  }
  auto sampled = sample_loop(theirs, session.job.rule);
  if (!sampled) return 0;
  if (sampled->iterations == kMostIterations && theirs.max_iterations == 0) {
    session.misuse =
        "the loop's time does not grow with `iterations`: it ignores them, or the compiler removed the "
        "operation";
    return 0;
  }
  const Sampled& latest = session.latest = std::move(*sampled);
  const hs_samples ours{out->size,         latest.stop,          latest.values.data(), latest.values.size(),
                        latest.iterations, median(latest.values)};
  std::memcpy(out, &ours, std::min<size_t>(ours.size, sizeof ours));
  return 1;
}

void report(const hs_host* host, const hs_point* their_point, const hs_samples* their_samples) noexcept {
  Session& session = session_of(host);
  const hs_point point = read_sized(their_point);
  const hs_samples samples = read_sized(their_samples);
  if (point.size == 0 || samples.size == 0)
    session.misuse = "report() needs hs_point's and hs_samples' `size`";
  if (point.size == 0 || samples.count == 0) return;
  session.send({{"type", "point"},
                {"test", session.test},
                {"metric", point.metric},
                {"work", point.work},
                {"operation", point.operation},
                {"read_plus_written", (point.counting & HS_COUNT_READ_PLUS_WRITTEN) != 0},
                {"both_directions", (point.counting & HS_COUNT_BOTH_DIRECTIONS) != 0},
                {"ranks", point.ranks},
                {"at", read_fields(point.at)},
                {"details", read_fields(point.details)},
                {"stop", samples.stop},
                {"samples", std::vector(samples.values, samples.values + samples.count)}});
}

void fact(const hs_host* host, const char* kind, hs_fields fields) noexcept {
  const Session& session = session_of(host);
  Object fact{{"kind", kind}};
  if (fact.text("kind") == "corruption") fact.set("test", session.test);
  session.send({{"type", "fact"}, {"fact", fact.merge(read_fields(fields).without({"kind"}))}});
}

void finding(const hs_host* host, const hs_finding* theirs) noexcept {
  const hs_finding given = read_sized(theirs);
  const auto text = [](const char* maybe) { return Value(maybe).str(); };
  Finding finding{.id = text(given.id),
                  .severity = choice_at<Severity>(given.severity),
                  .confidence = choice_at<Confidence>(given.confidence),
                  .summary = text(given.summary),
                  .at = read_fields(given.at)};
  for (const hs_cause& cause : read_sized(given.causes, given.cause_count)) {
    finding.causes.push_back({text(cause.id), text(cause.text), text(cause.check), text(cause.fix)});
  }
  session_of(host).send({{"type", "finding"}, {"finding", to_object(finding)}});
}

void reason(const hs_host* host, const char* text) noexcept { session_of(host).reason = Value(text).str(); }
uint64_t memory_available(const hs_host* /*host*/) noexcept { return available_memory_bytes(); }
const void* extension(const hs_host* /*host*/, const char* /*name*/) noexcept { return nullptr; }

}  // namespace

bool run_probe(const hs_plugin& plugin, const Job& job, const std::function<void(const Object&)>& send) {
  Session session{job, send};
  const hs_host host{sizeof(hs_host), HS_ABI_MAJOR,     HS_ABI_MINOR, &session, job.verify ? 1U : 0U,
                     param,           sample,           report,       fact,     finding,
                     reason,          memory_available, extension};
  const auto take_reason = [&] {
    return session.reason.empty() ? "the plugin gave no reason" : std::exchange(session.reason, {});
  };
  const auto finish = [&](Status status, const std::string& why) {
    send({{"type", "done"}, {"status", name_of(status)}, {"reason", why}});
    return status != Status::failed;
  };

  const int started = plugin.start != nullptr ? plugin.start(&host) : HS_OK;
  if (started != HS_OK && started != HS_SKIPPED) return finish(Status::failed, take_reason());
  Strings why_skipped;
  bool any_ran = false;
  if (started == HS_SKIPPED) why_skipped.push_back(take_reason());
  for (const std::string& test : started == HS_OK ? job.tests : Strings{}) {
    session.test = test;
    send({{"type", "phase"}, {"phase", "measuring"}, {"test", test}});
    const int outcome = plugin.run(&host, test.c_str());
    if (!session.misuse.empty()) return finish(Status::failed, test + ": " + session.misuse);
    if (outcome != HS_OK && outcome != HS_SKIPPED) return finish(Status::failed, test + ": " + take_reason());
    any_ran |= outcome == HS_OK;
    if (outcome == HS_OK) continue;
    const std::string why = take_reason();
    add_once(why_skipped, why);
    send({{"type", "fact"}, {"fact", Object{{"kind", "skipped_test"}, {"test", test}, {"reason", why}}}});
  }
  send({{"type", "phase"}, {"phase", "shutdown"}});
  if (plugin.stop != nullptr) plugin.stop(&host);
  return any_ran ? finish(Status::ok, "") : finish(Status::skipped, join(why_skipped, "; "));
}

}  // namespace hopscope
