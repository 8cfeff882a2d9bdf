// The store as a table of the writes that it took. Each host folds them into its own copy of the
// contents, and catches up inside each transaction before the guard is asked. Writes that later
// ones have superseded are deleted now and then, so that a host that starts has few to read.

#include <derail/model/sqlite/database.hpp>
#include <derail/scenarios/failover/internal/stores.hpp>

namespace derail::scenarios::routing {
namespace {

constexpr sqlite::Schema schema{"fenced store", 1, R"(
  CREATE TABLE writes (
    place INTEGER NOT NULL, item INTEGER NOT NULL,
    kind INTEGER NOT NULL, term INTEGER NOT NULL, owner INTEGER NOT NULL,
    observer INTEGER NOT NULL, tick INTEGER NOT NULL, sequence INTEGER NOT NULL,
    source INTEGER NOT NULL, number INTEGER NOT NULL,
    type INTEGER NOT NULL, payload BLOB NOT NULL,
    PRIMARY KEY (place, item)
  ) WITHOUT ROWID)"};

constexpr std::string_view select_from_place =
    "SELECT * FROM writes WHERE place >= ?1 ORDER BY place, item";

/// Keeps the last claim (kind 0), each source's last admission (kind 1) and each observer's last.
constexpr std::string_view delete_superseded = R"(
  DELETE FROM writes WHERE place NOT IN (
    SELECT max(place) FROM writes GROUP BY kind = 0, observer, iif(kind = 1, source, 0)))";
static_assert(Write::Kind::claim == Write::Kind{0} && Write::Kind::admit == Write::Kind{1});

constexpr std::size_t writes_between_deletions = 128;
constexpr auto busy_timeout = 50ms;

struct PlacedWrite {
  std::size_t place;
  Write write;
};

/// An admission has a row for each item of its batch, and any other write has one.
void insert(sqlite::Transaction& transaction, std::size_t place, const Write& write) {
  const auto number = [](auto value) { return static_cast<std::int64_t>(value); };
  const BatchId batch = write.batch ? write.batch->id : BatchId{};
  const std::vector<Item> blank(1);
  std::int64_t index = 0;
  for (const Item& item : write.kind == Write::Kind::admit ? write.batch->items : blank) {
    transaction.run(
        "INSERT INTO writes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
        {number(place), index++, number(write.kind), number(write.lease.term), write.lease.owner,
         write.observer, number(write.position.tick), number(write.position.sequence), batch.source,
         batch.number, number(item.type), item.payload.bytes()});
  }
}

sqlite::RowHandler collect_into(std::vector<PlacedWrite>& writes) {
  return [&writes, batch = std::shared_ptr<Batch>()](const sqlite::Columns& row) mutable {
    const auto wide = [&](int column) { return static_cast<std::uint64_t>(row.integer(column)); };
    const auto narrow = [&](int column) { return static_cast<std::uint32_t>(row.integer(column)); };
    if (row.integer(1) == 0) {
      batch = std::make_shared<Batch>(Batch{{narrow(8), narrow(9)}, {}});
      writes.push_back({wide(0),
                        {.kind = static_cast<Write::Kind>(row.integer(2)),
                         .lease = {Term{wide(3)}, narrow(4)},
                         .observer = narrow(5),
                         .position = {wide(6), wide(7)},
                         .batch = batch}});
    }
    batch->items.push_back({router::TypeCode{narrow(10)}, router::Payload(row.bytes(11))});
  };
}

class SqliteStore final : public FencedStore {
 public:
  SqliteStore(std::string path, const StoreSetup& setup)
      : path_(std::move(path)),
        contents_(setup.empty),
        guard_(setup.guard),
        ledger_(setup.ledger) {}

  std::optional<Lease> lease() override {
    return catch_up() ? std::optional(contents_.lease) : std::nullopt;
  }

  std::optional<Contents> load() override {
    return catch_up() ? std::optional(contents_) : std::nullopt;
  }

  std::optional<Answer> write(const Write& write) override {
    if (!connect()) return std::nullopt;
    sqlite::Transaction transaction(*database_);
    if (!catch_up()) return std::nullopt;
    const Answer answer = guard_(contents_, write);
    if (answer == Answer::done) {
      insert(transaction, places_, write);
      if ((places_ + 1) % writes_between_deletions == 0) transaction.run(delete_superseded);
    }
    if (!transaction.commit()) return std::nullopt;
    if (answer == Answer::done) fold(places_, write);
    return answer;
  }

 private:
  bool connect() {
    if (database_) return true;
    auto opened = sqlite::Database::open(path_, schema, {.busy_timeout = busy_timeout});
    if (opened) database_.emplace(std::move(*opened));
    return opened.has_value();
  }

  bool catch_up() {
    if (!connect()) return false;
    const std::size_t known_before = ledger_->writes_stored();
    std::vector<PlacedWrite> news;
    if (!database_->query(select_from_place, {static_cast<std::int64_t>(places_)},
                          collect_into(news))) {
      return false;
    }
    for (const auto& [place, write] : news) fold(place, write);
    ledger_->found_at_least(known_before, places_);
    return true;
  }

  void fold(std::size_t place, const Write& write) {
    contents_.enact(write);
    places_ = place + 1;
    ledger_->found_stored(place, write);
  }

  std::string path_;
  std::optional<sqlite::Database> database_;
  Contents contents_;
  std::size_t places_ = 0;
  Guard guard_;
  Kept<Ledger> ledger_;
};

}  // namespace

Connector sqlite_store(Disk disk, const StoreSetup& setup) {
  return [path = disk.sqlite_path("fenced.db"), setup] {
    return std::make_unique<SqliteStore>(path, setup);
  };
}

}  // namespace derail::scenarios::routing
