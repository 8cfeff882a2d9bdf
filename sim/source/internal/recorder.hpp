#pragma once

#include <derail/sim/source/internal/layer.hpp>
#include <derail/sim/source/internal/noise.hpp>
#include <derail/sim/source/simulate.hpp>

#include <unordered_map>
#include <unordered_set>

namespace derail::detail {

/// Tells observers what another source is asked, and what it answers, as lines of a case.
class Recorder final : public Layer {
 public:
  /// What `noise` rolls is reported as its one line. It may be null.
  Recorder(Source& recorded, const Observers& observers, const Noise* noise)
      : Layer(recorded), observers_(observers), noise_(noise) {}

  [[nodiscard]] bool may_differ(Kind kind) const override;
  Answer decide(const Draw& draw) override;
  void took(const std::function<Decision()>& describe) override;

 private:
  struct Stream {
    DrawTime last;
    std::unordered_set<std::uint32_t> recorded;
  };

  /// What a replay of the recording will give this draw if that does not list it.
  std::int64_t unlisted_value(const Draw& draw);

  const Observers& observers_;
  const Noise* noise_;
  std::unordered_set<const Decision*> reported_noise_;
  std::unordered_map<std::uint64_t, Stream> streams_;  // These are never iterated.
};

}  // namespace derail::detail
