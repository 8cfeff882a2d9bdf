#pragma once

#include <derail/laws/wire/subject.hpp>
#include <derail/model/projector/feed_projector.hpp>
#include <derail/model/projector/memory.hpp>

#include <functional>
#include <memory>

namespace derail::laws {

/// Returns `projector::FeedProjector` on in-memory stores, behind the projector ops of the wire
/// protocol.
std::unique_ptr<wire::Subject> projector_subject();

/// Returns the same on the SQLite stores, each with a private database in memory.
std::unique_ptr<wire::Subject> projector_sqlite_subject();

/// Returns `projector::ReferenceProjector` behind the same ops.
std::unique_ptr<wire::Subject> projector_reference_subject();

/// Says how to make each part of a case. Those that you leave out are ours.
struct ProjectorParts {
  /// These two make empty stores at each `reset`.
  std::function<std::shared_ptr<projector::HotStore>()> hot_store = [] {
    return std::make_shared<projector::InMemoryHotStore>();
  };
  std::function<std::shared_ptr<projector::Feed>()> feed = [] {
    return std::make_shared<projector::InMemoryFeed>();
  };
  /// This opens a projector at each `reset` and `restart`.
  std::function<Result<std::unique_ptr<projector::Projector>, projector::Error>(
      projector::HotStore&, projector::Feed&, const projector::FeedOptions&)>
      projector = projector::FeedProjector::open;
};

/// Returns your own parts behind the same ops: `projector_subject_for({.projector = Yours::open})`.
std::unique_ptr<wire::Subject> projector_subject_for(ProjectorParts parts);

}  // namespace derail::laws
