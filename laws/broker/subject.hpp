#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/model/broker/open.hpp>

#include <memory>
#include <string>

// Brokers behind the wire ops of docs/broker.md.
namespace derail::laws {

/// Returns derail's own brokers, with the journal in memory.
std::unique_ptr<wire::Subject> broker_subject();

/// Returns your broker. Each `reset` and `restart` calls `factory`. Write faults reach it through
/// the files and the clock that it is given.
std::unique_ptr<wire::Subject> broker_subject(broker::BrokerFactory factory);

/// Returns the same on real files. Each durable case gets a new directory inside `folder`, which
/// must exist, and removes it when it ends. Throws std::system_error if the disk will not do that.
std::unique_ptr<wire::Subject> broker_subject_on_disk(
    std::string folder, broker::BrokerFactory factory = broker::open_broker);

std::unique_ptr<wire::Subject> broker_reference_subject();

}  // namespace derail::laws
