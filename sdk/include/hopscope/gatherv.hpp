// Three replacements for MPI_Gatherv. This header needs only MPI 3 and C++17, so an application can
// copy it.
//
//   hopscope::Gatherv gatherv(MPI_COMM_WORLD);   // collective; destroy it before MPI_Finalize
//   gatherv.tree({send, send_bytes, receive, counts, displacements, root});
//
// They keep MPI_Gatherv's meaning: only the root knows all counts, any rank may be the root,
// displacements are arbitrary, counts may be zero and totals may pass 2 GiB. Everything is in bytes.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <vector>

namespace hopscope {

class Gatherv {
 public:
  struct Call {
    const void* send;
    size_t send_bytes;
    void* receive;                // these three only at the root
    const size_t* counts;         // by rank
    const size_t* displacements;  // by rank
    int root;
  };

  // Ranks with the same `node` count as one node; by default, those that share memory.
  explicit Gatherv(MPI_Comm comm, int node = MPI_UNDEFINED) : node_colour_(node) {
    MPI_Comm_dup(comm, &comm_);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
  }
  Gatherv(const Gatherv&) = delete;
  Gatherv& operator=(const Gatherv&) = delete;
  ~Gatherv() {
    if (node_ != MPI_COMM_NULL) MPI_Comm_free(&node_);
    MPI_Comm_free(&comm_);
  }

  // Pads every block to the largest and calls MPI_Gather. Good when the blocks are nearly equal.
  void padded(const Call& call) {
    const auto ranks = static_cast<size_t>(size_);
    uint64_t largest = rank_ == call.root ? *std::max_element(call.counts, call.counts + ranks) : 0;
    MPI_Bcast(&largest, 1, MPI_UINT64_T, call.root, comm_);
    // In slices, so that one huge block does not need that much room for every rank.
    const size_t slice = std::min<size_t>(largest, std::max<size_t>(kMostPaddedBytes / ranks, 1));
    for (size_t offset = 0; offset < largest; offset += slice) {
      const auto part = [&](size_t count) { return std::min(slice, count - std::min(count, offset)); };
      std::byte* own = small_.reserve(slice);
      std::byte* all = rank_ == call.root ? large_.reserve(slice * ranks) : nullptr;
      copy(own, call.send, offset, part(call.send_bytes));
      std::memset(own + part(call.send_bytes), 0, slice - part(call.send_bytes));
      MPI_Gather(own, static_cast<int>(slice), MPI_BYTE, all, static_cast<int>(slice), MPI_BYTE, call.root,
                 comm_);
      for (size_t rank = 0; all != nullptr && rank < ranks; ++rank) {
        if (part(call.counts[rank]) > 0)
          copy(place(call, rank) + offset, all, rank * slice, part(call.counts[rank]));
      }
    }
  }

  // Small blocks ride up a binomial tree, one message a rank. For large ones those messages only
  // carry sizes, from which a second tree is built in which the lighter side always sends to the
  // heavier, so that a large block is not forwarded again and again (Traeff, arXiv 1702.05967).
  void tree(const Call& call) {
    gather_tree(call, size_, rank_, [](int member) { return member; });
  }

  // Each node's blocks go to one of its ranks, and those ranks form the tree.
  void hierarchical(const Call& call) {
    if (node_ == MPI_COMM_NULL) find_nodes();
    const int root_node = node_of_[static_cast<size_t>(call.root)];
    const auto leader_of = [&](int node) {
      return node == root_node ? call.root : first_rank_of_[static_cast<size_t>(node)];
    };
    const int own_node = node_of_[static_cast<size_t>(rank_)];
    const size_t node_bytes = gather_node(call, leader_of(own_node));
    if (rank_ != leader_of(own_node)) return;

    const size_t nodes = rank_ == call.root ? first_rank_of_.size() : 0;
    std::vector<size_t> counts(nodes);
    std::vector<size_t> offsets(nodes);
    for (size_t rank = 0; nodes > 0 && rank < node_of_.size(); ++rank)
      counts[static_cast<size_t>(node_of_[rank])] += call.counts[rank];
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), size_t{0});
    std::byte* all = nodes > 0 ? by_node_.reserve(offsets.back() + counts.back()) : nullptr;
    gather_tree({own_node_.data(), node_bytes, all, counts.data(), offsets.data(), root_node},
                static_cast<int>(first_rank_of_.size()), own_node, leader_of);
    for (size_t rank = 0; nodes > 0 && rank < node_of_.size(); ++rank) {
      size_t& offset = offsets[static_cast<size_t>(node_of_[rank])];
      copy(place(call, rank), all, offset, call.counts[rank]);
      offset += call.counts[rank];
    }
  }

 private:
  // Forwarding a block this small costs less than the two extra messages that would spare it that.
  static constexpr size_t kSmallBytes = 1024;
  static constexpr size_t kMostPaddedBytes = size_t{256} << 20;
  static constexpr size_t kMostMessageBytes = size_t{1} << 30;
  enum Tag : uint8_t { kUpTheTree, kOrder, kLargeData, kWithinNode };

  // Kept between calls, and never touched beyond what is used.
  class Scratch {
   public:
    std::byte* reserve(size_t size_bytes) {
      if (size_bytes > size_ || !data_)
        data_.reset(static_cast<std::byte*>(::operator new(size_ = size_bytes)));
      return data();
    }
    [[nodiscard]] std::byte* data() const { return data_.get(); }

   private:
    struct Free {
      void operator()(std::byte* data) const { ::operator delete(data); }
    };
    std::unique_ptr<std::byte, Free> data_;
    size_t size_ = 0;
  };

  // The large blocks of a subtree: who will hold them all, after how many receives.
  struct Load {
    uint64_t bytes;
    int32_t holder;
    int32_t receives;
  };

  // Tells a holder to receive a subtree's large blocks, or, last of all, to send its own.
  struct Order {
    uint64_t bytes;
    int32_t peer;
    int32_t first;     // the subtree's first member, counted from the root
    int32_t members;   // how many it has
    int32_t receives;  // -1 for a receive; else how many of them the holder is given in all
  };

  static void copy(std::byte* to, const void* from, size_t offset, size_t size_bytes) {
    if (size_bytes > 0) std::memcpy(to, static_cast<const std::byte*>(from) + offset, size_bytes);
  }
  static std::byte* place(const Call& call, size_t member) {
    return static_cast<std::byte*>(call.receive) + call.displacements[member];
  }

  void send(const void* data, size_t size_bytes, int to, Tag tag) const {
    for (size_t offset = 0; offset < size_bytes; offset += kMostMessageBytes) {
      MPI_Send(static_cast<const std::byte*>(data) + offset,
               static_cast<int>(std::min(kMostMessageBytes, size_bytes - offset)), MPI_BYTE, to, tag, comm_);
    }
  }
  void start_receive(std::byte* data, size_t size_bytes, int from, Tag tag) {
    for (size_t offset = 0; offset < size_bytes; offset += kMostMessageBytes) {
      MPI_Irecv(data + offset, static_cast<int>(std::min(kMostMessageBytes, size_bytes - offset)), MPI_BYTE,
                from, tag, comm_, &requests_.emplace_back());
    }
  }
  void finish_receives() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  void give_order(int holder, const Order& order) {
    holder == rank_ ? orders_.push_back(order) : send(&order, sizeof order, holder, kOrder);
  }

  // Joins the loads of two neighbouring subtrees, of which the first has `width` members from `first`.
  Load join(Load left, Load right, int first, int width, int root_rank) {
    const bool at_root = left.holder == root_rank;
    if (right.bytes == 0) return left;
    if (left.bytes == 0 && !at_root) return right;
    const bool left_stays = at_root || left.bytes >= right.bytes;
    const Load& stays = left_stays ? left : right;
    const Load& moves = left_stays ? right : left;
    give_order(stays.holder, {moves.bytes, moves.holder, left_stays ? first + width : first, width, -1});
    give_order(moves.holder, {moves.bytes, stays.holder, 0, 0, moves.receives});
    return {left.bytes + right.bytes, stays.holder, stays.receives + 1};
  }

  // Among `members` ranks, of which this is number `own`. `call` counts in members too.
  template <class RankOf>
  void gather_tree(const Call& call, int members, int own, RankOf rank_of) {
    const int self = (own - call.root + members) % members;
    const auto rank_at = [&](int from_root) { return rank_of((from_root + call.root) % members); };
    const int subtree = self == 0 ? members : std::min(self & -self, members - self);
    const bool is_large = call.send_bytes > kSmallBytes;
    std::byte* small = small_.reserve(static_cast<size_t>(subtree) * kSmallBytes + sizeof(Load));
    size_t small_bytes = is_large ? 0 : call.send_bytes;
    copy(small, call.send, 0, small_bytes);
    Load load{is_large ? call.send_bytes : 0, rank_, 0};
    orders_.clear();

    // The load goes last in a message, where the next child's blocks overwrite it.
    for (int width = 1; width < subtree; width *= 2) {
      const size_t most = static_cast<size_t>(std::min(width, subtree - width)) * kSmallBytes + sizeof(Load);
      MPI_Status status;
      MPI_Recv(small + small_bytes, static_cast<int>(most), MPI_BYTE, rank_at(self + width), kUpTheTree,
               comm_, &status);
      int received = 0;
      MPI_Get_count(&status, MPI_BYTE, &received);
      small_bytes += static_cast<size_t>(received) - sizeof(Load);
      Load child{};
      std::memcpy(&child, small + small_bytes, sizeof child);
      load = join(load, child, self, width, rank_at(0));
    }
    if (self == 0) return finish_at_root(call, members);
    std::memcpy(small + small_bytes, &load, sizeof load);
    send(small, small_bytes + sizeof load, rank_at(self & (self - 1)), kUpTheTree);
    if (is_large) forward_large(call, self);
  }

  void forward_large(const Call& call, int self) {
    const auto is_send = [](const Order& order) { return order.receives >= 0; };
    // Orders come from different ranks, so the last may overtake the others.
    auto last = std::find_if(orders_.begin(), orders_.end(), is_send);
    for (; last == orders_.end() || orders_.size() <= static_cast<size_t>(last->receives);
         last = std::find_if(orders_.begin(), orders_.end(), is_send)) {
      MPI_Recv(&orders_.emplace_back(), sizeof(Order), MPI_BYTE, MPI_ANY_SOURCE, kOrder, comm_,
               MPI_STATUS_IGNORE);
    }
    const Order onward = *last;
    if (onward.receives == 0) return send(call.send, call.send_bytes, onward.peer, kLargeData);
    *last = {call.send_bytes, rank_, self, 1, -1};
    std::sort(orders_.begin(), orders_.end(),
              [](const Order& a, const Order& b) { return a.first < b.first; });
    std::byte* next = large_.reserve(onward.bytes);
    for (const Order& order : orders_) {
      order.peer == rank_ ? copy(next, call.send, 0, order.bytes)
                          : start_receive(next, order.bytes, order.peer, kLargeData);
      next += order.bytes;
    }
    finish_receives();
    send(large_.data(), onward.bytes, onward.peer, kLargeData);
  }

  void finish_at_root(const Call& call, int members) {
    // Calls `visit` with each member of a subtree whose block is large, or else small.
    const auto for_each = [&](int first, int count, bool large, auto visit) {
      for (int from_root = first; from_root < std::min(first + count, members); ++from_root) {
        const auto member = static_cast<size_t>((from_root + call.root) % members);
        if ((call.counts[member] > kSmallBytes) == large) visit(place(call, member), call.counts[member]);
      }
    };
    // Blocks that lie end to end are received where they belong; the rest are unpacked afterwards.
    std::vector<const Order*> scattered;
    size_t scattered_bytes = 0;
    for (const Order& order : orders_) {
      std::byte* end = nullptr;
      bool adjoin = true;
      for_each(order.first, order.members, true, [&](std::byte* to, size_t count) {
        adjoin &= end == nullptr || end == to;
        end = to + count;
      });
      adjoin ? start_receive(end - order.bytes, order.bytes, order.peer, kLargeData)
             : scattered.push_back(&order);
      scattered_bytes += adjoin ? 0 : order.bytes;
    }
    std::byte* next = large_.reserve(scattered_bytes);
    for (const Order* order : scattered) {
      start_receive(next, order->bytes, order->peer, kLargeData);
      next += order->bytes;
    }
    const auto unpack = [&next](std::byte* to, size_t count) {
      copy(to, next, 0, count);
      next += count;
    };
    next = small_.data();
    for_each(0, members, false, unpack);
    for_each(0, 1, true, [&](std::byte* to, size_t count) { copy(to, call.send, 0, count); });
    finish_receives();
    next = large_.data();
    for (const Order* order : scattered) for_each(order->first, order->members, true, unpack);
  }

  void find_nodes() {
    node_colour_ == MPI_UNDEFINED ? MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node_)
                                  : MPI_Comm_split(comm_, node_colour_, 0, &node_);
    int first = rank_;
    MPI_Bcast(&first, 1, MPI_INT, 0, node_);
    node_of_.resize(static_cast<size_t>(size_));
    MPI_Allgather(&first, 1, MPI_INT, node_of_.data(), 1, MPI_INT, comm_);
    for (size_t rank = 0; rank < node_of_.size(); ++rank) {
      const auto its_first = static_cast<size_t>(node_of_[rank]);
      if (node_of_[rank] == first) node_ranks_.push_back(static_cast<int>(rank));
      if (its_first == rank) first_rank_of_.push_back(static_cast<int>(rank));
      node_of_[rank] = its_first == rank ? static_cast<int>(first_rank_of_.size()) - 1 : node_of_[its_first];
    }
  }

  // Leaves the node's blocks, in rank order, in the leader's own_node_, and returns their size there.
  size_t gather_node(const Call& call, int leader) {
    const uint64_t own_bytes = call.send_bytes;
    std::vector<uint64_t> counts(rank_ == leader ? node_ranks_.size() : 0);
    const auto leader_in_node =
        std::find(node_ranks_.begin(), node_ranks_.end(), leader) - node_ranks_.begin();
    MPI_Gather(&own_bytes, 1, MPI_UINT64_T, counts.data(), 1, MPI_UINT64_T, static_cast<int>(leader_in_node),
               node_);
    if (rank_ != leader) send(call.send, call.send_bytes, leader, kWithinNode);
    const size_t total = std::accumulate(counts.begin(), counts.end(), size_t{0});
    std::byte* next = own_node_.reserve(total);
    for (size_t i = 0; i < counts.size(); next += counts[i++]) {
      node_ranks_[i] == rank_ ? copy(next, call.send, 0, counts[i])
                              : start_receive(next, counts[i], node_ranks_[i], kWithinNode);
    }
    finish_receives();
    return total;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::vector<Order> orders_;
  std::vector<MPI_Request> requests_;
  Scratch small_;
  Scratch large_;

  int node_colour_;
  MPI_Comm node_ = MPI_COMM_NULL;
  std::vector<int> node_of_;        // by rank
  std::vector<int> first_rank_of_;  // by node
  std::vector<int> node_ranks_;
  Scratch own_node_;
  Scratch by_node_;
};

}  // namespace hopscope
