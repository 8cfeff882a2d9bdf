#include <derail/scenarios/sinks/sink.hpp>
#include <derail/sim/engine/hash.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/compile.h>

#include <memory_resource>
#include <unordered_map>

namespace derail::scenarios::sinking {
namespace {

struct Bucket {
  /// No object is ever removed.
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::string, Object> objects{&memory};
};

class MemorySink final : public Sink {
 public:
  explicit MemorySink(Store<Bucket> bucket) : bucket_(bucket) {}

  PutResult put(Node& /*self*/, const std::string& name, Object object) const override {
    const auto replace = [](Bucket& bucket, std::string& under, Object& with) {
      bucket.objects.insert_or_assign(std::move(under), std::move(with));
    };
    const Store<Bucket> sized = bucket_.of_size(object.records.size());
    const StoreResult<void> stored = sized.write("put", replace, name, std::move(object));
    if (stored) return PutResult::durable;
    return stored.error().too_large ? PutResult::too_large : PutResult::failed;
  }

  [[nodiscard]] std::optional<Object> peek_durable(const std::string& name) const override {
    const auto& objects = bucket_.peek().objects;
    const auto found = objects.find(name);
    return found == objects.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  Store<Bucket> bucket_;
};

std::uint64_t checksum_of(const Object& object) {
  std::uint64_t sum = combine(combine(object.partition, object.range.start), object.range.end);
  for (const char byte : object.records) sum = combine(sum, static_cast<unsigned char>(byte));
  return sum;
}

/// A file is the line "PARTITION START END BYTES CHECKSUM", and then the records.
std::string file_of(const Object& object) {
  return fmt::format(FMT_COMPILE("{} {} {} {} {:x}\n{}"), object.partition, object.range.start,
                     object.range.end, object.records.size(), checksum_of(object), object.records);
}

/// Does not look at the checksum.
std::optional<Object> object_in(std::string_view file) {
  const std::size_t line_end = file.find('\n');
  const auto header = split(file.substr(0, line_end), " ");
  if (line_end == std::string_view::npos || header.size() != 5) return std::nullopt;
  const auto partition = parse_integer(header[0]);
  const auto start = parse_integer(header[1]);
  const auto end = parse_integer(header[2]);
  const std::string_view records = file.substr(line_end + 1);
  if (!partition || !start || !end || parse_integer(header[3]) != std::ssize(records)) {
    return std::nullopt;
  }
  return Object{{*start, *end}, std::string(records), static_cast<std::size_t>(*partition)};
}

std::optional<Object> intact_object_in(std::string_view file) {
  std::optional<Object> object = object_in(file);
  if (object && file_of(*object) != file) object.reset();
  return object;
}

class DiskSink final : public Sink {
 public:
  DiskSink(Disk disk, SinkSetup setup) : disk_(disk), setup_(std::move(setup)) {}

  PutResult put(Node& self, const std::string& name, Object object) const override {
    if (object.records.size() > setup_.largest_object) return PutResult::too_large;
    const std::string scratch =
        fmt::format(FMT_COMPILE("{}.{}{}"), self.name(), ++puts_, scratch_ending);
    return setup_.write_file(disk_, name, scratch, file_of(object)) ? PutResult::durable
                                                                    : PutResult::failed;
  }

  // Wrong bytes on a sound disk are their writer's mistake, so the laws see them as they are.
  [[nodiscard]] std::optional<Object> peek_durable(const std::string& name) const override {
    const DiskView view = disk_.peek();
    return view.is_damaged() ? intact_object_in(view.contents(name).value_or(""))
                             : object_in(view.synced_contents(name).value_or(""));
  }

  [[nodiscard]] std::optional<Disk> disk() const override { return disk_; }

  [[nodiscard]] std::optional<std::vector<Object>> read_back() const override {
    const auto entries = disk_.list();
    if (!entries) return std::nullopt;
    std::vector<Object> objects;
    for (const DirectoryEntry& entry : *entries) {
      if (entry.name.ends_with(scratch_ending)) continue;
      const DiskResult<std::string> file = disk_.read(entry.name);
      if (!file) return std::nullopt;
      if (auto object = intact_object_in(*file)) objects.push_back(std::move(*object));
    }
    return objects;
  }

 private:
  static constexpr std::string_view scratch_ending = ".new";

  Disk disk_;
  SinkSetup setup_;
  /// Stands for the random part of a temporary name.
  mutable std::uint64_t puts_ = 0;
};

}  // namespace

std::shared_ptr<Sink> usual_sink(World& world, const SinkSetup& setup) {
  if (setup.on_disk) return std::make_shared<DiskSink>(world.disk(setup.name), setup);
  return std::make_shared<MemorySink>(
      world.store<Bucket>(setup.name).refuse_above(setup.largest_object));
}

}  // namespace derail::scenarios::sinking
