// Reads the structs that a plugin fills, whichever minor version it was built against.
#pragma once

#include "common/value.hpp"

#include <hopscope/abi.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace hopscope {

// Fields that the plugin's version lacks read as zero.
template <class T>
T read_sized(const T* theirs) {
  T ours{};
  std::memcpy(&ours, theirs, std::min<size_t>(theirs->size, sizeof(T)));
  return ours;
}

template <class T>
std::vector<T> read_sized(const T* first, size_t count) {
  std::vector<T> out;
  for (size_t i = 0; first != nullptr && i < count; ++i) {
    out.push_back(
        read_sized(reinterpret_cast<const T*>(reinterpret_cast<const char*>(first) + i * first->size)));
  }
  return out;
}

inline Object read_fields(hs_fields fields) {
  Object out;
  for (size_t i = 0; i < fields.count; ++i) {
    const auto& [name, value] = fields.data[i];
    if (value.type == HS_VALUE_INTEGER) out.set(name, value.integer);
    if (value.type == HS_VALUE_REAL) out.set(name, value.real);
    if (value.type == HS_VALUE_BOOL) out.set(name, value.integer != 0);
    if (value.type == HS_VALUE_TEXT) out.set(name, value.text);
  }
  // Endpoints are names, even where a plugin numbers them.
  for (const char* end : {"src", "dst"}) {
    if (out.has(end)) out.set(end, out.find(end)->str());
  }
  return out;
}

}  // namespace hopscope
