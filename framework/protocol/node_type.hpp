// Which node type a host is, and so which plugins it runs. Types are the site file's, as objects
// with "name", "match", and any of "plugins", "env" and "hardware".
#pragma once

#include "common/value.hpp"

namespace hopscope {

struct NodeType {
  Object type;          // empty where the site declares no types
  std::string problem;  // set when the host matches none of the declared types, or several

  [[nodiscard]] bool enables(const std::string& plugin) const {
    return !type.has("plugins") || has(type.strings("plugins"), plugin);
  }
  [[nodiscard]] std::string refusal(const std::string& plugin) const {
    return "node type '" + type.text("name") + "' does not enable " + plugin;
  }
};

// This host's "name", "cpu_model" and "gpus": what types match on.
Object identify_host();

NodeType node_type_of(const Object& host, const List& types);

}  // namespace hopscope
