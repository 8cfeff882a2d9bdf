#include <derail/assert.hpp>
#include <derail/sim/program/sockets/internal/inbox.hpp>

namespace derail::kernel {
namespace {

void copy_envelope(const Packet& packet, Incoming& message) {
  message.from = packet.from;
  message.files = packet.files;
  message.controls = packet.controls;
}

}  // namespace

void Inbox::push(Packet packet) {
  bytes_ += packet.bytes.size();
  packets_.push_back(std::move(packet));
}

Result Inbox::take_packet(Incoming& message) {
  DERAIL_ASSERT(!empty() && taken_of_first_ == 0);
  const std::size_t size = bytes_of_first();
  const std::size_t stored = message.into.scatter(packets_.front().bytes);
  copy_envelope(packets_.front(), message);
  message.is_truncated = stored < size;
  if ((message.flags & MSG_PEEK) == 0) {
    bytes_ -= size;
    packets_.pop_front();
  }
  return static_cast<Result>((message.flags & MSG_TRUNC) != 0 ? size : stored);
}

std::size_t Inbox::take_bytes(Incoming& message, std::size_t offset) {
  const std::size_t room = message.into.size() - offset;
  std::string bytes;
  std::size_t touched = 0;
  while (touched < packets_.size() && bytes.size() < room && message.files.empty()) {
    const Packet& packet = packets_[touched];
    bytes.append(packet.bytes, touched == 0 ? taken_of_first_ : 0, room - bytes.size());
    copy_envelope(packet, message);
    ++touched;
  }
  message.into.scatter(bytes, offset);
  if ((message.flags & MSG_PEEK) != 0) return bytes.size();

  if (touched > 0) packets_[touched - 1].files.clear();
  bytes_ -= bytes.size();
  taken_of_first_ += bytes.size();
  while (!empty() && taken_of_first_ >= bytes_of_first()) {
    taken_of_first_ -= bytes_of_first();
    packets_.pop_front();
  }
  return bytes.size();
}

}  // namespace derail::kernel
