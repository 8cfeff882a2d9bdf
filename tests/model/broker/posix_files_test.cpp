#include <derail/descriptor.hpp>
#include <derail/model/broker/posix_files.hpp>

#include "model/broker/support.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

namespace derail::broker::test {
namespace {

struct RealDisk : testing::Test {
  RealDisk() {
    if (::mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  }
  ~RealDisk() override { std::filesystem::remove_all(folder); }

  std::unique_ptr<Files> open() const { return open_posix_files(folder + "/journal").value(); }

  std::string folder = testing::TempDir() + "derail-broker-XXXXXX";
};

TEST_F(RealDisk, FilesBehaveAsThoseInMemoryDo) {
  const std::unique_ptr<Files> kinds[] = {open(), std::make_unique<MemoryFiles>()};
  for (const std::unique_ptr<Files>& files : kinds) {
    EXPECT_TRUE(error_of(files->append("a", "x")) == std::errc::no_such_file_or_directory);
    ASSERT_TRUE(files->create("a") && files->append("a", "hello") && files->truncate("a", 4));
    EXPECT_TRUE(error_of(files->create("a")) == std::errc::file_exists);
    ASSERT_TRUE(files->append("a", "!") && files->sync("a") && files->sync_directory());
    ASSERT_TRUE(files->rewrite("a", 1, "ell"));
    EXPECT_EQ(files->read("a", 1, 100).value(), "ell!");
    EXPECT_EQ(files->read("a", 9, 1).value(), "");
    ASSERT_EQ(files->list().value().size(), 1U);
    EXPECT_EQ(files->list().value()[0].size, 5U);

    ASSERT_TRUE(files->remove("a") && files->remove("a") && files->create("a"));
    EXPECT_EQ(files->read("a", 0, 100).value(), "");
  }
}

TEST_F(RealDisk, ARewriteReallyWritesInPlace) {
  const auto files = open();
  ASSERT_TRUE(files->create("a") && files->append("a", "hello") && files->rewrite("a", 1, "EL"));
  EXPECT_EQ(files->read("a", 0, 100).value(), "hELlo");
}

TEST_F(RealDisk, ADirectoryHasOneOwnerAtATime) {
  auto first = open();
  EXPECT_TRUE(error_of(open_posix_files(folder + "/journal")) ==
              std::errc::device_or_resource_busy);
  first.reset();
  EXPECT_TRUE(open());
  EXPECT_TRUE(error_of(open_posix_files(folder + "/no/parent")) ==
              std::errc::no_such_file_or_directory);
}

TEST_F(RealDisk, ALockOnTheLockFileAloneKeepsAnOpenerOut) {
  open();
  // This is all that NFS shows of an owner on another machine.
  const derail::detail::Descriptor remote(::open((folder + "/journal/.lock").c_str(), O_RDWR));
  ASSERT_EQ(::flock(remote.get(), LOCK_EX | LOCK_NB), 0);
  EXPECT_TRUE(error_of(open_posix_files(folder + "/journal")) ==
              std::errc::device_or_resource_busy);
}

TEST_F(RealDisk, TheParentNeedNotBeReadable) {
  std::filesystem::create_directory(folder + "/journal");
  ASSERT_EQ(::chmod((folder + "/journal").c_str(), 0777), 0);
  ASSERT_EQ(::chmod(folder.c_str(), 0111), 0);
  // Root may read anything, so it becomes nobody. For other users this changes nothing.
  const auto user = static_cast<uid_t>(::setfsuid(65534));
  EXPECT_EQ(derail::detail::Descriptor(::open(folder.c_str(), O_RDONLY)).get(), -1);
  EXPECT_TRUE(open_posix_files(folder + "/journal"));
  ::setfsuid(user);
  ASSERT_EQ(::chmod(folder.c_str(), 0700), 0);
}

TEST_F(RealDisk, ABrokenLinkMattersOnlyIfItIsASegment) {
  const std::unique_ptr<Files> files = open();
  must(must(open_journal({}, *files, wall_clock))->append(event("a")));
  const std::string segment = files->list().value().at(0).name;

  std::filesystem::create_symlink("absent", folder + "/journal/dangling");
  std::filesystem::create_symlink("loop", folder + "/journal/loop");
  EXPECT_EQ(must(open_journal({}, *files, wall_clock))->last().value, 1U);

  const auto other = open_posix_files(folder + "/other").value();
  std::filesystem::create_symlink("absent", folder + "/other/" + segment);
  const auto opened = open_journal({}, *other, wall_clock);
  ASSERT_FALSE(opened);
  EXPECT_EQ(opened.error().kind, ErrorKind::journal_read);
}

/// Sizes run from bytes to many pages, and each byte depends on the sequence.
Event event_at(std::uint64_t sequence) {
  const std::string id = std::to_string(sequence);
  const std::string data(sequence * 7919 % 20'000, static_cast<char>(sequence));
  Envelope envelope = valid_envelope(id);
  envelope.data = data;
  return Event(envelope);
}

constexpr JournalConfig small_segments{.segment_bytes = 50'000, .keep_bytes = 200'000};

/// The kernel finishes a write before it acts on SIGKILL. A limit on the size of files is what
/// stops one part of the way through, and then kills the writer with SIGXFSZ.
void die_when_a_file_reaches(rlim_t size) {
  const rlimit no_core{0, 0};
  const rlimit limit{size, size};
  if (::setrlimit(RLIMIT_CORE, &no_core) != 0 || ::setrlimit(RLIMIT_FSIZE, &limit) != 0 ||
      std::signal(SIGXFSZ, SIG_DFL) == SIG_ERR) {
    std::_Exit(1);
  }
}

/// Publishes and prunes until the process dies, writing each acknowledged cursor to `pipe`.
[[noreturn]] void publish_forever(Files& files, std::uint64_t next, int pipe,
                                  rlim_t size_limit) noexcept {
  Site site;
  const Settings settings{.durable = true, .journal = small_segments, .write_timeout = 1h};
  const auto broker = must(open_broker(settings, {site.catalog, files, site.audit, wall_clock}));
  if (size_limit > 0) die_when_a_file_reaches(size_limit);
  for (;; ++next) {
    const Cursor cursor = must(broker->publish(event_at(next))).cursor;
    if (::write(pipe, &cursor, sizeof cursor) != sizeof cursor) std::_Exit(1);
    must(broker->prune());
  }
}

std::uint64_t total_size(Files& files) {
  const std::vector<FileInfo> listed = files.list().value();
  std::uint64_t total = 0;
  for (const FileInfo& file : listed) total += file.size;
  return total;
}

TEST_F(RealDisk, KillingTheWriterAgainAndAgainLosesNothingAcknowledged) {
  Cursor last;
  int torn_tails = 0;
  for (unsigned round = 0; round < 40; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round);
    const bool by_size_limit = round % 2 == 1;
    int pipe[2];
    ASSERT_EQ(::pipe(pipe), 0);
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      ::close(pipe[0]);
      publish_forever(*open(), last.value + 1, pipe[1], by_size_limit ? rlim_t{round} * 1201 : 0);
    }
    ::close(pipe[1]);
    Cursor acknowledged = last;
    for (unsigned count = 0; ::read(pipe[0], &acknowledged, sizeof acknowledged) > 0; ++count) {
      if (by_size_limit || count != round % 7) continue;
      ::usleep(round * 37 % 500);
      ::kill(child, SIGKILL);
    }
    ::close(pipe[0]);
    int status = 0;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status));
    ASSERT_EQ(WTERMSIG(status), by_size_limit ? SIGXFSZ : SIGKILL);

    const std::unique_ptr<Files> files = open();
    const std::uint64_t size_as_left = total_size(*files);
    const auto journal = must(open_journal(small_segments, *files, wall_clock));
    torn_tails += total_size(*files) < size_as_left ? 1 : 0;
    const Cursor before = std::exchange(last, journal->last());
    ASSERT_GE(last.value, acknowledged.value);
    ASSERT_LE(last.value, acknowledged.value + 1);
    const std::vector<Gap> gaps = journal->gaps();
    std::uint64_t sequence = journal->oldest().value;
    const auto pass_gaps = [&] {
      for (const Gap& gap : gaps)
        sequence = gap.first.value == sequence + 1 ? gap.last.value : sequence;
    };
    for (const Gap& gap : gaps) ASSERT_TRUE(gap.last <= before || gap.first > acknowledged);
    for (const Delivery& each : must(journal->replay({sequence}, all_rows, {})).events) {
      pass_gaps();
      ASSERT_TRUE(each.event == event_at(++sequence)) << sequence;
    }
    pass_gaps();
    ASSERT_EQ(sequence, last.value);
    // Only pruning may have taken the rest, and it stops within a segment of its limit.
    ASSERT_TRUE(journal->oldest().value == 0 || total_size(*files) > 100'000);
  }
  EXPECT_GE(torn_tails, 15);
}

}  // namespace
}  // namespace derail::broker::test
