#pragma once

#include <derail/descriptor.hpp>
#include <derail/sim/program/tracing/internal/shared_page.hpp>

#include <array>
#include <memory>

namespace derail::kernel {

class CorePin;
class Ticker;

/// The only real descriptors that a guest has. It can use none, as derail answers all its calls.
inline constexpr int loan_descriptor = 0;
inline constexpr int channel_descriptor = 3;
inline constexpr int page_descriptor = 4;

/// What one run needs of the real machine to trace guests. It belongs to the thread that made it.
class Host {
 public:
  Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  [[nodiscard]] SharedPage& page() const { return page_.data(); }
  [[nodiscard]] int page_file() const { return page_.file(); }
  [[nodiscard]] Ticker& ticker() const { return *ticker_; }

  /// The end of the channel that guests inherit.
  [[nodiscard]] int guest_channel() const { return channel_[1].get(); }
  /// Puts a copy of a descriptor into the channel, for a guest to take out.
  void send_descriptor(int descriptor) const;

 private:
  SharedPageFile page_;
  std::array<detail::Descriptor, 2> channel_;
  std::unique_ptr<CorePin> pin_;
  std::unique_ptr<Ticker> ticker_;
};

}  // namespace derail::kernel
