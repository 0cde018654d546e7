#include "protocol/frame.hpp"

#include <fmt/format.h>
#include <boost/crc.hpp>

#include <cinttypes>
#include <cstdio>
#include <utility>

namespace hopscope {
namespace {

constexpr std::string_view kMarker = "@hs1 ";
constexpr size_t kChecksumDigits = 8;
// Leaves room for the header, and for a tag that the launcher puts before it.
constexpr size_t kMostTextBytes = kMostFrameBytes - 128;

}  // namespace

uint32_t checksum(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

std::vector<std::string> FrameEncoder::encode(std::string_view record) {
  std::vector<std::string> frames;
  for (size_t start = 0; start < record.size(); start += kMostTextBytes) {
    const char kind =
        start + kMostTextBytes < record.size() ? (start == 0 ? '<' : '+') : (start == 0 ? '=' : '>');
    const std::string body =
        fmt::format("{} {} {}{}", rank_, sequence_++, kind, record.substr(start, kMostTextBytes));
    frames.push_back(fmt::format("{}{:08x} {}\n", kMarker, checksum(body), body));
  }
  return frames;
}

void FrameDecoder::feed(std::string_view output) {
  pending_ += output;
  size_t start = 0;
  for (size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos; start = end + 1) {
    take_line(std::string_view(pending_).substr(start, end - start));
  }
  pending_.erase(0, start);
  if (pending_.size() > 2 * kMostFrameBytes) pending_.erase(0, pending_.size() - kMostFrameBytes);
}

void FrameDecoder::take_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);  // from a launcher that gives ranks a terminal
  const size_t marker = line.find(kMarker);
  if (marker == std::string_view::npos) return handlers_.other_output(line);
  const std::string frame(line.substr(marker + kMarker.size()));
  uint32_t sum = 0;
  int rank = 0;
  uint64_t sequence = 0;
  char kind = 0;
  int header_bytes = 0;
  if (std::sscanf(frame.c_str(), "%8" SCNx32 " %9d %18" SCNu64 " %c%n", &sum, &rank, &sequence, &kind,
                  &header_bytes) != 4 ||
      frame.size() <= kChecksumDigits ||
      checksum(std::string_view(frame).substr(kChecksumDigits + 1)) != sum) {
    lost_frames_ = true;
    return;
  }
  Sender& sender = senders_[rank];
  const bool follows = std::exchange(sender.next_sequence, sequence + 1) == sequence;
  const bool starts = kind == '<' || kind == '=';
  lost_frames_ |= !follows;
  if (starts || !follows) sender.record.clear();
  if (!starts && sender.record.empty()) return;
  sender.record.append(frame, static_cast<size_t>(header_bytes));
  if (kind == '=' || kind == '>') handlers_.record(rank, std::exchange(sender.record, {}));
}

}  // namespace hopscope
