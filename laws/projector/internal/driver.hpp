#pragma once

#include <derail/laws/projector/subject.hpp>
#include <derail/model/projector/reference.hpp>

namespace derail::laws::projector_wire {

using namespace projector;

template <class Value>
using Reply = Result<Value, Error>;

struct Inspection {
  ChangeSeq cursor{};
  ChangeSeq stored_cursor{};
  Rows rows;
  Items feed;
  std::vector<ChangeSeq> attempts;
};

/// The projector ops, decoded.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual Reply<ChangeSeq> put(RowId id, Content content) = 0;
  virtual Reply<std::size_t> project(std::size_t limit, Timestamp now, Faults faults) = 0;
  virtual Reply<ChangeSeq> restart() = 0;
  virtual Reply<std::size_t> prune(std::optional<ChangeSeq> peer_cursor) = 0;
  virtual bool peer_mark(RowId id, bool set) = 0;
  virtual Reply<Inspection> inspect() = 0;
};

Reply<std::unique_ptr<Driver>> start_driver(const ProjectorParts& parts,
                                            const FeedOptions& options);
Reply<std::unique_ptr<Driver>> start_reference_driver(const FeedOptions& options);

}  // namespace derail::laws::projector_wire
