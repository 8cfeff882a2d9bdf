#include <derail/laws/internal/request.hpp>
#include <derail/laws/projector/internal/driver.hpp>
#include <derail/laws/projector/subject.hpp>
#include <derail/model/projector/sqlite.hpp>

namespace derail::laws {
namespace {

using namespace projector_wire;
using wire::field;
using wire::Json;
using wire::optional_field;

FeedOptions read_options(const Json& request) {
  FeedOptions options;
  options.max_attempts =
      optional_field<std::uint32_t>(request, "max_attempts").value_or(options.max_attempts);
  if (const auto interval = optional_field<std::int64_t>(request, "sweep_interval_ms")) {
    if (*interval < 0) wire::refuse("sweep_interval_ms", "at least 0", *interval);
    options.sweep_interval = std::chrono::milliseconds(*interval);
  }
  return options;
}

Faults read_faults(const Json& request) {
  Faults faults;
  for (const auto id : wire::list_field<std::int64_t>(request, "fail_rows")) {
    faults.apply.insert(RowId{id});
  }
  for (const auto& call : wire::list_field<std::string>(request, "fail")) {
    *wire::choose<bool*>("fail", call,
                         {{"read_changes", &faults.read_changes},
                          {"read_dead_letters", &faults.read_dead_letters},
                          {"mark", &faults.mark},
                          {"clear", &faults.clear},
                          {"set_cursor", &faults.set_cursor}}) = true;
  }
  return faults;
}

RowId read_id(const Json& request) { return RowId{field<std::int64_t>(request, "id")}; }

Json encode(std::size_t count) { return count; }
Json encode(ChangeSeq number) { return static_cast<std::uint64_t>(number); }

Json encode(const Inspection& inspection) {
  Json reply;
  reply["cursor"] = encode(inspection.cursor);
  reply["stored_cursor"] = encode(inspection.stored_cursor);
  Json& rows = reply["rows"] = Json::array();
  for (const Row& row : inspection.rows) {
    rows.push_back(
        wire::list_of(static_cast<std::int64_t>(row.id), encode(row.change_seq), row.mask));
  }
  Json& feed = reply["feed"] = Json::object();
  for (const auto& [key, item] : inspection.feed) feed[key] = item.value;
  Json& attempts = reply["attempts"] = Json::array();
  for (const ChangeSeq number : inspection.attempts) attempts.push_back(encode(number));
  return reply;
}

Json encode(const Error& error) { return wire::err("runtime_error", {{"at", error.at}}); }

template <class Value>
Json reply_with(const Reply<Value>& reply) {
  return reply ? wire::ok(encode(*reply)) : encode(reply.error());
}

class ProjectorSubject final : public wire::Subject {
 public:
  using Starter = std::function<Reply<std::unique_ptr<Driver>>(const FeedOptions&)>;

  explicit ProjectorSubject(Starter start) : start_(std::move(start)) {}

  Json answer(const Json& request) override {
    const std::string_view op = wire::read_op(request, "projector", driver_ != nullptr);
    if (op == "reset") return reset(request);
    if (op == "put") return put(request);
    if (op == "project") return project(request);
    if (op == "restart") return reply_with(driver_->restart());
    if (op == "prune") return prune(request);
    if (op == "peer_mark") return peer_mark(request);
    if (op == "inspect") return reply_with(driver_->inspect());
    wire::refuse("op", "reset, put, project, restart, prune, peer_mark or inspect", op);
  }

 private:
  Json reset(const Json& request) {
    const FeedOptions options = read_options(request);
    driver_.reset();  // First, in case the next stores take these ones' files.
    auto started = start_(options);
    if (!started) return encode(started.error());
    driver_ = std::move(*started);
    return wire::ok();
  }

  Json put(const Json& request) {
    const RowId id = read_id(request);
    return reply_with(
        driver_->put(id, {field<std::string>(request, "key"), field<std::string>(request, "value"),
                          field<bool>(request, "final")}));
  }

  Json project(const Json& request) {
    const auto limit = field<std::size_t>(request, "limit");
    const Timestamp now(field<std::int64_t>(request, "now_ms"));
    return reply_with(driver_->project(limit, now, read_faults(request)));
  }

  Json prune(const Json& request) {
    const auto peer = optional_field<std::uint64_t>(request, "peer_cursor");
    return reply_with(driver_->prune(peer ? std::optional(ChangeSeq{*peer}) : std::nullopt));
  }

  Json peer_mark(const Json& request) {
    const RowId id = read_id(request);
    return wire::ok(driver_->peer_mark(id, field<bool>(request, "set")));
  }

  Starter start_;
  std::unique_ptr<Driver> driver_;
};

}  // namespace

std::unique_ptr<wire::Subject> projector_subject_for(ProjectorParts parts) {
  return std::make_unique<ProjectorSubject>([parts = std::move(parts)](const FeedOptions& options) {
    return start_driver(parts, options);
  });
}

std::unique_ptr<wire::Subject> projector_subject() { return projector_subject_for({}); }

std::unique_ptr<wire::Subject> projector_sqlite_subject() {
  return projector_subject_for(
      {.hot_store = [] { return wire::opened(SqliteHotStore::open(sqlite::in_memory)); },
       .feed = [] { return wire::opened(SqliteFeed::open(sqlite::in_memory)); }});
}

std::unique_ptr<wire::Subject> projector_reference_subject() {
  return std::make_unique<ProjectorSubject>(start_reference_driver);
}

}  // namespace derail::laws
