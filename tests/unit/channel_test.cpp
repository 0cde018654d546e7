#include "common/process.hpp"
#include "launch/listener.hpp"
#include "protocol/address.hpp"
#include "worker/uplink.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <future>
#include <random>

namespace hopscope {
namespace {

using End = Conversation::End;

struct Pair {
  Conversation host;
  Conversation worker;

  Pair(const std::string& hosts_key, const std::string& workers_key)
      : host(hosts_key, End::host), worker(workers_key, End::worker) {
    host.receive(worker.opening());
    worker.receive(host.opening());
  }
};

TEST(Conversation, HidesWhatIsSaid) {
  Pair pair("key", "key");
  const std::string sealed = pair.worker.seal("a figure");
  EXPECT_FALSE(contains(sealed, "figure"));
  EXPECT_NE(pair.worker.seal("a figure"), sealed);
  EXPECT_EQ(pair.host.receive(sealed), Strings{"a figure"});
}

TEST(Conversation, RefusesAnotherKeyAChangedBitAReplayAndAnEcho) {
  Pair strangers("key", "guess");
  EXPECT_THROW(strangers.host.receive(strangers.worker.seal("x")), Forgery);

  for (size_t byte = 4; byte < 4 + 16 + 5; ++byte) {
    Pair pair("key", "key");
    std::string sealed = pair.worker.seal("hello");
    sealed.at(byte) ^= 1;
    EXPECT_THROW(pair.host.receive(sealed), Forgery) << byte;
  }

  Pair pair("key", "key");
  const std::string sealed = pair.worker.seal("once");
  Conversation later_host("key", End::host);
  EXPECT_THROW(later_host.receive(pair.worker.opening() + sealed), Forgery);
  EXPECT_THROW(pair.worker.receive(sealed), Forgery);
  pair.host.receive(sealed);
  EXPECT_THROW(pair.host.receive(sealed), Forgery);
}

TEST(Conversation, HoldsLittleForAStranger) {
  Pair pair("key", "key");
  EXPECT_THROW(pair.host.receive(std::string("\0\0\1\0", 4)), Forgery);
}

// A listener, and all that its handlers have been told.
struct Host {
  Listener listener;
  std::map<Listener::Connection, Strings> heard = {};
  size_t closed = 0;

  void step(double wait_s = 0) {
    wait_for_news({listener.descriptor()}, wait_s);
    listener.step(
        {[&](Listener::Connection from, std::string message) { heard[from].push_back(std::move(message)); },
         [&](Listener::Connection) { ++closed; }});
  }

  template <class Condition>
  void step_until(Condition is_met) {
    for (const double until_s = clock_s() + 120; !is_met() && clock_s() < until_s;) step(0.01);
  }
};

// Plays a worker byte by byte.
struct Sender {
  Descriptor socket;
  Conversation conversation;
  std::string unsent = conversation.opening();

  Sender(const Listener& listener, const std::string& key)
      : socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0)), conversation(key, End::worker) {
    const SocketAddress address = resolve(listener.addresses().front()).front();
    EXPECT_EQ(connect(socket.get(), address.get(), address.length), 0);
  }

  void write(size_t most_bytes) {
    const ssize_t count =
        send(socket.get(), unsent.data(), std::min(most_bytes, unsent.size()), MSG_NOSIGNAL);
    unsent.erase(0, static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }

  // Only as far as the host's opening: a stranger could not open the rest.
  bool hears_opening() {
    std::array<char, 32> opening{};
    const ssize_t count = recv(socket.get(), opening.data(), opening.size(), 0);
    conversation.receive({opening.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
    return conversation.is_open();
  }
};

// From nothing to 30 kB, of any bytes.
Strings random_records(size_t sender, std::mt19937_64& random) {
  Strings records{std::to_string(sender)};
  for (int i = 0; i < 5; ++i) {
    std::string& record = records.emplace_back(random() % (i == 0 ? 30000 : 300), '\0');
    for (char& byte : record) byte = static_cast<char>(random());
  }
  return records;
}

TEST(Channel, CarriesAThousandSendersWhoseBytesAreCutAndInterleavedAnywhere) {
  constexpr size_t kSenders = 1000;
  std::mt19937_64 random(1);
  Host host{Listener(kSenders, false, {})};
  std::vector<Sender> senders;
  std::vector<Strings> records;
  std::vector<size_t> busy;
  for (size_t i = 0; i < kSenders; ++i) {
    senders.emplace_back(host.listener, host.listener.key());
    records.push_back(random_records(i, random));
    busy.push_back(i);
    host.step();
  }
  while (!busy.empty()) {
    std::swap(busy[random() % busy.size()], busy.back());
    Sender& sender = senders[busy.back()];
    if (!sender.conversation.is_open() && sender.hears_opening()) {
      for (const std::string& record : records[busy.back()])
        sender.unsent += sender.conversation.seal(record);
    }
    sender.write(1 + random() % (size_t{1} << random() % 13));
    if (sender.conversation.is_open() && sender.unsent.empty()) busy.pop_back();
    if (random() % 4 == 0) host.step();
  }
  for (const Sender& sender : senders) shutdown(sender.socket.get(), SHUT_WR);
  host.step_until([&] { return host.closed == kSenders; });

  ASSERT_EQ(host.heard.size(), kSenders);
  std::set<std::string> names;
  for (const auto& [connection, heard] : host.heard) {
    names.insert(heard.front());
    EXPECT_TRUE(heard == records.at(std::stoul(heard.front()))) << heard.front();
  }
  EXPECT_EQ(names.size(), kSenders);
}

TEST(Channel, StrangersAreNotHeardAndCannotCrowdAWorkerOut) {
  Host host{Listener(1, false, {})};
  std::vector<Sender> strangers;
  for (int i = 0; i < 300; ++i) {
    Sender& stranger = strangers.emplace_back(host.listener, random_key());
    if (i % 2 == 0) stranger.write(32);  // the others only take up room
    host.step();
    host.step();
    if (!stranger.hears_opening()) continue;
    stranger.unsent = stranger.conversation.seal(R"({"type":"end","status":"ok"})");
    stranger.write(1000);
  }
  auto worker = std::async([&] { Uplink(host.listener.addresses(), host.listener.key()).send("mine"); });
  host.step_until([&] { return host.closed > 0; });
  worker.get();
  ASSERT_EQ(host.heard.size(), 1U);
  EXPECT_EQ(host.heard.begin()->second, Strings{"mine"});
}

TEST(Channel, AWorkerPassesOverDeadAddressesAndImpostors) {
  Host host{Listener(1, false, {})};
  Host impostor{Listener(1, false, {})};
  const Strings addresses{"@hopscope-nobody", impostor.listener.addresses().front(),
                          host.listener.addresses().front()};
  const std::string large(3'000'000, 'x');
  auto worker = std::async([&] {
    Uplink uplink(addresses, host.listener.key());
    uplink.send("hello");
    return uplink.receive(120);
  });
  host.step_until([&] {
    impostor.step();
    return !host.heard.empty();
  });
  ASSERT_EQ(host.heard.size(), 1U);
  host.listener.send(host.heard.begin()->first, large);
  host.step_until([&] { return host.closed > 0; });
  EXPECT_TRUE(worker.get() == large);
  EXPECT_TRUE(impostor.heard.empty());
}

TEST(Channel, MoreRanksThanOpenFilesAreRefusedAtOnce) {
  EXPECT_THROW(Listener(size_t{1} << 40, false, {}), std::runtime_error);
}

}  // namespace
}  // namespace hopscope
