#include "protocol/address.hpp"

#include <netdb.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

namespace hopscope {
namespace {

SocketAddress copy_of(const void* address, size_t length) {
  SocketAddress copy{.length = static_cast<socklen_t>(length)};
  std::memcpy(&copy.storage, address, length);
  return copy;
}

}  // namespace

std::vector<SocketAddress> resolve(const std::string& address) {
  if (address.starts_with('@')) {
    sockaddr_un local{.sun_family = AF_UNIX, .sun_path = {}};
    const size_t name_bytes = address.copy(local.sun_path + 1, sizeof local.sun_path - 1, 1);
    return {copy_of(&local, offsetof(sockaddr_un, sun_path) + 1 + name_bytes)};
  }
  const size_t colon = address.rfind(':');
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.substr(0, colon).c_str(), address.substr(colon + 1).c_str(), &wanted, &found) != 0)
    return {};
  std::vector<SocketAddress> all;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next)
    all.push_back(copy_of(one->ai_addr, one->ai_addrlen));
  freeaddrinfo(found);
  return all;
}

}  // namespace hopscope
