#include "worker/uplink.hpp"

#include "common/process.hpp"
#include "protocol/address.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <cstring>
#include <list>

namespace hopscope {
namespace {

// The host has several addresses, and one that leads nowhere gives no answer at all. So the next is
// tried after this long, beside those that are still open.
constexpr double kHeadStartS = 0.2;
// A firewall answers nothing either, and the host may give up on this worker before the kernel does.
constexpr double kComplainAfterS = 1.5;
constexpr double kGiveUpAfterS = 300;
// A host that takes nothing for this long is gone.
constexpr timeval kSendTimeout{60, 0};

std::string complaint(const Strings& addresses, const std::string& why) {
  Strings remote = addresses;
  std::erase_if(remote, [](const std::string& address) { return address.starts_with('@'); });
  if (remote.empty()) return fmt::format("{}: it was started on a host that was not named", kCannotJoin);
  return fmt::format("{} at {}: {}; set `address` or `ports` under [channel] in the site file", kCannotJoin,
                     join_some(remote, 3), why);
}

// Nothing at the end of the stream, or after an error.
std::optional<std::string_view> read_some(int socket) {
  static std::array<char, 1 << 16> block;
  const ssize_t count = recv(socket, block.data(), block.size(), MSG_DONTWAIT);
  if (count > 0) return std::string_view(block.data(), static_cast<size_t>(count));
  if (count == 0) errno = ECONNRESET;
  return errno == EAGAIN ? std::optional<std::string_view>("") : std::nullopt;
}

struct Attempt {
  Descriptor socket;
  Conversation conversation;
  bool has_spoken = false;

  // Call when the socket is ready. Throws the reason if this address is not the host's.
  void advance() {
    if (!std::exchange(has_spoken, true)) {
      const std::string& opening = conversation.opening();
      if (::send(socket.get(), opening.data(), opening.size(), MSG_NOSIGNAL) < 0)
        throw std::runtime_error(std::strerror(errno));
      return;
    }
    const auto bytes = read_some(socket.get());
    if (!bytes) throw std::runtime_error(std::strerror(errno));
    conversation.receive(*bytes);  // the host's first message is empty, and only shows that it has the key
  }
};

class Search {
 public:
  Search(const Strings& addresses, const std::string& key) : addresses_(addresses), key_(key) {}

  Attempt find_host() {
    const double start_s = clock_s();
    bool has_complained = false;
    while (next_ < addresses_.size() || !attempts_.empty()) {
      if (clock_s() > start_s + kGiveUpAfterS) throw std::runtime_error(complaint(addresses_, "no answer"));
      if (next_ < addresses_.size() && (attempts_.empty() || is_next_due())) try_next();
      advance_all();
      for (Attempt& attempt : attempts_) {
        if (attempt.conversation.is_trusted()) return std::move(attempt);
      }
      if (!is_connected() && clock_s() > start_s + kComplainAfterS && !std::exchange(has_complained, true))
        fmt::print(stderr, "{}\n", complaint(addresses_, "no answer"));
    }
    throw std::runtime_error(complaint(addresses_, error_));
  }

 private:
  [[nodiscard]] bool is_connected() const { return std::ranges::any_of(attempts_, &Attempt::has_spoken); }

  // What has accepted the connection is most likely the host, busy with thousands of others.
  [[nodiscard]] bool is_next_due() const {
    return clock_s() >= latest_try_s_ + (is_connected() ? 10 * kHeadStartS : kHeadStartS);
  }

  void try_next() {
    latest_try_s_ = clock_s();
    for (const SocketAddress& address : resolve(addresses_[next_++])) {
      // A local socket connects at once, or has to wait for room in the host's queue.
      const int family = address.storage.ss_family;
      Descriptor socket(
          ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | (family == AF_UNIX ? 0 : SOCK_NONBLOCK), 0));
      if (socket && (connect(socket.get(), address.get(), address.length) == 0 || errno == EINPROGRESS)) {
        attempts_.push_back({std::move(socket), Conversation(key_, Conversation::End::worker)});
      } else if (family != AF_UNIX) {
        error_ = std::strerror(errno);
      }
    }
  }

  void advance_all() {
    std::vector<pollfd> watched;
    for (const Attempt& attempt : attempts_)
      watched.push_back({attempt.socket.get(), static_cast<short>(attempt.has_spoken ? POLLIN : POLLOUT), 0});
    if (watched.empty() || poll(watched.data(), watched.size(), 50) <= 0) return;
    auto attempt = attempts_.begin();
    for (const pollfd& one : watched) {
      try {
        if (one.revents != 0) attempt->advance();
        ++attempt;
      } catch (const std::runtime_error& error) {
        error_ = error.what();
        attempt = attempts_.erase(attempt);
      }
    }
  }

  const Strings& addresses_;
  const std::string& key_;
  size_t next_ = 0;
  double latest_try_s_ = 0;
  std::list<Attempt> attempts_;
  std::string error_ = "the name is unknown here";
};

}  // namespace

Uplink::Uplink(const Strings& addresses, const std::string& key) {
  if (key.empty())
    throw std::runtime_error(
        fmt::format("{}: the launcher did not pass on the variable {}", kCannotJoin, kKeyVariable));
  Attempt found = Search(addresses, key).find_host();
  socket_ = std::move(found.socket);
  conversation_ = std::move(found.conversation);
  const int on = 1;
  fcntl(socket_.get(), F_SETFL, 0);
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &kSendTimeout, sizeof kSendTimeout);
}

void Uplink::send(std::string_view record) {
  if (!conversation_) {
    fmt::print("{}\n", record);
    std::fflush(stdout);
    return;
  }
  const std::string sealed = conversation_->seal(record);
  for (std::string_view rest = sealed; !rest.empty() && !hung_up_;) {
    const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count >= 0) rest.remove_prefix(static_cast<size_t>(count));
    hung_up_ = count < 0 && errno != EINTR;
  }
}

std::optional<std::string> Uplink::receive(double timeout_s) {
  const double until_s = clock_s() + timeout_s;
  while (conversation_ && inbox_.empty() && !hung_up_) {
    const auto bytes = read_some(socket_.get());
    hung_up_ = !bytes;
    if (!bytes) break;
    std::ranges::move(conversation_->receive(*bytes), std::back_inserter(inbox_));
    if (!bytes->empty()) continue;
    if (clock_s() >= until_s || interrupted()) break;
    wait_for_news({socket_.get()}, until_s - clock_s());
  }
  if (inbox_.empty()) return std::nullopt;
  std::string message = std::move(inbox_.front());
  inbox_.pop_front();
  return message;
}

}  // namespace hopscope
