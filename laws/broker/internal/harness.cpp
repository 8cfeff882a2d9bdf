#include <derail/laws/broker/internal/harness.hpp>
#include <derail/model/broker/posix_files.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

namespace derail::laws::broker_wire {
namespace {

using namespace derail::broker;

template <class Value>
Value or_throw(FileResult<Value> result, const std::string& action) {
  if (!result) throw std::system_error(result.error(), "cannot " + action);
  if constexpr (!std::is_void_v<Value>) return std::move(*result);
}

class ReferenceHarness final : public Harness {
 public:
  explicit ReferenceHarness(Clock clock) : model_(std::move(clock)) {}

  Outcome<void> start(const Settings& settings) override { return model_.restart(settings); }
  Broker& broker() override { return model_; }
  void set_faults(WriteFaults faults) override { model_.set_faults(faults); }
  /// Opening cuts a torn record off, so by the contract it changes nothing.
  void tear_journal() override {}
  Outcome<void> register_type(const CatalogEntry& entry) override {
    return model_.register_type(entry);
  }
  std::vector<CatalogEntry> catalog() const override { return model_.catalog(); }
  Rows<AuditEntry> audit(std::size_t last) const override { return model_.audit(last); }

 private:
  ReferenceBroker model_;
};

/// Acts out write faults, knowing nothing of the journal's format.
class FaultyFiles final : public ForwardingFiles {
 public:
  using ForwardingFiles::ForwardingFiles;

  void set_faults(WriteFaults faults) {
    faults_ = faults;
    phase_ = Phase::writing;
  }

  /// A failed write gets half way, so that there is something to undo.
  FileResult<void> append(std::string_view name, std::string_view bytes) override {
    const std::string_view half = bytes.substr(0, bytes.size() / 2);
    if (phase_ == Phase::revoking ? faults_.revocation_fails : faults_.write_fails) {
      return ForwardingFiles::append(name, half).and_then([]() -> FileResult<void> {
        return fail(std::make_error_code(std::errc::io_error));
      });
    }
    if (phase_ != Phase::revoking) half_written_ = half;
    if (phase_ == Phase::writing && faults_.write_is_late) phase_ = Phase::late;
    return ForwardingFiles::append(name, bytes);
  }

  /// True for the one look at the clock that follows a late write: on the wire, only `advance`
  /// moves time for good.
  bool take_lateness() {
    if (phase_ != Phase::late) return false;
    phase_ = Phase::revoking;
    return true;
  }

  void tear_newest() {
    const std::vector<FileInfo> files = or_throw(list(), "list the journal");
    if (files.empty()) return;
    const std::string& newest = std::ranges::max_element(files, {}, &FileInfo::name)->name;
    or_throw(ForwardingFiles::append(newest, half_written_), "tear " + newest);
  }

 private:
  enum class Phase { writing, late, revoking };

  WriteFaults faults_;
  Phase phase_ = Phase::writing;
  std::string half_written_;
};

class ComponentHarness final : public Harness {
 public:
  ComponentHarness(BrokerFactory factory, std::unique_ptr<Files> files, Clock clock)
      : factory_(std::move(factory)),
        disk_(std::move(files)),
        files_(*disk_),
        clock_(std::move(clock)) {}

  Outcome<void> start(const Settings& settings) override {
    broker_.reset();
    const auto lateness = settings.write_timeout + std::chrono::milliseconds(1);
    const Environment environment{
        .catalog = catalog_, .files = files_, .audit = audit_, .clock = [this, lateness] {
          return files_.take_lateness() ? clock_() + lateness : clock_();
        }};
    auto started = factory_(settings, environment);
    if (!started) return fail(std::move(started.error()));
    broker_ = std::move(*started);
    return {};
  }

  Broker& broker() override { return *broker_; }
  void set_faults(WriteFaults faults) override { files_.set_faults(faults); }

  void tear_journal() override {
    broker_.reset();
    files_.tear_newest();
  }

  Outcome<void> register_type(const CatalogEntry& entry) override {
    return catalog_.register_type(entry);
  }
  std::vector<CatalogEntry> catalog() const override { return catalog_.entries(); }
  Rows<AuditEntry> audit(std::size_t last) const override { return audit_.rows(last); }

 private:
  BrokerFactory factory_;
  std::unique_ptr<Files> disk_;
  FaultyFiles files_;
  Clock clock_;
  Catalog catalog_;
  AuditLog audit_;
  std::unique_ptr<Broker> broker_;
};

class ScratchFiles final : public ForwardingFiles {
 public:
  ScratchFiles(std::unique_ptr<Files> files, std::string directory)
      : ForwardingFiles(*files), files_(std::move(files)), directory_(std::move(directory)) {}

  ~ScratchFiles() override {
    files_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

 private:
  std::unique_ptr<Files> files_;
  std::string directory_;
};

}  // namespace

std::unique_ptr<Harness> reference_harness(Clock clock) {
  return std::make_unique<ReferenceHarness>(std::move(clock));
}

std::unique_ptr<Harness> component_harness(BrokerFactory factory, std::unique_ptr<Files> files,
                                           Clock clock) {
  return std::make_unique<ComponentHarness>(std::move(factory), std::move(files), std::move(clock));
}

std::unique_ptr<Files> scratch_files(const std::string& folder) {
  std::string directory = folder + "/broker-XXXXXX";
  if (::mkdtemp(directory.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make a directory in " + folder);
  }
  auto files = or_throw(open_posix_files(directory), "open " + directory);
  return std::make_unique<ScratchFiles>(std::move(files), std::move(directory));
}

}  // namespace derail::laws::broker_wire
