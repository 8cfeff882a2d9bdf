#pragma once

#include <derail/sim/source/internal/layer.hpp>

#include <unordered_map>
#include <unordered_set>

namespace derail::detail {

/// Reports each answer of another source that is not the simplest, as a line of a case.
class Recorder final : public Layer {
 public:
  Recorder(Source& recorded, const std::function<void(const Decision&)>& on_decision)
      : Layer(recorded), on_decision_(on_decision) {}

  Answer decide(const Draw& draw) override;
  void took(const std::function<Decision()>& describe) override;

 private:
  struct Stream {
    Moment last;
    std::unordered_set<std::uint32_t> recorded;
  };

  const std::function<void(const Decision&)>& on_decision_;
  std::unordered_map<std::uint64_t, Stream> streams_;  // These are never iterated.
};

}  // namespace derail::detail
