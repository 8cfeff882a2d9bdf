// A library that was built with no thought of derail, and without exceptions.

#include <derail/sim/isolation/internal/child.hpp>

#include "sim/libc/runs.hpp"

#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/helpers/memenv.h>

#include <set>
#include <thread>

namespace derail::test {
namespace {

using leveldb::Status;

// Its syncs take time, so that writers queue at LevelDB's mutex and condition variables.
class SlowFile : public leveldb::WritableFile {
 public:
  explicit SlowFile(leveldb::WritableFile* file) : file_(file) {}

  Status Append(const leveldb::Slice& bytes) override { return file_->Append(bytes); }
  Status Close() override { return file_->Close(); }
  Status Flush() override { return file_->Flush(); }
  Status Sync() override {
    std::this_thread::sleep_for(5ms);
    return file_->Sync();
  }

 private:
  std::unique_ptr<leveldb::WritableFile> file_;
};

class NodeEnv : public leveldb::EnvWrapper {
 public:
  NodeEnv(Node& self, leveldb::Env* files) : EnvWrapper(files), self_(self) {}

  void Schedule(void (*work)(void*), void* argument) override {
    self_.spawn("compaction", [=] { work(argument); });
  }
  Status NewWritableFile(const std::string& name, leveldb::WritableFile** file) override {
    const Status status = target()->NewWritableFile(name, file);
    if (status.ok()) *file = new SlowFile(*file);
    return status;
  }

 private:
  Node& self_;
};

leveldb::Options small_options(leveldb::Env* env) {
  leveldb::Options options;
  options.env = env;
  options.create_if_missing = true;
  options.write_buffer_size = 64 << 10;
  return options;
}

std::unique_ptr<leveldb::DB> open_store(const leveldb::Options& options) {
  leveldb::DB* opened = nullptr;
  const Status status = leveldb::DB::Open(options, "/store", &opened);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return std::unique_ptr<leveldb::DB>(opened);
}

const std::string large_value(8 << 10, 'x');

void put_for_ever(Node& self, leveldb::DB& store, const Kept<std::set<std::string>>& saved) {
  leveldb::WriteOptions synced;
  synced.sync = true;
  while (!self.healed()) {
    const std::string key = std::to_string(self.choose("key", 1000));
    if (store.Put(synced, key, large_value).ok()) saved->insert(key);
  }
}

// The runs have a process of their own: LevelDB's frames have no destructors to
// unwind, so each crash leaks.
TEST(LevelDb, KeepsWhatItAcknowledgedThroughCrashes) {
  std::size_t checked = 0;
  const auto setup = [&](World& world) {
    const Law law = world.always("acknowledged keys are there");
    const auto saved = world.keep<std::set<std::string>>();
    const std::shared_ptr<leveldb::Env> files(leveldb::NewMemEnv(leveldb::Env::Default()));
    world.add_node("app", [=, &checked](Node& self) {
      NodeEnv env(self, files.get());
      const auto store = open_store(small_options(&env));
      for (const std::string& key : *saved) {
        std::string value;
        law.check_equal("key lost", true, store->Get({}, key, &value).ok());
        ++checked;
      }
      for (int i = 0; i < 3; ++i) self.spawn("writer", [&] { put_for_ever(self, *store, saved); });
      self.serve();
    });
  };
  Child child([&](const Channel& parent) {
    Plan plan;
    plan.rates[Fault::crash] = times(3);
    plan.rates[Fault::reorder] = percent(20);
    for (plan.seed = 0; plan.seed < 20; ++plan.seed) {
      const Settings settings{{"duration", "500ms"}};
      const RunResult run = simulate(setup, settings, plan);
      if (run.failure) throw std::runtime_error(complaint_of(run));
      if (simulate(setup, settings, plan).digest != run.digest) throw std::runtime_error("differs");
    }
    parent.send(std::to_string(checked));
  });
  const auto answer = child.channel().receive();
  ASSERT_EQ(complaint_of({.failure = child.wait().failure}), "");
  EXPECT_GT(std::stoi(answer.value()), 100);
}

TEST(LevelDb, CannotStartItsOwnThreadUnseen) {
  Child child([](const Channel& parent) {
    parent.send(complaint_of(run_app([](Node&) {
      leveldb::DB* const store =
          open_store(small_options(leveldb::NewMemEnv(leveldb::Env::Default()))).release();
      for (int key = 0; key < 100; ++key) store->Put({}, std::to_string(key), large_value);
    })));
  });
  EXPECT_THAT(child.channel().receive().value(),
              ::testing::HasSubstr("pthread_create: a real call of pthread_create, in "));
}

}  // namespace
}  // namespace derail::test
