// A worker's connection to the host.
#pragma once

#include "common/descriptor.hpp"
#include "common/text.hpp"
#include "protocol/conversation.hpp"

#include <deque>
#include <optional>

namespace hopscope {

class Uplink {
 public:
  // Without a host: records go to standard output, one on each line.
  Uplink() = default;
  // Takes the first of the addresses whose owner holds the key; see protocol/address.hpp. Throws
  // std::runtime_error if there is none.
  Uplink(const Strings& addresses, const std::string& key);

  // Once this returns, the kernel delivers the record even if this process is killed.
  void send(std::string_view record);
  // The next message. Nothing if none comes in time, or if the host has hung up.
  std::optional<std::string> receive(double timeout_s);
  [[nodiscard]] bool has_hung_up() const { return hung_up_; }
  // Readable when there is news from the host.
  [[nodiscard]] int descriptor() const { return hung_up_ ? -1 : socket_.get(); }

 private:
  Descriptor socket_;
  std::optional<Conversation> conversation_;
  std::deque<std::string> inbox_;
  bool hung_up_ = false;
};

}  // namespace hopscope
