// Finds the links and endpoints that lag others of their kind. It knows only numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hopscope {

struct Edge {
  uint32_t src;
  uint32_t dst;
  double speed;  // the logarithm of a figure for which more is better
};

struct Tolerance {
  double link;      // the least lag that counts, as a difference of speeds
  double endpoint;  // the same where all of an endpoint's links agree
  double sigmas;    // and how many standard deviations of the noise it must be
  bool one_kind;    // the links are known to be built alike
};

struct SlowEndpoint {
  uint32_t endpoint;
  bool sending;
  double speed;
  double usual;
};

struct SlowEdge {
  size_t edge;
  double usual;
};

struct Laggards {
  std::vector<SlowEndpoint> endpoints;
  std::vector<SlowEdge> edges;  // none that touches a slow endpoint
};

// Links between endpoints that are numbered from 0.
Laggards lagging_links(const std::vector<Edge>& edges, const Tolerance& tolerance);
// Figures that each belong to one endpoint, such as its memory's bandwidth.
std::vector<SlowEdge> lagging_members(const std::vector<double>& speeds, const Tolerance& tolerance);

// So many that chance exceeds it somewhere in `figures` normal values once in a thousand results.
double sigmas_for(size_t figures);

}  // namespace hopscope
