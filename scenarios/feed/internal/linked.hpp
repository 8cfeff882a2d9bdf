#pragma once

#include <derail/laws/projector/checkers.hpp>
#include <derail/scenarios/feed/system.hpp>

// The projector's store interfaces over a Link: a derail::Store, or anything with its `read` and
// `write`. The small structs here give the calls their words in a trace.
namespace derail::scenarios::feed_link {

using projector::ChangeSeq;
using projector::DeadLetterBit;
using projector::Row;
using projector::RowId;
using projector::Rows;
using projector::Stored;

struct Version {
  const Row& row;

  [[nodiscard]] std::string describe() const { return laws::describe_row(row.id, row.change_seq); }
};

struct Apply {
  Row row;

  [[nodiscard]] std::string describe() const { return Version{row}.describe(); }
};

struct Put {
  RowId id;
  projector::Content content;

  [[nodiscard]] std::string describe() const {
    return fmt::format("row {}: {}{}", derail::describe(id),
                       laws::describe_item(content.key, content.value),
                       content.final ? ", final" : "");
  }
};

struct Bit {
  DeadLetterBit bit;

  [[nodiscard]] std::string describe() const {
    return bit == DeadLetterBit::feed ? "feed" : "peer";
  }
};

template <class Value>
struct Answer {
  Stored<Value> stored;

  [[nodiscard]] std::string describe() const {
    if (!stored) return "error: " + stored.error().message;
    if constexpr (std::is_void_v<Value>) {
      return "";
    } else if constexpr (std::same_as<Value, Rows>) {
      std::vector<Version> versions;
      for (const Row& row : *stored) versions.push_back({row});
      return derail::describe(versions);
    } else if constexpr (std::same_as<Value, projector::Commits>) {
      return fmt::format(
          "through {}{}", derail::describe(stored->highest),
          stored->holes.empty() ? "" : ", but for " + derail::describe(stored->holes));
    } else {
      return derail::describe(*stored);
    }
  }
};

template <class Value>
Answer<Value> answer(Stored<Value> stored) {
  return {std::move(stored)};
}

template <class Value>
Stored<Value> heard(StoreResult<Answer<Value>> result) {
  using projector::StoreError;
  if (result) return std::move(result->stored);
  if (result.error().too_large) return fail(StoreError{"too large", StoreError::Kind::too_large});
  return fail(StoreError{"no answer"});
}

template <class Link>
class HotStore final : public projector::HotStore {
 public:
  HotStore(Link link, const FeedSettings& settings) : link_(std::move(link)), settings_(settings) {}

  Stored<ChangeSeq> put(RowId id, projector::Content content) override {
    const auto& link = link_.of_size(size_of(content));
    if constexpr (requires { link.peek(); }) {
      if (settings_.writes_overlap) {
        return heard(link.transact("put", begin, commit, roll_back, Put{id, std::move(content)}));
      }
    }
    const auto call = [](Inner& store, const Put& row) {
      return answer(store.put(row.id, row.content));
    };
    return heard(link.write("put", call, Put{id, std::move(content)}));
  }
  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    const auto call = [limit](const Inner& store, ChangeSeq from) {
      return answer(store.read_changes(from, limit));
    };
    return heard(link_.of_size(size_of_page(limit)).read("read_changes", call, after));
  }
  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                 std::size_t limit) const override {
    const auto call = [limit](const Inner& store, Bit of, ChangeSeq from) {
      return answer(store.read_dead_letters(of.bit, from, limit));
    };
    return heard(
        link_.of_size(size_of_page(limit)).read("read_dead_letters", call, Bit{bit}, after));
  }
  bool mark(RowId id, DeadLetterBit bit) override {
    const auto call = [](Inner& store, RowId row, Bit of) { return store.mark(row, of.bit); };
    return link_.write("mark", call, id, Bit{bit}).value_or(false);
  }
  bool clear(RowId id, DeadLetterBit bit, ChangeSeq applied) override {
    const auto call = [](Inner& store, RowId row, Bit of, ChangeSeq version) {
      return store.clear(row, of.bit, version);
    };
    return link_.write("clear", call, id, Bit{bit}, applied).value_or(false);
  }
  Stored<std::size_t> prune(ChangeSeq watermark) override {
    const auto call = [](Inner& store, ChangeSeq through) { return answer(store.prune(through)); };
    return heard(link_.write("prune", call, watermark));
  }

  [[nodiscard]] bool overlaps_writes() const override { return settings_.writes_overlap; }
  Stored<ChangeSeq> begin_write() override {
    if (!overlaps_writes()) return Inner::begin_write();
    return heard(link_.write("begin", [](Inner& store) { return answer(store.begin_write()); }));
  }
  Stored<std::optional<ChangeSeq>> commit_write(ChangeSeq number, RowId id,
                                                const projector::Content& content) override {
    const auto call = [](Inner& store, ChangeSeq open, const Put& row) {
      return answer(store.commit_write(open, row.id, row.content));
    };
    return heard(link_.of_size(size_of(content)).write("commit", call, number, Put{id, content}));
  }
  Stored<void> abort_write(ChangeSeq number) override {
    const auto call = [](Inner& store, ChangeSeq open) { return answer(store.abort_write(open)); };
    return heard(link_.write("abort", call, number));
  }
  Stored<projector::Commits> commits() const override {
    return heard(link_.read("commits", [](const Inner& store) { return answer(store.commits()); }));
  }

 private:
  using Inner = projector::HotStore;

  // The steps of a transaction. The laws object to a failure of the first or the last.
  static ChangeSeq begin(Inner& store, const Put& /*row*/) {
    return store.begin_write().value_or(ChangeSeq{0});
  }
  static Answer<ChangeSeq> commit(Inner& store, ChangeSeq number, const Put& row) {
    const auto committed = store.commit_write(number, row.id, row.content);
    if (committed && *committed) return {**committed};
    return {fail(committed ? projector::StoreError{"aborted or overtaken"} : committed.error())};
  }
  static void roll_back(Inner& store, ChangeSeq number) { std::ignore = store.abort_write(number); }

  [[nodiscard]] std::size_t size_of(const projector::Content& content) const {
    return settings_.too_large == TooLarge::writes ? content.value.size() : 0;
  }
  [[nodiscard]] std::size_t size_of_page(std::size_t limit) const {
    return settings_.too_large == TooLarge::pages ? limit : 0;
  }

  Link link_;
  const FeedSettings& settings_;
};

template <class Link>
class Feed final : public projector::Feed {
 public:
  explicit Feed(Link link) : link_(std::move(link)) {}

  Stored<void> apply(const Row& row) override {
    const auto call = [](Inner& feed, const Apply& given) { return answer(feed.apply(given.row)); };
    return heard(link_.of_size(row.content.value.size()).write("apply", call, Apply{row}));
  }
  Stored<ChangeSeq> cursor() const override {
    return heard(link_.read("cursor", [](const Inner& feed) { return answer(feed.cursor()); }));
  }
  Stored<void> set_cursor(ChangeSeq reached) override {
    const auto call = [](Inner& feed, ChangeSeq to) { return answer(feed.set_cursor(to)); };
    return heard(link_.write("set_cursor", call, reached));
  }
  Stored<std::optional<projector::Item>> find(const std::string& key) const override {
    const auto call = [](const Inner& feed, const std::string& of) {
      return answer(feed.find(of));
    };
    return heard(link_.read("find", call, key));
  }
  Stored<projector::Items> items() const override {
    return heard(link_.read("items", [](const Inner& feed) { return answer(feed.items()); }));
  }

 private:
  using Inner = projector::Feed;

  Link link_;
};

}  // namespace derail::scenarios::feed_link
