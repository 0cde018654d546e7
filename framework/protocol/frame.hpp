// How records travel from workers to the host on a launcher's output.
//
// A record is one JSON text, cut into frames. A frame is one line,
//   @hs1 <crc32> <rank> <sequence> <kind><text>
// short enough for one atomic write: launchers interleave longer ones. The kind is = for a whole
// record, or <, + and > for the first, a middle and the last part of one.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hopscope {

constexpr size_t kMostFrameBytes = 4096;

uint32_t checksum(std::string_view text);

class FrameEncoder {
 public:
  explicit FrameEncoder(int rank) : rank_(rank) {}
  // The record must hold no line break.
  std::vector<std::string> encode(std::string_view record);

 private:
  int rank_;
  uint64_t sequence_ = 0;
};

class FrameDecoder {
 public:
  struct Handlers {
    std::function<void(int rank, std::string record)> record;
    std::function<void(std::string_view line)> other_output;
  };

  explicit FrameDecoder(Handlers handlers) : handlers_(std::move(handlers)) {}
  // Takes output in pieces of any size. A tag before a frame, as launchers add, is skipped.
  void feed(std::string_view output);
  // Whether a frame was missing or damaged. The record that it belonged to is dropped.
  [[nodiscard]] bool lost_frames() const { return lost_frames_; }

 private:
  struct Sender {
    uint64_t next_sequence = 0;
    std::string record;
  };
  void take_line(std::string_view line);

  Handlers handlers_;
  std::string pending_;
  std::map<int, Sender> senders_;
  bool lost_frames_ = false;
};

}  // namespace hopscope
