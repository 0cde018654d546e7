// The bytes on the connection between the host and one worker. Only those who hold the key can read
// them or add to them, and it does not matter where they are cut.
//
// Each end opens with 32 random bytes. Both openings and the shared key give a key for each direction,
// so nothing can be replayed into another connection. A message is then four bytes of length, lowest
// first, and a libsodium secret box whose nonce is the message's number.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hopscope {

// How the key reaches workers: every user can see a process's arguments, but not its environment.
// Open MPI passes on only variables with this prefix, and other launchers pass on all.
constexpr const char* kKeyVariable = "OMPI_HOPSCOPE_KEY";

// 64 hexadecimal digits that nobody can guess.
std::string random_key();

// The other end does not hold the key, or its bytes were changed on the way.
struct Forgery : std::runtime_error {
  Forgery() : std::runtime_error("the other end does not hold the key") {}
};

class Conversation {
 public:
  enum class End : uint8_t { host, worker };

  Conversation(std::string key, End end);

  // What this end sends first.
  [[nodiscard]] const std::string& opening() const { return opening_; }
  // Whether the other end's opening has come, which seal() needs.
  [[nodiscard]] bool is_open() const { return open_; }
  // Whether a message has come, which only a holder of the key can have sent.
  [[nodiscard]] bool is_trusted() const { return incoming_.messages > 0; }

  // The bytes to send for a message. The first may be of at most 4,000 bytes.
  std::string seal(std::string_view message);
  // Takes bytes in pieces of any size, and gives the messages that they complete. Throws Forgery.
  std::vector<std::string> receive(std::string_view bytes);

 private:
  struct Direction {
    std::array<unsigned char, 32> key{};
    uint64_t messages = 0;
  };
  void open(std::string_view their_opening);

  std::string key_;
  End end_;
  std::string opening_;
  bool open_ = false;
  Direction outgoing_;
  Direction incoming_;
  std::string pending_;
};

}  // namespace hopscope
