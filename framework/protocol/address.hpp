// Where the host listens for its workers: "@NAME" is a socket in Linux's abstract namespace, which only
// this machine can reach, and "HOST:PORT" is TCP.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <vector>

namespace hopscope {

// Starts what a worker prints when it has been started but cannot reach the host.
constexpr std::string_view kCannotJoin = "hopscope-worker cannot reach hopscope";

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// None if the name is unknown.
std::vector<SocketAddress> resolve(const std::string& address);

}  // namespace hopscope
