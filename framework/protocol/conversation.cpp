#include "protocol/conversation.hpp"

#include <endian.h>
#include <sodium.h>

#include <cstring>
#include <utility>

namespace hopscope {
namespace {

constexpr size_t kOpeningBytes = 32;
constexpr size_t kLengthBytes = sizeof(uint32_t);
// A stranger can make this end hold no more than the first limit.
constexpr size_t kMostFirstBytes = 4096;
constexpr size_t kMostBytes = size_t{256} << 20;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string random_bytes(size_t count) {
  if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

std::array<unsigned char, crypto_secretbox_NONCEBYTES> nonce_of(uint64_t message_number) {
  std::array<unsigned char, crypto_secretbox_NONCEBYTES> nonce{};
  const uint64_t lowest_first = htole64(message_number);
  std::memcpy(nonce.data(), &lowest_first, sizeof lowest_first);
  return nonce;
}

}  // namespace

std::string random_key() {
  const std::string bytes = random_bytes(32);
  std::array<char, 65> digits{};
  return sodium_bin2hex(digits.data(), digits.size(), bytes_of(bytes), bytes.size());
}

Conversation::Conversation(std::string key, End end)
    : key_(std::move(key)), end_(end), opening_(random_bytes(kOpeningBytes)) {}

void Conversation::open(std::string_view their_opening) {
  const bool is_host = end_ == End::host;
  const std::string theirs(their_opening);
  const std::string openings = is_host ? opening_ + theirs : theirs + opening_;
  const auto derive = [&](Direction& direction, const char* sender) {
    const std::string material = sender + openings;
    if (crypto_generichash(direction.key.data(), direction.key.size(), bytes_of(material), material.size(),
                           bytes_of(key_), key_.size()) != 0)
      throw Forgery();
  };
  derive(outgoing_, is_host ? "host" : "worker");
  derive(incoming_, is_host ? "worker" : "host");
  open_ = true;
}

std::string Conversation::seal(std::string_view message) {
  const size_t box_bytes = message.size() + crypto_secretbox_MACBYTES;
  std::string sealed(kLengthBytes + box_bytes, '\0');
  const uint32_t length = htole32(static_cast<uint32_t>(box_bytes));
  std::memcpy(sealed.data(), &length, kLengthBytes);
  crypto_secretbox_easy(room_in(sealed) + kLengthBytes, bytes_of(message), message.size(),
                        nonce_of(outgoing_.messages++).data(), outgoing_.key.data());
  return sealed;
}

std::vector<std::string> Conversation::receive(std::string_view bytes) {
  pending_ += bytes;
  std::string_view rest = pending_;
  if (!open_) {
    if (rest.size() < kOpeningBytes) return {};
    open(rest.substr(0, kOpeningBytes));
    rest.remove_prefix(kOpeningBytes);
  }
  std::vector<std::string> messages;
  while (rest.size() >= kLengthBytes) {
    uint32_t length = 0;
    std::memcpy(&length, rest.data(), kLengthBytes);
    const size_t box_bytes = le32toh(length);
    if (box_bytes < crypto_secretbox_MACBYTES || box_bytes > (is_trusted() ? kMostBytes : kMostFirstBytes))
      throw Forgery();
    if (rest.size() < kLengthBytes + box_bytes) break;
    std::string& message = messages.emplace_back(box_bytes - crypto_secretbox_MACBYTES, '\0');
    if (crypto_secretbox_open_easy(room_in(message), bytes_of(rest) + kLengthBytes, box_bytes,
                                   nonce_of(incoming_.messages).data(), incoming_.key.data()) != 0)
      throw Forgery();
    ++incoming_.messages;
    rest.remove_prefix(kLengthBytes + box_bytes);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return messages;
}

}  // namespace hopscope
