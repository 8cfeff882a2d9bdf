#pragma once

#include <derail/model/sqlite/database.hpp>
#include <derail/scenarios/sinks/log.hpp>

#include <concepts>

namespace derail::scenarios::sinking {

struct Deployment;

using CoveragePointer = std::shared_ptr<coverage::CoverageStore>;
using OpenedCoverage = Result<CoveragePointer, coverage::Error>;

/// Where a coverage store keeps its files.
struct StorePlace {
  /// This is the tracker's own.
  Disk disk;
  /// For a store in SQLite. In a run with damage they name a witness.
  sqlite::Options sqlite_options{};

  [[nodiscard]] std::string sqlite_path() const { return disk.sqlite_path("coverage.db"); }
};

/// Opens a coverage store on disk. It is made from either of two kinds of function.
class StoreOpener {
 public:
  /// This kind may also be called before the run, to fill the store. Its files are damaged in some
  /// runs, which its errors must then say.
  template <std::invocable<const StorePlace&> Open>
  StoreOpener(Open open) : open_(std::move(open)), takes_place_(true) {}

  /// This kind runs only in the tracker, and gives null if it failed. Its store always starts
  /// empty, and is never damaged.
  template <std::invocable Open>
  StoreOpener(Open open)
      : open_([open = std::move(open)](const StorePlace& /*place*/) mutable -> OpenedCoverage {
          if (CoveragePointer store = open()) return store;
          return fail(coverage::Error{coverage::Error::Kind::backend, "the store does not open"});
        }) {}

  OpenedCoverage operator()(const StorePlace& place) const { return open_(place); }
  [[nodiscard]] bool takes_place() const { return takes_place_; }

 private:
  std::function<OpenedCoverage(const StorePlace&)> open_;
  bool takes_place_ = false;
};

CoveragePointer shipped_memory_coverage();
OpenedCoverage shipped_sqlite_coverage(const StorePlace& place);

using AddNode = Address (*)(World&, std::string_view name, const Deployment*);

Address add_usual_worker(World&, std::string_view name, const Deployment*);
Address add_usual_tracker(World&, std::string_view name, const Deployment*);
Address add_usual_scrubber(World&, std::string_view name, const Deployment*);

/// The replaceable parts of the sinks scenario. Each is ours unless it is set. The laws watch from
/// outside them, so no part checks anything itself.
struct Parts {
  /// Adds a node that is a `Logic(Node&, const Deployment*)`: a subclass of ours, or a class that
  /// works through its role's port in ports.hpp.
  template <std::constructible_from<Node&, const Deployment*> Logic>
  static Address add_as(World& world, std::string_view name, const Deployment* deployment) {
    return world.add_node<Logic>(name, deployment);
  }

  template <std::derived_from<Source> Reader>
  static std::shared_ptr<const Source> read_as(Store<Log> log, Offset largest_page) {
    return std::make_shared<Reader>(log, largest_page);
  }

  /// For `storage=memory`, once a run. The store outlives crashes, and the world makes it fail.
  std::function<CoveragePointer()> make_store = shipped_memory_coverage;
  /// For `storage=disk`, at each start of the tracker until it gives a store.
  StoreOpener open_store = shipped_sqlite_coverage;
  /// Goes around either, inside the tracker: it sees their failures, and dies in a crash. Several
  /// tasks may be inside it at once.
  std::function<CoveragePointer(CoveragePointer)> wrap_store = std::identity();

  AddNode add_worker = add_usual_worker;
  /// How workers name objects, and how our sinks on disk make their files durable.
  std::function<std::string(Span)> name_object = name_by_range;
  FileWriter write_file = replace_file;

  AddNode add_tracker = add_usual_tracker;
  AddNode add_scrubber = add_usual_scrubber;
  std::function<decltype(usual_sink)> make_sink = usual_sink;
  /// A larger world gives its own source in Options instead.
  std::function<std::shared_ptr<const Source>(Store<Log>, Offset largest_page)> make_reader =
      read_as<LogReader>;

  template <class Logic>
  void work_with() {
    add_worker = add_as<Logic>;
  }
};

}  // namespace derail::scenarios::sinking
