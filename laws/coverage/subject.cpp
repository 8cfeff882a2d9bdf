#include <derail/laws/coverage/subject.hpp>
#include <derail/laws/internal/request.hpp>
#include <derail/model/coverage/memory.hpp>
#include <derail/model/coverage/reference.hpp>
#include <derail/model/coverage/sqlite.hpp>

namespace derail::laws {
namespace {

using coverage::Offset;
using wire::field;
using wire::Json;

coverage::Key read_key(const Json& request) {
  return {field<std::string>(request, "sink"), field<std::string>(request, "topic"),
          field<std::int32_t>(request, "partition")};
}

Json encode(const coverage::Error& error) {
  Json reply = wire::err(to_string(error.kind));
  if (error.kind == coverage::Error::Kind::backend) reply["message"] = error.message;
  return reply;
}

Json encode(const Result<coverage::Ranges, coverage::Error>& ranges) {
  if (!ranges) return encode(ranges.error());
  Json list = Json::array();
  for (const auto& [start, end] : *ranges) list.push_back(wire::list_of(start, end));
  return wire::ok(std::move(list));
}

class CoverageSubject final : public wire::Subject {
 public:
  explicit CoverageSubject(CoverageFactory make) : make_(std::move(make)) {}

  Json answer(const Json& request) override {
    const std::string_view op = wire::read_op(request, "coverage", store_ != nullptr);
    if (op == "reset") return reset();
    if (op == "record") return record(request);
    if (op == "covered") return encode(store_->covered(read_key(request)));
    if (op == "gaps") return gaps(request);
    wire::refuse("op", "reset, record, covered or gaps", op);
  }

 private:
  Json reset() {
    store_.reset();  // First, in case the next store takes this one's file.
    store_ = make_();
    return wire::ok();
  }

  Json record(const Json& request) {
    const coverage::Key key = read_key(request);
    const coverage::Status recorded =
        store_->record(key, {field<Offset>(request, "start"), field<Offset>(request, "end")});
    return recorded ? wire::ok() : encode(recorded.error());
  }

  [[nodiscard]] Json gaps(const Json& request) const {
    const coverage::Key key = read_key(request);
    return encode(store_->gaps(key, field<Offset>(request, "up_to")));
  }

  CoverageFactory make_;
  std::shared_ptr<coverage::CoverageStore> store_;
};

}  // namespace

std::unique_ptr<wire::Subject> coverage_subject_for(CoverageFactory make) {
  return std::make_unique<CoverageSubject>(std::move(make));
}

std::unique_ptr<wire::Subject> coverage_subject() {
  return coverage_subject_for<coverage::InMemoryCoverage>();
}

std::unique_ptr<wire::Subject> coverage_sqlite_subject() {
  return coverage_subject_for(
      [] { return wire::opened(coverage::SqliteCoverage::open(sqlite::in_memory)); });
}

std::unique_ptr<wire::Subject> coverage_reference_subject() {
  return coverage_subject_for<coverage::ReferenceCoverage>();
}

}  // namespace derail::laws
