#pragma once

#include <derail/descriptor.hpp>
#include <derail/sim/program/tracing/internal/shared_page.hpp>

#include <unistd.h>

#include <array>
#include <memory>

namespace derail::kernel {

class CorePin;
class Ticker;

/// The only real descriptors that a guest has. It can use none, as derail answers all its calls.
inline constexpr int loan_descriptor = 0;
inline constexpr int channel_descriptor = 3;
inline constexpr int page_descriptor = 4;

/// What one of derail's threads needs of the real machine to trace guests.
class Host : public std::enable_shared_from_this<Host> {
 public:
  /// Guests can run while one of these lives. It keeps the calling thread on one core.
  class Use {
   public:
    Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

    Host& host;
  };

  Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// Gives false in a copy that `fork` has made, which traces none of the original's guests.
  [[nodiscard]] bool is_own() const { return getpid() == owner_; }
  [[nodiscard]] SharedPage& page() const { return page_.data(); }
  [[nodiscard]] int page_file() const { return page_.file(); }
  [[nodiscard]] Ticker& ticker() const { return *ticker_; }

  /// The end of the channel that guests inherit.
  [[nodiscard]] int guest_channel() const { return channel_[1].get(); }
  /// Puts a copy of a descriptor into the channel, for a guest to take out.
  void send_descriptor(int descriptor) const;

 private:
  pid_t owner_ = getpid();
  int uses_ = 0;
  SharedPageFile page_;
  std::array<detail::Descriptor, 2> channel_;
  std::unique_ptr<CorePin> pin_;
  std::unique_ptr<Ticker> ticker_;
};

/// Moves a real process to the core that the calling thread is kept on.
void keep_on_own_core(pid_t process);

}  // namespace derail::kernel
