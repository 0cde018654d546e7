// A TOML document in which every value knows where it was written, so that any complaint about it
// can name the file and the line.
#pragma once

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/value.hpp"

namespace hopscope {

struct Entry {
  enum class Kind : uint8_t { scalar, list, table };

  std::string name = {};
  std::string where = {};  // "run.toml:12"
  Kind kind = Kind::table;
  Value scalar = {};
  std::vector<Entry> children = {};  // in the file's order; a list's carry the list's name

  // All of these throw InputError when the entry is not what is asked for.
  [[noreturn]] void fail(const std::string& message) const { refuse("{}: {}", where, message); }
  [[nodiscard]] const Entry* find(std::string_view key) const;
  [[nodiscard]] const Entry& require(std::string_view key) const;
  void allow_only(const Strings& keys, std::string_view what) const;
  [[nodiscard]] const std::vector<Entry>& members() const;
  // A list's items, or else the entry itself: one value serves wherever a list does.
  [[nodiscard]] std::vector<const Entry*> items() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] Strings texts() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] int64_t integer(int64_t min, int64_t max) const;
  [[nodiscard]] double duration_s() const;
  // 0.03 or "3%", above 0 and below 1.
  [[nodiscard]] double fraction() const;
  // A file named relative to the document.
  [[nodiscard]] Path path_from(const Path& document) const;

  // Runs `read`, and puts this entry's place and name before any InputError that it throws.
  template <class Read>
  [[nodiscard]] auto here(Read read) const {
    try {
      return read();
    } catch (const InputError& error) {
      fail(name + ": " + error.what());
    }
  }

  // Adds or replaces a member. A table is merged into a table of the same name.
  void overlay(const Entry& member);
};

Entry read_toml(const Path& path);
// A value from the command line: TOML if it is valid as such, else text.
Entry parse_toml_value(const std::string& name, const std::string& text, const std::string& where);

// A table of environment variables.
Object read_environment(const Entry& table);

}  // namespace hopscope
