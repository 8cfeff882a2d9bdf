#pragma once

#include <derail/sim/isolation/internal/child.hpp>
#include <derail/sim/isolation/internal/exit_record.hpp>
#include <derail/sim/isolation/internal/packet.hpp>

#include <atomic>
#include <utility>

namespace derail::detail {

void fields(auto& archive, Failure& failure) {
  archive(failure.kind, failure.law, failure.violation, failure.time, failure.node, failure.waits,
          failure.backtrace, failure.missing_calls, failure.operations);
}

/// A list in shared memory. A child adds to it as it goes, and its parent can read it even if the
/// child crashes. Entries past its 256 MiB are left out.
template <class T>
class SharedLog {
 public:
  void clear() { *head_ = {}; }

  void add(const T& entry) {
    packer_.bytes.clear();
    packer_(entry);
    head_->full |= packer_.bytes.size() > bytes_.size() - head_->size;
    if (head_->full) return;
    if (const std::size_t end = head_->size + packer_.bytes.size(); end > touched_) {
      excuse_memory(end - std::exchange(touched_, end));
    }
    const std::size_t added = packer_.bytes.copy(bytes_.data() + head_->size, bytes_.size());
    std::atomic_signal_fence(std::memory_order_release);
    head_->size += added;
    ++head_->count;
  }

  [[nodiscard]] std::size_t bytes_used() const { return head_->size; }
  [[nodiscard]] Unpacker reader() const { return Unpacker({bytes_.data(), head_->size}); }

  [[nodiscard]] std::vector<T> entries() const {
    std::vector<T> all;
    all.reserve(head_->count);
    for (Unpacker rest = reader(); !rest.empty();) all.push_back(rest.take<T>());
    return all;
  }

 private:
  struct Head {
    std::size_t size = 0, count = 0;
    bool full = false;
  };

  Shared<Head> head_;
  SharedBytes bytes_{std::size_t{256} << 20};
  std::size_t touched_ = 0;  ///< By this process.
  Packer packer_;
};

}  // namespace derail::detail
