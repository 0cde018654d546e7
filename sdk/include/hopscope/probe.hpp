// What a test is handed: its parameters, the sampler, and the way to publish figures.
#pragma once

#include <hopscope/abi.h>
#include <hopscope/fields.hpp>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hopscope {

// Thrown by a test that cannot run here. Any other exception fails the run.
struct Skip : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Keeps the compiler from dropping the computation of `value`, or the stores that it points to.
template <class T>
void keep(const T& value) {
  asm volatile("" : : "g"(value) : "memory");
}

// See hs_point.
struct Point {
  std::string metric;
  double work = 1;
  Fields at = {};
  Fields details = {};
  uint32_t operation = HS_OPERATION_OTHER;
  uint32_t counting = 0;
  uint32_t ranks = HS_RANKS_NONE;
};

// See hs_loop.
struct Loop {
  std::function<double(uint64_t iterations)> time;
  std::function<void(std::span<double>)> max_over_ranks = {};
  std::function<double()> now = {};
  double min_sample_s = 0;
  uint64_t max_iterations = 0;
};

// The loop that calls `operation` again and again under the steady clock.
template <std::invocable Operation>
Loop repeat(Operation operation) {
  return {[operation](uint64_t iterations) mutable {
    const double start_s = now_s();
    for (uint64_t i = 0; i < iterations; ++i) operation();
    return now_s() - start_s;
  }};
}

// See hs_samples. Values are seconds for one iteration, or the readings themselves for a metric that
// is no time or rate. No values means that the loop abandoned the point.
struct Samples {
  std::vector<double> values;
  uint64_t iterations = 1;
  uint32_t stop = HS_STOP_NONE;
  double median = 0;
};

struct Cause {
  std::string id;
  std::string text;
  std::string check = {};
  std::string fix = {};
};

struct Finding {
  std::string id;
  uint32_t severity = HS_SEVERITY_WARNING;
  uint32_t confidence = HS_CONFIDENCE_LIKELY;
  std::string summary;
  Fields at = {};
  std::vector<Cause> causes = {};
};

class Probe {
 public:
  explicit Probe(const hs_host* host) : host_(host) {}

  // T is an integer type (sizes are in bytes), bool, double (durations are in seconds) or
  // std::string. Values that are words, such as "auto", are left out of a list of numbers. Throws if T
  // cannot hold a value.
  template <class T>
  [[nodiscard]] std::vector<T> list(const char* name) const {
    std::vector<T> out;
    for (const hs_value& value : values(name)) {
      if constexpr (std::is_same_v<T, std::string>) {
        if (value.type == HS_VALUE_TEXT) out.emplace_back(value.text);
      } else if (value.type != HS_VALUE_TEXT) {
        out.push_back(number<T>(name, value));
      }
    }
    return out;
  }

  template <class T>
  [[nodiscard]] T get(const char* name) const {
    const std::vector<T> all = list<T>(name);
    if (all.empty()) {
      throw std::logic_error(std::string("parameter ") + name +
                             (std::is_same_v<T, std::string>
                                  ? " is a number, and was read as text"
                                  : " is a word, and was read as a number; ask has_word() first"));
    }
    return all.front();
  }

  [[nodiscard]] bool has_word(const char* name, std::string_view word) const {
    for (const std::string& given : list<std::string>(name)) {
      if (given == word) return true;
    }
    return false;
  }

  // Whether to check the data that was moved. Results call it checked only if a test has asked.
  [[nodiscard]] bool verify() const {
    if (host_->verify != 0 && !std::exchange(asked_to_verify_, true)) fact("verified", {});
    return host_->verify != 0;
  }
  [[nodiscard]] uint64_t memory_available() const { return host_->memory_available(host_); }

  // Call before allocating: it fails the run with a reason, where the kernel would kill it.
  void require_memory(uint64_t size_bytes) const {
    const uint64_t available = memory_available();
    if (size_bytes <= available) return;
    throw std::runtime_error("refused: this needs " + std::to_string(size_bytes >> 20) +
                             " MiB of memory and the job has " + std::to_string(available >> 20) +
                             " MiB; choose smaller sizes");
  }

  [[nodiscard]] Samples sample(const Loop& loop) const {
    Sampling sampling{loop, nullptr};
    const hs_loop c_loop{sizeof(hs_loop),
                         &sampling,
                         &Sampling::time,
                         loop.max_over_ranks ? &Sampling::max_over_ranks : nullptr,
                         loop.now ? &Sampling::now : nullptr,
                         loop.min_sample_s,
                         loop.max_iterations};
    hs_samples out{};
    out.size = sizeof out;
    const bool complete = host_->sample(host_, &c_loop, &out) != 0;
    if (sampling.error) std::rethrow_exception(sampling.error);
    if (!complete) return {};
    return {{out.values, out.values + out.count}, out.iterations, out.stop, out.median};
  }

  void report(const Point& point, const Samples& samples) const {
    const FieldsView at(point.at);
    const FieldsView details(point.details);
    const hs_point c_point{sizeof(hs_point), point.operation, point.metric.c_str(), point.work,
                           at.get(),         details.get(),   point.counting,       point.ranks};
    const hs_samples c_samples{sizeof(hs_samples),    samples.stop,       samples.values.data(),
                               samples.values.size(), samples.iterations, samples.median};
    host_->report(host_, &c_point, &c_samples);
  }

  // Samples `operation` and reports it.
  template <std::invocable Operation>
  void measure(const Point& point, Operation operation) const {
    report(point, sample(repeat(operation)));
  }

  void fact(const char* kind, const Fields& fields) const {
    host_->fact(host_, kind, FieldsView(fields).get());
  }

  // Sets a variable for a library that has yet to start, and adds it to the run's recorded environment.
  void set_variable(const char* name, const char* value) const {
    setenv(name, value, 1);
    fact("variable", {{"name", name}, {"value", value}});
  }

  // Reports that the data of a point arrived wrong. Call it instead of report().
  void corrupt(const Fields& at, const std::string& what) const {
    fact("corruption", at + Fields{{"what", what}});
  }

  void finding(const Finding& finding) const {
    std::vector<hs_cause> causes;
    for (const Cause& cause : finding.causes) {
      causes.push_back(
          {sizeof(hs_cause), cause.id.c_str(), cause.text.c_str(), cause.check.c_str(), cause.fix.c_str()});
    }
    const FieldsView at(finding.at);
    const hs_finding c_finding{
        sizeof(hs_finding),      finding.severity, finding.confidence, finding.id.c_str(),
        finding.summary.c_str(), at.get(),         causes.data(),      causes.size()};
    host_->finding(host_, &c_finding);
  }

 private:
  // Carries an exception from the loop around the host's C frames.
  struct Sampling {
    const Loop& loop;
    std::exception_ptr error;

    static double time(void* user, uint64_t iterations) noexcept {
      auto& self = *static_cast<Sampling*>(user);
      try {
        return self.loop.time(iterations);
      } catch (...) {
        self.error = std::current_exception();
        return -1;
      }
    }
    static void max_over_ranks(void* user, double* values, size_t count) noexcept {
      auto& self = *static_cast<Sampling*>(user);
      // After an error the other ranks may be anywhere, so waiting for them could hang.
      if (!self.error) self.loop.max_over_ranks({values, count});
    }
    static double now(void* user) noexcept { return static_cast<Sampling*>(user)->loop.now(); }
  };

  template <class T>
  static T number(const char* name, const hs_value& value) {
    if constexpr (std::is_integral_v<T>) {
      const auto narrowed = static_cast<T>(value.integer);
      if (value.type == HS_VALUE_REAL || static_cast<int64_t>(narrowed) != value.integer ||
          (std::is_unsigned_v<T> && value.integer < 0))
        throw std::range_error(std::string("parameter ") + name +
                               " does not fit the integer type that it was read as");
      return narrowed;
    } else {
      return value.type == HS_VALUE_REAL ? static_cast<T>(value.real) : static_cast<T>(value.integer);
    }
  }

  [[nodiscard]] std::span<const hs_value> values(const char* name) const {
    const hs_value* data = nullptr;
    const size_t count = host_->param(host_, name, &data);
    if (count == 0) throw std::logic_error(std::string("parameter not declared: ") + name);
    return {data, count};
  }

  const hs_host* host_;
  mutable bool asked_to_verify_ = false;
};

}  // namespace hopscope
