// Quantities as people write and read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hopscope {

// `base` is "B", "s", "B/s" or "1/s".
struct Unit {
  std::string_view base;
  double factor;
};

// Decimal prefixes are powers of 1,000 and binary ones of 1,024. "Gb/s" and "Gbit/s" are bits.
std::optional<Unit> find_unit(std::string_view name);

struct Quantity {
  double value;      // in the base unit
  std::string base;  // empty for a bare number; an unknown unit is kept as written
};

// "4MiB", "2 us", "1.5e3". Throws InputError.
Quantity parse_quantity(std::string_view text);
// The same, but it must come in a unit of `base`.
double parse_quantity(std::string_view text, std::string_view base);

// Three significant digits: "1.23 us", "45.6 GB/s". Sizes are binary, rates decimal.
std::string human(double value, std::string_view base);
inline std::string human_bytes(double value) { return human(value, "B"); }
inline std::string human_time(double value) { return human(value, "s"); }
inline std::string human_rate(double value) { return human(value, "B/s"); }
// "2.4x", "1,850x"
std::string times(double ratio);
std::string percent(double fraction);
// "3,500"
std::string grouped(double count);

}  // namespace hopscope
