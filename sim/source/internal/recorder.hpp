#pragma once

#include <derail/sim/source/internal/layer.hpp>
#include <derail/sim/source/simulate.hpp>

#include <unordered_map>
#include <unordered_set>

namespace derail::detail {

/// Tells observers what another source is asked, and what it answers, as lines of a case.
class Recorder final : public Layer {
 public:
  Recorder(Source& recorded, const Observers& observers) : Layer(recorded), observers_(observers) {}

  [[nodiscard]] bool may_differ(Kind kind) const override;
  Answer decide(const Draw& draw) override;
  void took(const std::function<Decision()>& describe) override;

 private:
  struct Stream {
    DrawTime last;
    std::unordered_set<std::uint32_t> recorded;
  };

  const Observers& observers_;
  std::unordered_map<std::uint64_t, Stream> streams_;  // These are never iterated.
};

}  // namespace derail::detail
