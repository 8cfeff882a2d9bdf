#pragma once

#include <derail/model/projector/stores.hpp>
#include <derail/sim/sim.hpp>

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

  [[nodiscard]] std::string describe() const {
    return fmt::format("row {} (change {})", derail::describe(row.id),
                       derail::describe(row.change_seq));
  }
};

struct Apply {
  Row row;

  [[nodiscard]] std::string describe() const { return Version{row}.describe(); }
};

struct Put {
  RowId id;
  projector::Content content;

  [[nodiscard]] std::string describe() const {
    return fmt::format(R"(row {}: {} = "{}"{})", derail::describe(id), content.key, content.value,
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
  if (!result) return fail(projector::StoreError{"no answer"});
  return std::move(result->stored);
}

template <class Link>
class HotStore final : public projector::HotStore {
 public:
  explicit HotStore(Link link) : link_(std::move(link)) {}

  Stored<ChangeSeq> put(RowId id, projector::Content content) override {
    const auto call = [](Inner& store, const Put& row) {
      return answer(store.put(row.id, row.content));
    };
    return heard(link_.write("put", call, Put{id, std::move(content)}));
  }
  Stored<Rows> read_changes(ChangeSeq after, std::size_t limit) const override {
    const auto call = [limit](const Inner& store, ChangeSeq from) {
      return answer(store.read_changes(from, limit));
    };
    return heard(link_.read("read_changes", call, after));
  }
  Stored<Rows> read_dead_letters(DeadLetterBit bit, ChangeSeq after,
                                 std::size_t limit) const override {
    const auto call = [limit](const Inner& store, Bit of, ChangeSeq from) {
      return answer(store.read_dead_letters(of.bit, from, limit));
    };
    return heard(link_.read("read_dead_letters", call, Bit{bit}, after));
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

 private:
  using Inner = projector::HotStore;

  Link link_;
};

template <class Link>
class Feed final : public projector::Feed {
 public:
  explicit Feed(Link link) : link_(std::move(link)) {}

  Stored<void> apply(const Row& row) override {
    const auto call = [](Inner& feed, const Apply& given) { return answer(feed.apply(given.row)); };
    return heard(link_.write("apply", call, Apply{row}));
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
