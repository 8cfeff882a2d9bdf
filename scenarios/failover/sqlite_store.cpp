// The store as a table of the writes that it took. Each host folds them into its own copy of the
// contents, and catches up inside each transaction before the guard is asked. Writes that later
// ones have superseded are deleted now and then, so that a host that starts has few to read.

#include <derail/assert.hpp>
#include <derail/laws/sqlite/witness.hpp>
#include <derail/model/sqlite/database.hpp>
#include <derail/scenarios/failover/stores.hpp>
#include <derail/sim/world/world.hpp>

#include <algorithm>
#include <optional>
#include <utility>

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

/// Claims (kind 0) of ?1 terms in a row, of which the last is ?2.
constexpr std::string_view insert_old_claims = R"(
  WITH RECURSIVE places(place) AS (SELECT 0 UNION ALL SELECT place + 1 FROM places LIMIT ?1)
  INSERT INTO writes SELECT place, 0, 0, ?2 - (?1 - 1 - place), 0, 0, 0, 0, 0, 0, 0, x'' FROM places)";

constexpr auto busy_timeout = 50ms;

struct PlacedWrite {
  std::size_t place;
  Write write;
};

/// What one read found past a host's last place.
struct News {
  /// How many writes any host had found as the read began.
  std::size_t known_before;
  std::vector<PlacedWrite> writes;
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

/// What all connections to one store share.
struct SqliteSite {
  StoreSetup setup;
  Disk disk;
  std::optional<Store<laws::CommitCount>> witness;

  [[nodiscard]] Result<sqlite::Database, sqlite::Error> open() const {
    sqlite::Options options{.busy_timeout = busy_timeout};
    if (witness) options.witness = laws::witness_in(*witness);
    return sqlite::Database::open(disk.sqlite_path("fenced.db"), schema, options);
  }
};

class SqliteStore final : public FencedStore {
 public:
  explicit SqliteStore(const SqliteSite& site)
      : site_(site), options_(site.setup.options), contents_(site.setup.initial) {}

  std::optional<Lease> lease() override {
    return catch_up() ? std::optional(contents_.lease) : std::nullopt;
  }

  std::optional<Contents> load() override {
    return catch_up() ? std::optional(contents_) : std::nullopt;
  }

  std::optional<Answer> write(const Write& write) override {
    if (write.events_stored() > options_.largest_batch) return Answer::too_large;
    if (!connect()) return std::nullopt;
    std::optional<sqlite::Transaction> transaction(std::in_place, *database_);
    std::optional<News> news = read_news();
    // The witness vouches only for what is read outside a transaction. Damage could take anything
    // else away unnoticed, so it must not reach the contents.
    while (site_.witness && news && !news->writes.empty()) {
      transaction.reset();
      if (!catch_up()) return std::nullopt;
      transaction.emplace(*database_);
      news = read_news();
    }
    if (!news) return std::nullopt;
    fold(*news);
    const Answer answer = site_.setup.guard(contents_, write);
    if (answer == Answer::done) {
      insert(*transaction, places_, write);
      if ((places_ + 1) % options_.writes_between_deletions == 0)
        transaction->run(delete_superseded);
    }
    if (!succeeded(transaction->commit())) return std::nullopt;
    if (answer == Answer::done) fold(places_, write);
    return answer;
  }

 private:
  /// A host stops rather than serve from a damaged store.
  bool succeeded(const auto& result) const {
    if (result) return true;
    if (result.error().is_damage()) site_.disk.stop_loudly(result.error().message);
    site_.disk.report_error(result.error().message);
    return false;
  }

  bool connect() {
    if (database_) return true;
    auto opened = site_.open();
    if (succeeded(opened)) database_.emplace(std::move(*opened));
    return opened.has_value();
  }

  std::optional<News> read_news() {
    News news{.known_before = site_.setup.port.writes_stored()};
    const bool was_read = succeeded(database_->query(
        select_from_place, {static_cast<std::int64_t>(places_)}, collect_into(news.writes)));
    return was_read ? std::optional(std::move(news)) : std::nullopt;
  }

  bool catch_up() {
    if (!connect()) return false;
    const std::optional<News> news = read_news();
    if (news) fold(*news);
    return news.has_value();
  }

  void fold(const News& news) {
    for (const auto& [place, write] : news.writes) fold(place, write);
    site_.setup.port.found_at_least(news.known_before,
                                    places_ - std::min(places_, options_.old_claims));
  }

  void fold(std::size_t place, const Write& write) {
    contents_.enact(write);
    places_ = place + 1;
    if (place < options_.old_claims) return;
    site_.setup.port.found_stored(place - options_.old_claims, write);
  }

  const SqliteSite& site_;
  const StoreOptions& options_;
  std::optional<sqlite::Database> database_;
  Contents contents_;
  std::size_t places_ = 0;
};

}  // namespace

Connector sqlite_store(World& world, const StoreSetup& setup) {
  SqliteSite made{setup, world.disk(setup.name)};
  if (setup.options.has_witness) {
    made.witness = world.store<laws::CommitCount>(setup.name + "-witness");
  }
  const SqliteSite& site = *world.keep<SqliteSite>(std::move(made));
  if (setup.options.old_claims > 0) {
    auto database = site.open();
    const bool filled =
        database &&
        database->write(insert_old_claims, {static_cast<std::int64_t>(setup.options.old_claims),
                                            static_cast<std::int64_t>(setup.initial.lease.term)});
    DERAIL_ASSERT(filled);
  }
  return [&site] { return std::make_unique<SqliteStore>(site); };
}

}  // namespace derail::scenarios::routing
