// Sorts a run's figures into the shapes in which people read them, for the terminal and for HTML.
#pragma once

#include "result/groups.hpp"

namespace hopscope {

// Figures that differ only along `axis`, in its order.
struct Curve {
  std::string axis;
  Figures points;
};

// Figures that differ only in their link.
struct Matrix {
  Strings sources;
  Strings destinations;
  Figures cells;
};

struct Views {
  std::vector<Matrix> matrices;
  std::vector<Curve> curves;
  Figures singles;
};

Views views_of(const Run& run);

// A grid of at most this many rows and columns, with the worst figure of each block of links, or null.
std::vector<Figures> worst_by_block(const Matrix& matrix, size_t most_rows, size_t most_columns);

// The coordinates that all these figures share.
Object common_coordinates(const Figures& figures);
// The test, then the values of the coordinates that are not among `shared` or `axis`.
Strings label_of(const Measurement& figure, const Object& shared, std::string_view axis = "");
// The coordinates of a matrix besides its links.
Object matrix_coordinates(const Matrix& matrix);
// "read plus written bytes, best", or nothing for a median of the payload one way.
std::string unusual_conventions(const Conventions& conventions);

}  // namespace hopscope
