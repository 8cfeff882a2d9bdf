#include <derail/scenarios/sinks/sink.hpp>

#include <fmt/compile.h>

namespace derail::scenarios::sinking {

bool replace_file(Disk disk, const std::string& path, const std::string& scratch,
                  std::string_view bytes) {
  const DiskResult<File> file = disk.create(scratch);
  return file && file->write(0, bytes) && file->sync() && disk.rename(scratch, path) &&
         disk.sync_directory();
}

std::string name_by_range(Span span) {
  const coverage::Key& key = span.lane->key;
  return fmt::format(FMT_COMPILE("{}.{}.{}-{}"), key.topic, key.partition, span.range.start,
                     span.range.end);
}

}  // namespace derail::scenarios::sinking
