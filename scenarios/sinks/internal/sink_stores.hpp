#pragma once

#include <derail/scenarios/sinks/sink.hpp>

namespace derail::scenarios::sinking {

std::shared_ptr<Sink> memory_sink(World& world, std::string_view name);
/// A file for each object.
std::shared_ptr<Sink> disk_sink(Disk disk, FileWriter write_file);

}  // namespace derail::scenarios::sinking
