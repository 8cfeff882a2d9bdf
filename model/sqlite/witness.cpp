// How a database and its witness keep their counts of commits.

#include <derail/model/sqlite/database.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <limits>
#include <mutex>
#include <utility>

namespace derail::sqlite {
namespace {

// The count is kept in the database's header, where it has 31 bits. So it goes round, and leaves
// out zero, which is that of a new file.
constexpr std::int64_t count_period = std::numeric_limits<std::int32_t>::max();

std::int64_t stored_form(std::int64_t commits) { return 1 + (commits - 1) % count_period; }

std::int64_t count_nearest_to(std::int64_t known, std::int64_t stored) {
  if (stored == 0 || known == 0) return stored;
  const std::int64_t ahead = (stored - stored_form(known) + count_period) % count_period;
  return known + (ahead <= count_period / 2 ? ahead : ahead - count_period);
}

constexpr Schema witness_schema{"witness", 1, R"(
  CREATE TABLE witness (commits INTEGER NOT NULL);
  INSERT INTO witness VALUES (0))"};

class WitnessInFile final : public Witness {
 public:
  explicit WitnessInFile(Database database) : database_(std::move(database)) {}

  Result<std::int64_t, Error> raise(std::int64_t commits) override {
    const std::scoped_lock lock(mutex_);
    Transaction transaction(database_);
    transaction.run("UPDATE witness SET commits = ?1 WHERE commits < ?1", {commits});
    transaction.run("SELECT commits FROM witness", {},
                    [&](const Columns& row) { commits = row.integer(0); });
    return transaction.commit().map([&] { return commits; });
  }

 private:
  std::mutex mutex_;
  Database database_;
};

}  // namespace

Result<std::shared_ptr<Witness>, Error> open_witness(const std::string& path,
                                                     const Options& options) {
  auto database = Database::open(path, witness_schema, options);
  if (!database) return fail(std::move(database.error()));
  return std::make_shared<WitnessInFile>(std::move(*database));
}

Result<std::int64_t, Error> Database::count_commits() {
  std::int64_t commits = 0;
  const Status read = run("PRAGMA user_version", {}, [&](const Columns& row) {
    commits = count_nearest_to(witnessed_, row.integer(0));
  });
  if (!read) return fail(read.error());
  if (commits >= witnessed_) return commits;
  return fail(error(SQLITE_CORRUPT, fmt::format("it has lost commits: it holds {}, and its witness "
                                                "has seen {}",
                                                commits, witnessed_)));
}

Result<std::int64_t, Error> Database::count_next_commit() {
  Result<std::int64_t, Error> commits = count_commits();
  if (!commits) return commits;
  return run_script(fmt::format("PRAGMA user_version = {}", stored_form(*commits + 1)).c_str())
      .map([&] { return *commits + 1; });
}

Status Database::tell_witness(std::int64_t commits) {
  if (commits <= witnessed_) return {};
  return witness_->raise(commits).map([&](std::int64_t /*highest*/) { witnessed_ = commits; });
}

Status Database::update_witness() {
  if (!witness_) return {};
  return count_commits().and_then([this](std::int64_t commits) { return tell_witness(commits); });
}

// Recovery silently drops a damaged end of the log, and can run until this connection has read. So
// a count from before that read could miss commits that others made and the file then lost. The
// count that is compared is read last, since another connection may commit at any time.
Status Database::consult_witness() {
  if (!witness_) return {};
  return count_commits()
      .and_then([this](std::int64_t /*commits*/) { return witness_->raise(0); })
      .and_then([this](std::int64_t witnessed) {
        witnessed_ = witnessed;
        return update_witness();
      });
}

}  // namespace derail::sqlite
