// What a table's columns turn out to be, once they are seen beside each other and with their cells.
#pragma once

#include "common/text.hpp"
#include "import/csv_columns.hpp"

namespace hopscope {

// `element_bytes` makes sizes of counts of elements. Returns what the person should be told, or
// throws InputError, with `where`, if the figures could mean two things.
Strings settle_roles(const std::string& where, std::vector<Column>& columns,
                     const std::vector<Strings>& cells, std::optional<double> element_bytes);

}  // namespace hopscope
