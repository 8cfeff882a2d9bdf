// Faulty journals under a sound durable broker.

#include <derail/scenarios/pubsub/pubsub.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace derail::scenarios {
namespace {

using broker::FileResult;
using broker::Outcome;

/// Files of which some calls can be left out.
struct SkippingFiles : broker::ForwardingFiles {
  using ForwardingFiles::ForwardingFiles;

  FileResult<void> truncate(std::string_view name, std::uint64_t size) override {
    return skips_truncate ? FileResult<void>() : ForwardingFiles::truncate(name, size);
  }
  FileResult<void> sync(std::string_view name) override {
    return skips_sync ? FileResult<void>() : ForwardingFiles::sync(name);
  }

  bool skips_truncate = false;
  bool skips_sync = false;
};

/// Passes calls on to a sound journal, once `open` has made one.
struct JournalWrapper : broker::ForwardingJournal {
  JournalWrapper(const broker::JournalConfig& its_config, broker::Files& its_files,
                 broker::Clock its_clock)
      : ForwardingJournal(nullptr),
        config(its_config),
        files(its_files),
        clock(std::move(its_clock)) {}

  virtual Outcome<void> open() { return open_on(files); }

  Outcome<void> open_on(broker::Files& its_files) {
    return broker::open_journal(config, its_files, clock)
        .map([this](std::unique_ptr<Journal> inner) {
          ForwardingJournal::operator=(ForwardingJournal(std::move(inner)));
        });
  }

  broker::JournalConfig config;
  SkippingFiles files;
  broker::Clock clock;
};

template <std::derived_from<JournalWrapper> Wrapper>
Outcome<std::unique_ptr<broker::Broker>> open_on_wrapped(const broker::Settings& settings,
                                                         const broker::Environment& environment) {
  const auto make = [](const broker::JournalConfig& config, broker::Files& files,
                       broker::Clock clock) -> Outcome<std::unique_ptr<broker::Journal>> {
    auto journal = std::make_unique<Wrapper>(config, files, std::move(clock));
    if (const auto opened = journal->open(); !opened) return fail(opened.error());
    return journal;
  };
  return broker::open_broker_on(make, settings, environment);
}

struct HidesItsStart : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<std::optional<broker::Cursor>> first_of(std::string_view /*type*/) override {
    return std::nullopt;
  }
};

DERAIL_BUG(pubsub, zero_skips_journal, world,
           "a subscription from 0 gets what memory holds, and not what only the journal does") {
  pubsub(world, {open_on_wrapped<HidesItsStart>});
}

struct HidesItsEnd : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  [[nodiscard]] broker::Cursor last() const override { return {}; }
};

DERAIL_BUG(pubsub, no_restart_floor, world,
           "after a restart an old cursor counts as caught up, as memory holds nothing newer") {
  pubsub(world, {open_on_wrapped<HidesItsEnd>});
}

struct CountsEventsApart : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<void> open() override {
    return JournalWrapper::open().map([this] { live = last(); });
  }
  Outcome<broker::Cursor> append(const broker::Event& event) override {
    return JournalWrapper::append(event).map(
        [this](broker::Cursor) { return broker::Cursor{++live.value}; });
  }
  Outcome<void> revoke(broker::Cursor /*live*/) override { return JournalWrapper::revoke(last()); }

  broker::Cursor live;
};

DERAIL_BUG(pubsub, separate_numbering, world,
           "live cursors have a counter of their own, which a revocation puts out of step") {
  pubsub(world, {open_on_wrapped<CountsEventsApart>});
}

template <bool SkippingFiles::* Step>
struct OpensWithout : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<void> open() override {
    files.*Step = true;
    return JournalWrapper::open().map([this] { files.*Step = false; });
  }
};

DERAIL_BUG(pubsub, torn_tail_poison, world,
           "opening passes over a torn tail but leaves it, to be damage once a segment follows") {
  pubsub(world, {open_on_wrapped<OpensWithout<&SkippingFiles::skips_truncate>>});
}

DERAIL_BUG(pubsub, recovered_unsynced, world,
           "opening serves what a killed process wrote, without syncing it first") {
  pubsub(world, {open_on_wrapped<OpensWithout<&SkippingFiles::skips_sync>>});
}

/// A journal that prunes its newest segment too, once that is closed and past the age limit.
struct EmptiesWhenIdle : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<broker::Cursor> append(const broker::Event& event) override {
    newest = std::chrono::floor<std::chrono::seconds>(clock());
    return JournalWrapper::append(event);
  }
  Outcome<std::size_t> prune() override {
    const auto now = std::chrono::floor<std::chrono::seconds>(clock());
    if (config.keep_age && newest && now - *newest > *config.keep_age &&
        now - *newest >= config.segment_age) {
      newest.reset();
      if (const auto emptied = empty(); !emptied) return fail(emptied.error());
    }
    return JournalWrapper::prune();
  }

  virtual Outcome<void> empty() = 0;

  Outcome<void> remove_segments() {
    const auto listed = files.list();
    bool removed = listed.has_value();
    for (std::size_t i = 0; removed && i < listed->size(); ++i) {
      removed = files.remove((*listed)[i].name) && files.sync_directory();
    }
    if (removed) return {};
    return fail(broker::Error{.kind = broker::ErrorKind::journal_write});
  }
  /// A record of no type starts a segment, and carries the numbering on.
  Outcome<void> write_base() {
    return JournalWrapper::append(broker::Event()).map([](broker::Cursor) {});
  }

  std::optional<std::chrono::sys_seconds> newest;
};

struct EmptiesAndForgets : EmptiesWhenIdle {
  using EmptiesWhenIdle::EmptiesWhenIdle;

  Outcome<void> empty() override {
    return remove_segments().and_then([this] { return open(); });
  }
};

DERAIL_BUG(pubsub, prune_all, world, "pruning may take every segment, and numbering starts again") {
  pubsub(world, {open_on_wrapped<EmptiesAndForgets>});
}

// After nats-io/nats-server/pull/2753.
struct LeavesBaseUnsynced : EmptiesWhenIdle {
  using EmptiesWhenIdle::EmptiesWhenIdle;

  Outcome<void> empty() override {
    files.skips_sync = true;
    auto written = write_base();
    files.skips_sync = false;
    return written;
  }
};

DERAIL_BUG(pubsub, base_unsynced, world,
           "the record that carries the numbering over an emptied journal is not synced") {
  pubsub(world, {open_on_wrapped<LeavesBaseUnsynced>});
}

// After etcd-io/etcd/issues/17780.
struct WritesBaseLast : EmptiesWhenIdle {
  using EmptiesWhenIdle::EmptiesWhenIdle;

  Outcome<void> empty() override {
    return remove_segments().and_then([this] { return write_base(); });
  }
};

DERAIL_BUG(pubsub, base_after_prune, world,
           "a prune removes the newest record before it writes down how far numbering had come") {
  pubsub(world, {open_on_wrapped<WritesBaseLast>});
}

// After nats-io/nats-server/issues/7549.
struct DropsDamagedSegments : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<void> open() override {
    Outcome<void> opened = JournalWrapper::open();
    while (!opened && opened.error().kind == broker::ErrorKind::corrupt && drop(opened.error())) {
      opened = JournalWrapper::open();
    }
    return opened;
  }

  /// Puts a gap in place of the segment that the error names, if another segment follows it.
  bool drop(const broker::Error& error) {
    auto listed = files.list().value_or(std::vector<broker::FileInfo>());
    std::erase_if(listed, [](const auto& file) { return !file.name.ends_with(".journal"); });
    std::ranges::sort(listed, {}, &broker::FileInfo::name);
    for (std::size_t i = 0; i + 1 < listed.size(); ++i) {
      if (!error.detail.starts_with(listed[i].name)) continue;
      const std::string gap = fmt::format("{:020}-{:020}.gap", std::stoull(listed[i].name),
                                          std::stoull(listed[i + 1].name) - 1);
      return files.create(gap) && files.remove(listed[i].name) && files.sync_directory();
    }
    return false;
  }
};

DERAIL_BUG(pubsub, damaged_segment_dropped, world,
           "opening drops a damaged segment and goes on, without telling anyone") {
  pubsub(world, {open_on_wrapped<DropsDamagedSegments>});
}

struct TrustsItsDisk : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<void> open() override {
    config.witness = nullptr;
    return JournalWrapper::open();
  }
};

DERAIL_BUG(pubsub, lost_tail_unnoticed, world,
           "damage to the newest records is taken for a torn write, or for a shorter journal") {
  pubsub(world, {open_on_wrapped<TrustsItsDisk>});
}

struct EndsAtDamage : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<broker::Batch> replay(broker::Cursor after, std::size_t max_events,
                                const broker::Filter& filter) override {
    auto batch = JournalWrapper::replay(after, max_events, filter);
    if (batch || !batch.error().detail.ends_with("is damaged")) return batch;
    return broker::Batch{.cursor = after};
  }
};

DERAIL_BUG(pubsub, damage_as_end_of_log, world,
           "a replay takes a damaged record for the end of the journal, and waits there") {
  pubsub(world, {open_on_wrapped<EndsAtDamage>});
}

struct RetriesWhatCannotFit : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  Outcome<broker::Cursor> append(const broker::Event& event) override {
    auto appended = JournalWrapper::append(event);
    if (!appended) appended.error().too_large = false;
    return appended;
  }
};

DERAIL_BUG(pubsub, too_large_retried, world,
           "an event that fits in no file gets an error that may pass, and is retried for ever") {
  pubsub(world, {open_on_wrapped<RetriesWhatCannotFit>});
}

struct IndexesFewSegments : JournalWrapper {
  using JournalWrapper::JournalWrapper;

  static constexpr std::size_t page = 1000;

  /// Files whose listing has only its last page.
  struct PagedFiles : broker::ForwardingFiles {
    using ForwardingFiles::ForwardingFiles;

    FileResult<std::vector<broker::FileInfo>> list() override {
      return ForwardingFiles::list().map([](std::vector<broker::FileInfo> all) {
        std::ranges::sort(all, std::greater(), &broker::FileInfo::name);
        all.resize(std::min(all.size(), page));
        return all;
      });
    }
  };

  Outcome<void> open() override { return open_on(paged); }

  PagedFiles paged{files};
};

DERAIL_BUG(pubsub, listing_cut_short, world,
           "opening finds only the newest thousand segments, and takes the others for pruned") {
  pubsub(world, {open_on_wrapped<IndexesFewSegments>});
}

}  // namespace
}  // namespace derail::scenarios
