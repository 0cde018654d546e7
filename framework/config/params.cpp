#include "config/params.hpp"

#include "common/units.hpp"
#include "config/catalog.hpp"

#include <cmath>

namespace hopscope {
namespace {

constexpr size_t kMostValues = 4096;

class Declared {
 public:
  explicit Declared(const Object& declaration)
      : declaration_(declaration),
        type_(declaration.text("type")),
        choices_(declaration.strings("choices")) {}

  // Appends what one written value stands for.
  void read(const Value& written, List& out) const {
    const std::string text = written.str();
    if (type_ == "bool") {
      if (text != "true" && text != "false") refuse("must be true or false, not '{}'", text);
      out.emplace_back(text == "true");
    } else if (has(choices_, text) || (type_ == "text" && choices_.empty())) {
      out.emplace_back(text);
    } else if (type_ == "text" ||
               (!choices_.empty() && text.find_first_of("0123456789") == std::string::npos)) {
      refuse("'{}' is not allowed{}", text, suggest(text, choices_));
    } else if (const size_t dots = text.find(".."); dots != std::string::npos && is_whole()) {
      check_units(text.substr(0, dots), text.substr(dots + 2));
      read_range(checked(text.substr(0, dots)), checked(text.substr(dots + 2)), out);
    } else if (is_whole() && text.find('-', 1) != std::string::npos) {
      refuse("'{}' is not one value; write a range as \"{}\"", text,
             std::string(text).replace(text.find('-', 1), 1, ".."));
    } else {
      out.push_back(is_whole() ? Value(static_cast<int64_t>(checked(text))) : Value(checked(text)));
    }
  }

 private:
  [[nodiscard]] bool is_whole() const { return type_ == "integer" || type_ == "size"; }

  [[nodiscard]] double number(const std::string& text) const {
    if (type_ == "size" || type_ == "duration") return parse_quantity(text, type_ == "size" ? "B" : "s");
    const auto value = to_number(trim(text));
    if (!value) refuse("'{}' is not a number", text);
    return *value;
  }

  [[nodiscard]] double checked(const std::string& text) const {
    const double value = number(text);
    const std::string& min = declaration_.text("min");
    const std::string& max = declaration_.text("max");
    if (!min.empty() && value < number(min)) refuse("{} is below the least allowed, {}", text, min);
    if (!max.empty() && value > number(max)) refuse("{} is above the most allowed, {}", text, max);
    if (std::abs(value) > 0x1p53 || (value < 0 && (type_ == "size" || type_ == "duration")))
      refuse("{} is out of range", text);
    // "0.1MiB" is as near as bytes come; "2.5" threads or bytes is a mistake.
    if (is_whole() && value != std::floor(value) && (type_ == "integer" || value < 100))
      refuse("{} is not a whole number", text);
    return is_whole() ? std::round(value) : value;
  }

  // "16..64MiB" could start at 16 bytes or at 16 MiB; "64..4MiB" could not.
  void check_units(const std::string& first, const std::string& last) const {
    const auto bare = to_number(trim(first));
    const auto last_count = to_number(trim(last.substr(0, last.find_first_not_of("0123456789. "))));
    if (type_ == "size" && bare > 0 && last_count && number(last) != *last_count && bare <= last_count)
      refuse("give both ends of '{}..{}' their unit, as in \"1B..4MiB\"", first, last);
  }

  static void read_range(double first, double last, List& out) {
    if (first < 0 || first > last) refuse("a range must rise from zero or more");
    for (auto value = static_cast<int64_t>(first); value < static_cast<int64_t>(last);
         value = std::max<int64_t>(1, 2 * value))
      out.emplace_back(value);
    out.emplace_back(static_cast<int64_t>(last));
  }

  const Object& declaration_;
  std::string type_;
  Strings choices_;
};

List declarations_of(const Object& manifest) {
  Strings by_default;
  for (const Value& test : manifest.list("tests")) {
    if (!test.object().flag("on_request")) by_default.push_back(test.object().text("name"));
  }
  List all{Object{{"name", "tests"},
                  {"type", "text"},
                  {"list", true},
                  {"default", join(by_default, ",")},
                  {"choices", names_in(manifest.list("tests"))}}};
  all.insert(all.end(), manifest.list("params").begin(), manifest.list("params").end());
  return all;
}

// "1,2,4" is three values. "1,024" and "1,5MiB" could be one number or two.
Strings split_values(const std::string& text, bool whole_numbers) {
  Strings parts = split(text, ",");
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] != ',' || std::isdigit(text[i - 1]) == 0) continue;
    const size_t digits = std::min(text.find_first_not_of("0123456789", i + 1), text.size()) - i - 1;
    if (digits > 0 && ((parts.size() == 2 && (digits == 3 || !whole_numbers)) || text[i + 1] == '0')) {
      refuse(
          "'{}' could be one number or several; write decimals with a point and no thousands separator, or "
          "put a space after each comma",
          text);
    }
  }
  return parts;
}

Value read_values(const Entry& entry, const Object& declaration, bool is_default) {
  const Declared declared(declaration);
  const bool is_list = declaration.flag("list");
  const bool free_text = declaration.text("type") == "text" && declaration.list("choices").empty();
  List values;
  for (const Entry* item : entry.items()) {
    item->here([&] {
      if (item->kind != Entry::Kind::scalar) refuse("must be a value or a list of values");
      if (!is_list || (free_text && !is_default)) return declared.read(item->scalar, values);
      const std::string text = item->scalar.str();
      for (const std::string& part :
           is_default ? split(text, ",") : split_values(text, declaration.text("type") == "integer"))
        declared.read(part, values);
    });
    if (values.size() > kMostValues)
      entry.fail(fmt::format("{} has more than {} values", entry.name, kMostValues));
  }
  if (values.empty()) entry.fail(entry.name + " is empty");
  if (!is_list && values.size() > 1) entry.fail(entry.name + " takes one value");
  if (!is_list) return values.front();
  List unique;
  for (const Value& value : values) {
    if (std::ranges::find(unique, value) == unique.end()) unique.push_back(value);
  }
  return unique;
}

}  // namespace

Value read_declared(const Entry& entry, const Object& declaration) {
  return read_values(entry, declaration, false);
}

Strings param_names(const Object& manifest) { return names_in(declarations_of(manifest)); }

Object read_params(const Entry& table, const Object& manifest) {
  table.allow_only(param_names(manifest), manifest.text("name") + " parameter");
  Object params;
  for (const Value& item : declarations_of(manifest)) {
    const std::string& name = item.object().text("name");
    const Entry fallback{name, "the default in plugin " + manifest.text("name"), Entry::Kind::scalar,
                         item.object().text("default")};
    const Entry* given = table.find(name);
    params.set(name, read_values(given != nullptr ? *given : fallback, item.object(), given == nullptr));
  }
  return params;
}

}  // namespace hopscope
