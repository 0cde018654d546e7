// Where a person's table starts and ends in the text around it.
#pragma once

#include "import/csv_columns.hpp"
#include "import/lines.hpp"

namespace hopscope {

struct Table {
  struct Row {
    const Line* line;
    Strings cells;
  };

  const Line* header;
  char separator;
  std::vector<Column> columns;
  std::vector<Row> rows;
  std::vector<const Line*> left_out;  // between its rows
  size_t end;                         // the index of the line after its last row
};

// The table whose header is `lines[header]`, if that is one.
std::optional<Table> find_table(const std::vector<Line>& lines, size_t header);

}  // namespace hopscope
