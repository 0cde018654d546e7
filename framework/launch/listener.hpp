// The host's end of the channel: a connection from each worker. What a launcher does to its tasks'
// output cannot touch it.
#pragma once

#include "common/descriptor.hpp"
#include "config/site.hpp"
#include "protocol/conversation.hpp"

#include <functional>
#include <map>
#include <set>

namespace hopscope {

class Listener {
 public:
  using Connection = uint64_t;
  struct Handlers {
    std::function<void(Connection, std::string message)> message;
    std::function<void(Connection)> closed;  // only for a connection that has had a message
  };

  // Opens a TCP port only if workers are `remote`. Throws std::runtime_error if it cannot, or if this
  // process may not have so many connections.
  Listener(size_t workers, bool remote, const ChannelSettings& settings);

  // At once: each is an open file.
  static size_t most_workers();

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const Strings& addresses() const { return addresses_; }
  // Readable when step() has work.
  [[nodiscard]] int descriptor() const { return events_.get(); }

  // Accepts, reads and writes what is ready, and never waits. Handlers hear only of holders of the key.
  void step(const Handlers& handlers);
  // These do nothing if the connection has closed.
  void send(Connection connection, std::string_view message);
  void hang_up(Connection connection);

 private:
  struct Peer {
    Descriptor socket;
    Conversation conversation;
    std::string unsent = {};
  };

  void listen_on(Descriptor socket);
  void accept_from(int socket);
  // Returns false if the connection is over.
  bool read(Connection connection, Peer& peer, const Handlers& handlers);
  void write(Connection connection, Peer& peer);
  void watch(int operation, int socket, uint64_t tag, uint32_t events);

  std::string key_ = random_key();
  size_t most_strangers_;
  Strings addresses_;
  Descriptor events_;
  std::vector<Descriptor> listening_;  // their tags in `events_` are their places here
  std::map<Connection, Peer> peers_;
  std::set<Connection> strangers_;  // those that have not shown the key yet, oldest first
  Connection next_connection_ = 0;
};

}  // namespace hopscope
