#pragma once

#include <derail/sim/sim.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace derail::scenarios::piping {

/// The stations whose logs go down the pipeline.
inline constexpr std::uint32_t gateways = 2;

/// One line of a gateway's log, as it goes down the pipeline.
struct Entry {
  std::uint32_t gateway = 0;
  std::uint32_t index = 0;
  std::string event;

  /// "g1:7"
  [[nodiscard]] std::string key() const;
  /// "0 7 3#1", which parse() reads back.
  [[nodiscard]] std::string bytes() const;
  static Entry parse(std::string_view bytes);
  [[nodiscard]] std::string describe() const { return key() + " = " + event; }
};

/// A partition for each gateway, from which the sinks are filled.
using Topic = std::vector<std::vector<std::string>>;

/// How each stage hands an entry to the next. Every hand-over is at least once, so each names the
/// entry by its place in its gateway's log.
class Joints {
 public:
  virtual ~Joints() = default;

  /// From a gateway's log to the broker. Both calls block.
  virtual void relay(const std::function<void()>& publish,
                     const std::function<void()>& save_cursor) const;

  /// From a router to the hot store: whether the entry counts as stored, given the host's answer.
  [[nodiscard]] virtual bool is_stored(const Entry& asked,
                                       const std::optional<Entry>& answer) const;

  /// From the feed to the topic. False if it is to be tried again. Blocks.
  [[nodiscard]] virtual bool append(Store<Topic> topic, const Entry& entry) const;
};

}  // namespace derail::scenarios::piping
