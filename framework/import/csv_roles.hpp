// What a table's columns turn out to be, once they are seen beside each other and with their cells.
#pragma once

#include "common/text.hpp"
#include "import/csv_columns.hpp"

namespace hopscope {

// `element_bytes` makes sizes of counts of elements. Returns what the person should be told.
Strings settle_roles(std::vector<Column>& columns, const std::vector<Strings>& cells,
                     std::optional<double> element_bytes);

}  // namespace hopscope
