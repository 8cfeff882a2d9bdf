#pragma once

#include <derail/model/broker/open.hpp>
#include <derail/model/broker/reference.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace derail::laws::broker_wire {

/// A broker with all that outlives its restarts, for one case.
class Harness {
 public:
  virtual ~Harness() = default;

  /// Starts a broker in place of the one before, if any.
  virtual broker::Outcome<void> start(const broker::Settings& settings) = 0;
  /// Only after `start` has succeeded.
  virtual broker::Broker& broker() = 0;

  /// They last until others are set.
  virtual void set_faults(broker::WriteFaults faults) = 0;
  /// Stops the broker in the middle of a write.
  virtual void tear_journal() = 0;

  virtual broker::Outcome<void> register_type(const broker::CatalogEntry& entry) = 0;
  virtual std::vector<broker::CatalogEntry> catalog() const = 0;
  virtual broker::Rows<broker::AuditEntry> audit(std::size_t last) const = 0;
};

std::unique_ptr<Harness> reference_harness(broker::Clock clock);

std::unique_ptr<Harness> component_harness(broker::BrokerFactory factory,
                                           std::unique_ptr<broker::Files> files,
                                           broker::Clock clock);

/// Real files in a new directory inside `folder`, which goes when they do.
std::unique_ptr<broker::Files> scratch_files(const std::string& folder);

}  // namespace derail::laws::broker_wire
