#include <derail/scenarios/feed/internal/old_rows.hpp>

#include <fmt/compile.h>

#include <stdexcept>
#include <string>

namespace derail::scenarios {
namespace {

[[noreturn]] void refuse_old_rows(const std::string& why) {
  throw std::runtime_error("the stores cannot be given their old rows: " + why);
}

template <class Value>
void require_of_old_rows(const projector::Stored<Value>& result) {
  if (!result) refuse_old_rows(result.error().message);
}

void require_of_old_rows(const Verdict& verdict) {
  if (verdict.holds()) return;
  refuse_old_rows(fmt::format("expected that {}, but {}", verdict.violation().expected,
                              verdict.violation().actual));
}

}  // namespace

// The rows have the lowest ids, so that writers change some of them.
void add_old_rows(const FeedSystem& system, const FeedConnections& stores) {
  using OldRows = FeedSettings::OldRows;
  const FeedSettings& settings = system.settings;
  laws::HotStoreLedger& ledger = system.truth->ledger;
  require_of_old_rows(
      stores.hot_store->skip_through(projector::just_before(settings.first_change)));

  for (int id = 1; id <= settings.old_rows; ++id) {
    projector::Row row{
        projector::RowId{id},
        {.key = fmt::format(FMT_COMPILE("old{}"), id), .value = "old", .final = id % 2 == 0}};
    const auto number = stores.hot_store->put(row.id, row.content);
    require_of_old_rows(number);
    row.change_seq = *number;
    require_of_old_rows(ledger.written(row.id, row.content, row.change_seq));

    for (std::size_t index = 0; index < stores.feeds.size(); ++index) {
      if (settings.old_rows_are == OldRows::consumed) {
        require_of_old_rows(stores.feeds[index]->apply(row));
        require_of_old_rows(ledger.feed(index).applied(row));
      } else if (settings.old_rows_are == OldRows::dead_letters) {
        const projector::DeadLetterBit bit = settings.projectors[index].bit;
        if (!stores.hot_store->mark(row.id, bit)) refuse_old_rows("a mark fails");
        ledger.marked(row.id, bit);
      }
    }
  }

  if (settings.old_rows == 0 || settings.old_rows_are == OldRows::pending) return;
  for (std::size_t index = 0; index < stores.feeds.size(); ++index) {
    require_of_old_rows(stores.feeds[index]->set_cursor(ledger.highest()));
    require_of_old_rows(ledger.feed(index).cursor_stored(ledger.highest()));
    system.truth->cursors[index].confirmed(ledger.highest());
  }
}

}  // namespace derail::scenarios
