#pragma once

#include <derail/model/broker/audit_log.hpp>
#include <derail/model/broker/broker.hpp>
#include <derail/model/broker/catalog.hpp>
#include <derail/model/broker/clock.hpp>
#include <derail/model/broker/files.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/broker/settings.hpp>

#include <functional>
#include <memory>

namespace derail::broker {

/// Holds what a broker is given. All of it must outlive the broker, and goes on to its successor.
struct Environment {
  Catalog& catalog;
  Files& files;
  AuditLog& audit;
  Clock clock;
};

/// Opens an InProcessBroker or, if the settings say so, a DurableBroker on the journal in the
/// files.
[[nodiscard]] Outcome<std::unique_ptr<Broker>> open_broker(const Settings& settings,
                                                           const Environment& environment);

/// Opens a journal: `open_journal`, or a function that makes your own.
using JournalFactory =
    std::function<Outcome<std::unique_ptr<Journal>>(const JournalConfig&, Files&, Clock)>;

/// Acts as `open_broker` does, but with another journal.
[[nodiscard]] Outcome<std::unique_ptr<Broker>> open_broker_on(const JournalFactory& make_journal,
                                                              const Settings& settings,
                                                              const Environment& environment);

/// Starts or restarts a broker: `open_broker`, or a function that makes your own.
using BrokerFactory =
    std::function<Outcome<std::unique_ptr<Broker>>(const Settings&, const Environment&)>;

}  // namespace derail::broker
