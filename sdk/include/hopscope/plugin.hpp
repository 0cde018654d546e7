// Declares a plugin in C++. Fill a hopscope::Plugin and pass it to HOPSCOPE_PLUGIN.
#pragma once

#include <hopscope/abi.h>
#include <hopscope/probe.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hopscope {

struct Test {
  const char* name;
  const char* help;
  std::function<void(Probe&)> run;
  bool on_request = false;
};

// See hs_param.
struct Param {
  const char* name;
  uint32_t type;
  const char* default_value;
  const char* help;
  bool is_list = false;
  const char* min = nullptr;
  const char* max = nullptr;
  const char* choices = nullptr;
};

// See hs_metric.
struct Metric {
  const char* name;
  const char* unit;
  bool higher_is_better = false;
  bool per_second = false;
};

// See hs_plugin.
struct Plugin {
  const char* name;
  const char* version;
  const char* description;
  std::vector<Test> tests;
  std::vector<Param> params = {};
  std::vector<Metric> metrics = {};
  uint32_t flags = 0;
  uint32_t min_ranks = 0;
  std::function<void()> check_available = {};  // throws the reason why the plugin cannot run here
  std::function<void(Probe&)> start = {};
  std::function<void(Probe&)> stop = {};
};

namespace detail {

// The C tables of the library's one plugin.
class Exported {
 public:
  explicit Exported(Plugin plugin) : plugin_(std::move(plugin)) {
    for (const Test& test : plugin_.tests)
      tests_.push_back({sizeof(hs_test), test.on_request, test.name, test.help});
    for (const Param& p : plugin_.params) {
      params_.push_back(
          {sizeof(hs_param), p.type, p.name, p.help, p.default_value, p.min, p.max, p.choices, p.is_list});
    }
    for (const Metric& m : plugin_.metrics) {
      metrics_.push_back({sizeof(hs_metric), m.higher_is_better, m.name, m.unit, m.per_second});
    }
    table_ = {sizeof(hs_plugin),
              HS_ABI_MAJOR,
              HS_ABI_MINOR,
              plugin_.flags,
              plugin_.min_ranks,
              plugin_.name,
              plugin_.version,
              plugin_.description,
              tests_.data(),
              tests_.size(),
              params_.data(),
              params_.size(),
              metrics_.data(),
              metrics_.size(),
              &unavailable,
              &start,
              &run,
              &stop,
              nullptr};
    self() = this;
  }
  [[nodiscard]] const hs_plugin* table() const { return &table_; }

 private:
  static Exported*& self() {
    static Exported* instance = nullptr;
    return instance;
  }

  static int call(const hs_host* host, const std::function<void(Probe&)>& step) noexcept {
    try {
      Probe probe(host);
      if (step) step(probe);
      return HS_OK;
    } catch (const Skip& skip) {
      host->reason(host, skip.what());
      return HS_SKIPPED;
    } catch (const std::exception& error) {
      host->reason(host, error.what());
    } catch (...) {
      host->reason(host, "the plugin threw something that is no std::exception");
    }
    return HS_FAILED;
  }

  static const char* unavailable() noexcept {
    try {
      if (self()->plugin_.check_available) self()->plugin_.check_available();
      return nullptr;
    } catch (const std::exception& error) {
      return (self()->why_unavailable_ = error.what()).c_str();
    }
  }
  static int start(const hs_host* host) noexcept { return call(host, self()->plugin_.start); }
  static void stop(const hs_host* host) noexcept { call(host, self()->plugin_.stop); }
  static int run(const hs_host* host, const char* name) noexcept {
    for (const Test& test : self()->plugin_.tests) {
      if (std::string_view(test.name) == name) return call(host, test.run);
    }
    host->reason(host, "no such test");
    return HS_FAILED;
  }

  Plugin plugin_;
  std::vector<hs_test> tests_;
  std::vector<hs_param> params_;
  std::vector<hs_metric> metrics_;
  std::string why_unavailable_;
  hs_plugin table_{};
};

}  // namespace detail
}  // namespace hopscope

#define HOPSCOPE_PLUGIN(...)                                                                 \
  extern "C" __attribute__((visibility("default"))) const hs_plugin* hopscope_plugin(void) { \
    static hopscope::detail::Exported exported{hopscope::Plugin(__VA_ARGS__)};               \
    return exported.table();                                                                 \
  }
