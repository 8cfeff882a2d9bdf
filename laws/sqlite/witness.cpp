#include <derail/laws/sqlite/witness.hpp>

#include <algorithm>

namespace derail::laws {
namespace {

class WitnessInStore final : public sqlite::Witness {
 public:
  explicit WitnessInStore(Store<CommitCount> store) : store_(store) {}

  Result<std::int64_t, sqlite::Error> raise(std::int64_t commits) override {
    const auto keep_highest = [](CommitCount& count, std::int64_t least) {
      return count.highest = std::max(count.highest, least);
    };
    return store_.write("raise", keep_highest, commits).map_error([](StoreFailure) {
      return sqlite::Error{.message = "the witness does not answer"};
    });
  }

 private:
  Store<CommitCount> store_;
};

}  // namespace

std::shared_ptr<sqlite::Witness> witness_in(Store<CommitCount> store) {
  return std::make_shared<WitnessInStore>(store);
}

}  // namespace derail::laws
