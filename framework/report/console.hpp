// Text for a terminal. Everything goes through here, so that names from users and plugins cannot
// carry control characters to it.
#pragma once

#include "common/text.hpp"

#include <cstdint>
#include <cstdio>

namespace hopscope {

enum class Style : uint8_t { plain, bold, dim, red, yellow, green };

class Console {
 public:
  // Colour only on a terminal, and not with NO_COLOR.
  explicit Console(FILE* out);

  void line(std::string_view text = "", Style style = Style::plain) const;
  // `label` starts the first line, and the rest hang below the text.
  void paragraph(std::string_view label, std::string_view text, Style label_style = Style::plain) const;
  // The first `headers` rows are dim. The first `left` columns are aligned left, the others right.
  void table(const std::vector<Strings>& rows, size_t headers, size_t left) const;
  [[nodiscard]] size_t columns() const { return columns_; }

 private:
  [[nodiscard]] std::string styled(std::string_view text, Style style) const;

  FILE* out_;
  bool colour_;
  size_t columns_ = 110;
};

}  // namespace hopscope
