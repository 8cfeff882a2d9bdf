#include <derail/scenarios/sinks/internal/coverage_service.hpp>

namespace derail::scenarios::sinking {
namespace {

using namespace coverage;
using coverage::Range;

/// A store's answer, as a trace shows it.
template <class Value>
struct Reply {
  Result<Value, Error> result;

  [[nodiscard]] std::string describe() const {
    if (!result) return to_string(result.error());
    if constexpr (std::is_void_v<Value>) {
      return "";
    } else {
      return derail::describe(*result);
    }
  }
};

class Service final : public CoverageStore {
 public:
  explicit Service(Store<CoveragePointer> store) : store_(store) {}

  Status record(const Key& key, Range span) override {
    const auto call = [](CoveragePointer& store, const Key& of, Range range) {
      return Reply<void>{store->record(of, range)};
    };
    return opened(store_.write("record", call, key, span));
  }

  [[nodiscard]] Result<Ranges, Error> covered(const Key& key) const override {
    const auto call = [](const CoveragePointer& store, const Key& of) {
      return Reply<Ranges>{store->covered(of)};
    };
    return opened(store_.read("covered", call, key));
  }

  [[nodiscard]] Result<Ranges, Error> gaps(const Key& key, Offset up_to) const override {
    const auto call = [](const CoveragePointer& store, const Key& of, Offset end) {
      return Reply<Ranges>{store->gaps(of, end)};
    };
    return opened(store_.read("gaps", call, key, up_to));
  }

 private:
  template <class Value>
  static Result<Value, Error> opened(StoreResult<Reply<Value>> reply) {
    if (!reply) return fail(Error{Error::Kind::backend, "no answer"});
    return std::move(reply->result);
  }

  Store<CoveragePointer> store_;
};

}  // namespace

CoveragePointer as_service(World& world, std::string_view name, CoveragePointer store) {
  return std::make_shared<Service>(world.store<CoveragePointer>(name, std::move(store)));
}

}  // namespace derail::scenarios::sinking
