// Which node type a host is, and so which plugins it runs. Types are the site file's, as objects
// with "name", "match", and any of "plugins", "env" and "hardware".
#pragma once

#include "common/value.hpp"

namespace hopscope {

struct NodeType {
  Object type;          // empty where the site declares no types
  std::string problem;  // set when the host matches none of the declared types, or several

  // The host with its "node_type" and the hardware that it "should_have".
  [[nodiscard]] Object label(const Object& host) const;
  [[nodiscard]] bool enables(const std::string& plugin) const {
    return !type.has("plugins") || has(type.strings("plugins"), plugin);
  }
  [[nodiscard]] std::string refusal(const std::string& plugin) const {
    return "node type '" + type.text("name") + "' does not enable " + plugin;
  }
};

// What types match on: this host's "name", "cpu_model" and "gpus", and its own "hostname" if that is
// not its name. Unless one is given, the name is Slurm's for it, else its hostname up to the first dot.
Object identify_host(std::string name = {});

inline const std::string& hostname_of(const Object& host) {
  return host.text(host.has("hostname") ? "hostname" : "name");
}
NodeType node_type_of(const Object& host, const List& types);

}  // namespace hopscope
