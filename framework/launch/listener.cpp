#include "launch/listener.hpp"

#include "protocol/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include <span>
#include <system_error>

namespace hopscope {
namespace {

constexpr int kSocketKind = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
// For this process's other needs.
constexpr size_t kSpareFiles = 64;
constexpr size_t kSpareConnections = 128;

[[noreturn]] void fail(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

rlimit open_file_limits() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return files;
}

// Raises only this process's own soft limit. A worker may try several addresses at once.
void make_room_for(size_t workers) {
  rlimit files = open_file_limits();
  if (workers > Listener::most_workers())
    throw std::runtime_error(fmt::format("{} ranks need {} open files, and the limit here is {} (ulimit -Hn)",
                                         workers, workers + kSpareFiles, files.rlim_max));
  const rlim_t wanted = std::min<rlim_t>(files.rlim_max, 2 * workers + kSpareConnections + kSpareFiles);
  files.rlim_cur = std::max(files.rlim_cur, wanted);
  setrlimit(RLIMIT_NOFILE, &files);
}

// On every interface, for IPv4 and, where the kernel has it, IPv6. Port 0 is any.
Descriptor bind_tcp(int port) {
  Descriptor socket(::socket(AF_INET6, kSocketKind, 0));
  const SocketAddress any = resolve(fmt::format("{}:{}", socket ? "::" : "0.0.0.0", port)).at(0);
  if (!socket) socket = Descriptor(::socket(AF_INET, kSocketKind, 0));
  const int on = 1;
  const int off = 0;
  setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const bool bound = bind(socket.get(), any.get(), any.length) == 0 && listen(socket.get(), SOMAXCONN) == 0;
  return bound ? std::move(socket) : Descriptor();
}

Descriptor bind_tcp(const PortRange& ports) {
  for (int port = ports.first; port <= ports.last; ++port) {
    if (Descriptor socket = bind_tcp(port)) return socket;
  }
  fail(ports.last == 0
           ? "cannot open a port for the workers"
           : fmt::format("cannot open any port from {} to {} for the workers", ports.first, ports.last));
}

std::string port_of(const Descriptor& socket) {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &length);
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<sockaddr*>(&address), length, nullptr, 0, port.data(), port.size(),
              NI_NUMERICSERV);
  return port.data();
}

// Those that another host could reach this one by, in the kernel's order.
Strings own_addresses() {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) fail("cannot list this host's addresses");
  Strings addresses;
  for (const ifaddrs* one = all; one != nullptr; one = one->ifa_next) {
    if (one->ifa_addr == nullptr || (one->ifa_flags & IFF_RUNNING) == 0) continue;
    const int family = one->ifa_addr->sa_family;
    std::array<char, NI_MAXHOST> text{};
    if ((family != AF_INET && family != AF_INET6) ||
        getnameinfo(one->ifa_addr, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0)
      continue;
    const std::string address = text.data();
    if (!address.starts_with("127.") && address != "::1" && !address.starts_with("fe80:"))
      add_once(addresses, address);
  }
  freeifaddrs(all);
  return addresses;
}

}  // namespace

size_t Listener::most_workers() {
  return std::max<size_t>(open_file_limits().rlim_max, kSpareFiles) - kSpareFiles;
}

Listener::Listener(size_t workers, bool remote, const ChannelSettings& settings)
    : most_strangers_(workers + kSpareConnections), events_(epoll_create1(EPOLL_CLOEXEC)) {
  make_room_for(workers);
  addresses_.push_back("@hopscope-" + random_key().substr(0, 16));
  const SocketAddress name = resolve(addresses_.front()).front();
  Descriptor local(socket(AF_UNIX, kSocketKind, 0));
  if (bind(local.get(), name.get(), name.length) != 0 || listen(local.get(), SOMAXCONN) != 0)
    fail("cannot open a socket for the workers");
  listen_on(std::move(local));
  if (!remote) return;

  Descriptor tcp = bind_tcp(settings.ports);
  for (const std::string& host : settings.address.empty() ? own_addresses() : Strings{settings.address})
    addresses_.push_back(host + ":" + port_of(tcp));
  listen_on(std::move(tcp));
}

void Listener::listen_on(Descriptor socket) {
  watch(EPOLL_CTL_ADD, socket.get(), next_connection_++, EPOLLIN);
  listening_.push_back(std::move(socket));
}

void Listener::watch(int operation, int socket, uint64_t tag, uint32_t events) {
  epoll_event event{events, {.u64 = tag}};
  if (epoll_ctl(events_.get(), operation, socket, &event) != 0) fail("cannot watch a worker's connection");
}

void Listener::step(const Handlers& handlers) {
  std::array<epoll_event, 256> ready{};
  const int count = std::max(0, epoll_wait(events_.get(), ready.data(), ready.size(), 0));
  for (const epoll_event& event : std::span(ready).first(static_cast<size_t>(count))) {
    const Connection connection = event.data.u64;
    if (connection < listening_.size()) accept_from(listening_[connection].get());
    const auto found = peers_.find(connection);
    if (found == peers_.end()) continue;
    if ((event.events & EPOLLOUT) != 0) write(connection, found->second);
    if (read(connection, found->second, handlers)) continue;
    peers_.erase(found);
    if (strangers_.erase(connection) == 0) handlers.closed(connection);
  }
}

void Listener::accept_from(int socket) {
  // A few at a time, so that a worker gets to show its key before a flood of strangers pushes it out.
  for (size_t accepted = 0; accepted < kSpareConnections / 8; ++accepted) {
    Descriptor peer(accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!peer && errno != EMFILE) return;
    if (!strangers_.empty() && (!peer || strangers_.size() >= most_strangers_))
      peers_.erase(strangers_.extract(strangers_.begin()).value());
    if (!peer) return;
    const Connection connection = next_connection_++;
    watch(EPOLL_CTL_ADD, peer.get(), connection, EPOLLIN);
    peers_.emplace(connection, Peer{std::move(peer), Conversation(key_, Conversation::End::host)});
    strangers_.insert(connection);
  }
}

bool Listener::read(Connection connection, Peer& peer, const Handlers& handlers) {
  static std::array<char, 1 << 16> block;
  const ssize_t count = recv(peer.socket.get(), block.data(), block.size(), 0);
  if (count <= 0) return count < 0 && errno == EAGAIN;
  const bool was_open = peer.conversation.is_open();
  std::vector<std::string> messages;
  try {
    messages = peer.conversation.receive({block.data(), static_cast<size_t>(count)});
  } catch (const Forgery&) {
    return false;
  }
  if (!was_open && peer.conversation.is_open()) {
    peer.unsent = peer.conversation.opening();
    send(connection, "");
  }
  if (!messages.empty()) strangers_.erase(connection);
  for (std::string& message : messages) handlers.message(connection, std::move(message));
  return true;
}

void Listener::write(Connection connection, Peer& peer) {
  const ssize_t count = ::send(peer.socket.get(), peer.unsent.data(), peer.unsent.size(), MSG_NOSIGNAL);
  // After an error, what the worker has sent is still to be read.
  const bool is_lost = count < 0 && errno != EAGAIN;
  peer.unsent = is_lost ? "" : peer.unsent.substr(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  watch(EPOLL_CTL_MOD, peer.socket.get(), connection, peer.unsent.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

void Listener::send(Connection connection, std::string_view message) {
  const auto found = peers_.find(connection);
  if (found == peers_.end()) return;
  found->second.unsent += found->second.conversation.seal(message);
  write(connection, found->second);
}

void Listener::hang_up(Connection connection) {
  if (const auto found = peers_.find(connection); found != peers_.end())
    shutdown(found->second.socket.get(), SHUT_WR);
}

}  // namespace hopscope
