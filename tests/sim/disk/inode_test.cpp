#include <derail/sim/engine/dice.hpp>
#include <derail/sim/world/disk/internal/file_tree.hpp>

#include <gtest/gtest.h>

namespace derail::detail {
namespace {

constexpr std::size_t tebibyte = std::size_t{1} << 40;

TEST(SparseBytes, AgreesWithAString) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    SparseBytes sparse;
    std::string dense;
    for (int step = 0; step < 60; ++step) {
      const std::size_t offset = dice.below(100'000);
      const std::size_t length = dice.spread(1, 20'000);
      if (dice.below(8) == 0) {
        sparse.resize(offset);
        dense.resize(offset);
      } else {
        const std::string bytes(length, static_cast<char>('A' + step));
        sparse.write(offset, bytes);
        dense.resize(std::max(dense.size(), offset + length));
        dense.replace(offset, length, bytes);
      }
      const std::size_t from = dice.below(dense.size() + 1);
      ASSERT_EQ(sparse.slice(from, length), dense.substr(from, length)) << seed;
      std::size_t stored = 0;
      sparse.each_extent(0, tebibyte, [&](std::size_t, auto bytes) { stored += bytes.size(); });
      ASSERT_EQ(sparse.stored(), stored) << seed;
    }
    ASSERT_EQ(sparse.whole(), dense) << seed;
  }
}

TEST(Inode, CutsAndRestoresAHugeFileWithoutFillingItsHoles) {
  Inode file;
  file.truncate(tebibyte, {});
  file.write(tebibyte / 2, "middle", {});
  file.sync(512);
  file.truncate(10, {});
  EXPECT_EQ(file.data.stored(), 0);
  file.roll_back();
  EXPECT_EQ(file.data.size(), tebibyte);
  EXPECT_EQ(file.data.stored(), 6);
  EXPECT_EQ(file.data.slice(tebibyte / 2 - 1, 8), std::string("\0middle\0", 8));
}

TEST(Inode, ASyncOfARangeSavesOnlyTheWritesThatTouchIt) {
  Inode file{.data = SparseBytes("aabbcc")};
  file.write(0, "11", {});
  file.write(2, "22", {});
  file.write(4, "33", {});
  file.sync_range(2, 4);
  EXPECT_EQ(file.synced_data(2), "aa22cc");
  file.sync(2);
  EXPECT_TRUE(file.changes.empty());
}

TEST(Inode, AgeSavesOldWritesButNeverDroppedOnes) {
  Inode file{.data = SparseBytes("aabbcc")};
  file.write(0, "11", Time(1s));
  file.drop_unsynced_writes();
  file.write(2, "22", Time(2s));
  file.write(4, "33", Time(3s));
  file.sync_older_than(Time(3s));
  EXPECT_EQ(file.synced_data(2), "aa22cc");
}

TEST(FileTree, LetsGoOfWhatAProgramKeepsRemoving) {
  const Time now{};
  FileTree tree(now);
  tree.count_memory();
  const InodePtr file = *tree.create("0", InodeType::file);
  file->data = SparseBytes(std::string(8 << 20, 'x'));
  for (int round = 0; round < 33; ++round) {
    EXPECT_FALSE(tree.name_changes().empty());
    ASSERT_TRUE(tree.link({tree.root(), "again"}, file, "again"));
    ASSERT_TRUE(tree.remove("again"));
  }
  EXPECT_TRUE(tree.name_changes().empty());
}

TEST(FileTree, FindsChangedFilesUnderTheNamesThatTheyHaveNow) {
  const Time now{};
  FileTree tree(now);
  ASSERT_TRUE(tree.create("old", InodeType::directory));
  for (const char* path : {"z", "a.b", "old/x", "synced", "removed"}) {
    tree.write(**tree.create(path, InodeType::file), 0, "data");
  }
  (*tree.find("synced"))->sync(512);
  ASSERT_TRUE(tree.link({*tree.find("old"), "link"}, *tree.find("z"), "old/link"));
  ASSERT_TRUE(tree.rename("old", "a"));
  ASSERT_TRUE(tree.remove("removed"));

  std::vector<std::string> paths;
  tree.each_changed_file([&](Inode&, const std::string& path) { paths.push_back(path); });
  EXPECT_EQ(paths, (std::vector<std::string>{"a/link", "a/x", "a.b", "z"}));
}

TEST(FileTree, UndoesALinkAndAnExchange) {
  const Time now{};
  FileTree tree(now);
  const InodePtr first = *tree.create("a", InodeType::file);
  const InodePtr second = *tree.create("b", InodeType::fifo);
  tree.sync_all_names();
  ASSERT_TRUE(tree.link({tree.root(), "c"}, first, "c"));
  ASSERT_TRUE(tree.rename({tree.root(), "a"}, {tree.root(), "b"}, "a", "b", true));
  EXPECT_EQ(*tree.find("a"), second);
  EXPECT_EQ(first->links(), 2);

  std::vector<bool> kept(2);
  tree.lose_names(kept, true);
  EXPECT_EQ(*tree.find("a"), first);
  EXPECT_EQ(*tree.find("b"), second);
  EXPECT_FALSE(tree.find("c"));
  EXPECT_EQ(first->links(), 1);
}

}  // namespace
}  // namespace derail::detail
