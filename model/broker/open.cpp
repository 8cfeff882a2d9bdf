#include <derail/model/broker/durable_broker.hpp>
#include <derail/model/broker/in_process_broker.hpp>
#include <derail/model/broker/journal.hpp>
#include <derail/model/broker/open.hpp>

#include <utility>

namespace derail::broker {

Outcome<std::unique_ptr<Broker>> open_broker(const Settings& settings,
                                             const Environment& environment) {
  return open_broker_on(open_journal, settings, environment);
}

Outcome<std::unique_ptr<Broker>> open_broker_on(const JournalFactory& make_journal,
                                                const Settings& settings,
                                                const Environment& environment) {
  auto inner = InProcessBroker::create(settings.broker, environment.catalog, environment.clock);
  if (!inner || !settings.durable) return inner;

  auto journal = make_journal(settings.journal, environment.files, environment.clock);
  if (!journal) return fail(std::move(journal.error()));
  return DurableBroker::open({.inner = std::move(*inner),
                              .journal = std::move(*journal),
                              .clock = environment.clock,
                              .audit = environment.audit,
                              .write_timeout = settings.write_timeout});
}

}  // namespace derail::broker
