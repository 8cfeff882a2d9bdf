#include <derail/scenarios/sinks/internal/sink_stores.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/compile.h>

#include <unordered_map>

namespace derail::scenarios::sinking {
namespace {

using Bucket = std::unordered_map<std::string, Object>;

class MemorySink final : public Sink {
 public:
  explicit MemorySink(Store<Bucket> bucket) : bucket_(bucket) {}

  bool put(Node& /*self*/, const std::string& name, Object object) const override {
    const auto replace = [](Bucket& bucket, std::string& under, Object& with) {
      bucket.insert_or_assign(std::move(under), std::move(with));
    };
    return bucket_.write("put", replace, name, std::move(object)).has_value();
  }

  [[nodiscard]] std::optional<Object> peek_durable(const std::string& name) const override {
    const auto found = bucket_.peek().find(name);
    return found == bucket_.peek().end() ? std::nullopt : std::optional(found->second);
  }

 private:
  Store<Bucket> bucket_;
};

/// A file is the line "START END BYTES", and then the records.
class DiskSink final : public Sink {
 public:
  DiskSink(Disk disk, FileWriter write_file) : disk_(disk), write_file_(std::move(write_file)) {}

  bool put(Node& self, const std::string& name, Object object) const override {
    const std::string scratch = fmt::format(FMT_COMPILE("{}.{}.new"), self.name(), ++puts_);
    return write_file_(disk_, name, scratch,
                       fmt::format(FMT_COMPILE("{} {} {}\n{}"), object.range.start,
                                   object.range.end, object.records.size(), object.records));
  }

  [[nodiscard]] std::optional<Object> peek_durable(const std::string& name) const override {
    const std::string bytes = disk_.peek().synced_contents(name).value_or("");
    const std::size_t line_end = bytes.find('\n');
    const auto header = split(std::string_view(bytes).substr(0, line_end), " ");
    if (line_end == std::string::npos || header.size() != 3) return std::nullopt;
    const auto start = parse_integer(header[0]);
    const auto end = parse_integer(header[1]);
    std::string records = bytes.substr(line_end + 1);
    if (!start || !end || parse_integer(header[2]) != std::ssize(records)) return std::nullopt;
    return Object{{*start, *end}, std::move(records)};
  }

 private:
  Disk disk_;
  FileWriter write_file_;
  /// Stands for the random part of a temporary name.
  mutable std::uint64_t puts_ = 0;
};

}  // namespace

std::shared_ptr<Sink> memory_sink(World& world, std::string_view name) {
  return std::make_shared<MemorySink>(world.store<Bucket>(name));
}

std::shared_ptr<Sink> disk_sink(Disk disk, FileWriter write_file) {
  return std::make_shared<DiskSink>(disk, std::move(write_file));
}

}  // namespace derail::scenarios::sinking
