#include "common/units.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <span>

namespace hopscope {
namespace {

struct Scale {
  std::string_view name;
  double factor;
};

constexpr std::array<Scale, 5> kBinary{
    {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}}};
constexpr std::array<Scale, 5> kDecimal{{{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}}};
constexpr std::array<Scale, 4> kTimes{{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}}};

std::optional<double> byte_factor(const std::string& name) {
  for (const Scale& scale : kBinary) {
    if (name == lower(scale.name)) return scale.factor;
  }
  for (const Scale& scale : kDecimal) {
    const std::string prefix = lower(scale.name);
    if (name == prefix + "b" || name == prefix + "byte" || name == prefix + "bytes") return scale.factor;
    if (name == prefix + "bit" || name == prefix + "bits") return scale.factor / 8;
  }
  return std::nullopt;
}

std::optional<Unit> rate_unit(std::string_view amount) {
  for (const Scale& scale : kDecimal) {
    if (amount == std::string(scale.name) + "b") return Unit{"B/s", scale.factor / 8};
    if (amount == scale.name) return Unit{"1/s", scale.factor};
  }
  if (has({"1", "msg", "msgs", "messages", "ops"}, lower(amount))) return Unit{"1/s", 1};
  if (const auto factor = byte_factor(lower(amount))) return Unit{"B/s", *factor};
  return std::nullopt;
}

std::string digits(double value) {
  const double size = std::abs(value);
  if (size >= 1e7 || (size < 1e-3 && size > 0)) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value,
                     size >= 99.95                 ? 0
                     : size >= 9.995               ? 1
                     : size >= 0.9995 || size == 0 ? 2
                                                   : 3);
}

const Scale& fitting(std::span<const Scale> scales, double value) {
  const Scale* best = &scales.front();
  for (const Scale& scale : scales) {
    if (std::abs(value) >= scale.factor * 0.9995) best = &scale;
  }
  return *best;
}

}  // namespace

std::optional<Unit> find_unit(std::string_view name) {
  static const std::map<std::string, double, std::less<>> seconds{
      {"ns", 1e-9},   {"nsec", 1e-9}, {"nanoseconds", 1e-9},
      {"us", 1e-6},   {"µs", 1e-6},   {"μs", 1e-6},
      {"usec", 1e-6}, {"µsec", 1e-6}, {"microseconds", 1e-6},
      {"ms", 1e-3},   {"msec", 1e-3}, {"milliseconds", 1e-3},
      {"s", 1},       {"sec", 1},     {"seconds", 1},
      {"m", 60},      {"min", 60},    {"h", 3600}};
  if (name == "M") return std::nullopt;  // a prefix without its unit, not minutes
  const std::string plain = lower(name);
  if (const auto found = seconds.find(plain); found != seconds.end()) return Unit{"s", found->second};
  if (name == plain && has({"kbps", "mbps", "gbps", "tbps"}, plain)) return std::nullopt;  // bits or bytes?
  for (const std::string_view per_second : {"/s", "/sec", "ps"}) {
    if (plain.ends_with(per_second)) return rate_unit(name.substr(0, name.size() - per_second.size()));
  }
  if (const auto factor = byte_factor(plain)) return Unit{"B", *factor};
  return std::nullopt;
}

Quantity parse_quantity(std::string_view text) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number) || std::abs(number) > 1e30)
    refuse("'{}' does not start with a number", text);
  const std::string_view name = trim(text.substr(static_cast<size_t>(end - text.data())));
  if (name.starts_with(','))
    refuse("'{}' has a comma; write decimals with a point, and no thousands separator", text);
  if (const auto unit = find_unit(name)) return {number * unit->factor, std::string(unit->base)};
  return {number, std::string(name)};
}

double parse_quantity(std::string_view text, std::string_view base) {
  const Quantity quantity = parse_quantity(text);
  if (quantity.base == base || (base == "B" && quantity.base.empty())) return quantity.value;
  static const std::map<std::string_view, std::string_view> expected{
      {"B", "a size in B, KiB, MiB or GiB (kB, MB and GB are powers of 1,000)"},
      {"s", "a time in ns, us, ms, s, min or h"},
      {"B/s", "a rate such as 10GB/s"},
      {"1/s", "a rate such as 2M/s"}};
  const auto found = expected.find(base);
  refuse("'{}' is not {}", text,
         found != expected.end() ? std::string(found->second) : fmt::format("in {}", base));
}

std::string human(double value, std::string_view base) {
  if (base == "B") {
    const Scale& scale = fitting(kBinary, value);
    return fmt::format("{:.4g} {}", value / scale.factor, scale.name);
  }
  if (base == "s") {
    const Scale& scale = fitting(kTimes, value);
    return fmt::format("{} {}", digits(value / scale.factor), scale.name);
  }
  if (base == "B/s" || base == "1/s") {
    const Scale& scale = fitting(kDecimal, value);
    return fmt::format("{} {}{}", digits(value / scale.factor), scale.name, base == "B/s" ? "B/s" : "/s");
  }
  return std::string(trim(fmt::format("{} {}", digits(value), base)));
}

std::string times(double ratio) {
  return ratio >= 9.95 ? grouped(ratio) + "x" : fmt::format("{:.1f}x", ratio);
}

std::string percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }

std::string grouped(double count) {
  return std::abs(count) < 1e18 ? fmt::to_string(fmt::group_digits(std::llround(count))) : digits(count);
}

}  // namespace hopscope
