#pragma once

#include <derail/laws/broker/internal/harness.hpp>
#include <derail/laws/wire/subject.hpp>

#include <cstddef>
#include <string>
#include <string_view>

// The broker's values to and from JSON. Each decoder throws MalformedRequest.
namespace derail::laws::broker_wire {

using wire::Json;

/// `base`, with what a `reset` or `restart` overrides. It leaves `durable` alone.
broker::Settings decode_settings(const Json& request, broker::Settings base);
broker::CatalogEntry decode_catalog_entry(const Json& request);
broker::Event decode_event(const Json& request);
broker::WriteFaults decode_faults(const Json& request);
broker::SubscribeRequest decode_subscribe(const Json& request);

Json encode(const broker::Error& error);
Json encode(const broker::Subscription& subscription);
Json encode(const broker::Batch& batch, bool full);

/// The value of an `inspect`.
Json encode_records(Harness& harness, const Json& request);

}  // namespace derail::laws::broker_wire
