#include <derail/sim/campaign/internal/folder.hpp>
#include <derail/sim/campaign/internal/request.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>
#include <link.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

namespace derail::campaign {
namespace {

class Hash {
 public:
  Hash& add(std::string_view piece) {
    value_ = XXH3_64bits_withSeed(piece.data(), piece.size(), value_);
    return *this;
  }
  Hash& add(std::optional<std::uint64_t> number) {
    return add(number ? std::to_string(*number) : "");
  }

  /// False if the file cannot be read.
  bool add_file(const char* path) {
    std::ifstream file(path, std::ios::binary);
    std::string block(1 << 16, '\0');
    while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
      add(std::string_view(block.data(), file.gcount()));
    }
    return file.eof();
  }

  /// Adds a file, or all that lies below a folder. Their own place does not count.
  void add_tree(const std::filesystem::path& top) {
    std::error_code no_folder;
    std::vector<std::filesystem::path> paths;
    std::copy(std::filesystem::recursive_directory_iterator(
                  top, std::filesystem::directory_options::skip_permission_denied, no_folder),
              {}, std::back_inserter(paths));
    if (no_folder) paths.push_back(top);
    std::ranges::sort(paths);
    for (const std::filesystem::path& path : paths) {
      add(path.lexically_relative(top).native());
      if (is_file(path)) add_file(path.c_str());
    }
  }

  [[nodiscard]] std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  std::uint64_t value_ = 0;
};

// The code under test may be in a shared library. The system's libraries are left out, so that
// shards from machines with different updates still merge.
std::string hash_of_build(const Request& request) {
  Hash hash;
  if (!hash.add_file("/proc/self/exe")) throw std::runtime_error("cannot read /proc/self/exe");
  const auto add_library = [](dl_phdr_info* library, std::size_t, void* sum) {
    const std::string_view path = library->dlpi_name;
    if (path.find('/') != std::string_view::npos && !path.starts_with("/lib") &&
        !path.starts_with("/usr/lib")) {
      static_cast<Hash*>(sum)->add_file(library->dlpi_name);
    }
    return 0;
  };
  dl_iterate_phdr(add_library, &hash);
  for (const Declarations& declared : request.declared) {
    for (const std::string& path : declared.program_files) hash.add_tree(path);
  }
  return hash.text();
}

std::uint64_t random_word() {
  std::random_device entropy;
  const std::uint64_t high = entropy();
  return high << 32 | entropy();
}

std::string name_of(const Target& target) {
  if (target.typed.empty()) return target.scenario->name;
  return target.typed_names_one ? target.typed : target.typed + ":" + target.scenario->name;
}

std::string settings_of(const Target& target) {
  std::vector<std::string> words;
  for (const auto& [key, value] : target.settings)
    words.push_back(fmt::format("{}={}", key, value));
  return joined(words, " ");
}

}  // namespace

std::string fingerprint_of(const Target& target) {
  Hash hash;
  hash.add(target.scenario->name).add(target.bug).add(target.strategy->name);
  for (const auto& [key, value] : target.settings) hash.add(key).add(value);
  if (target.of_file) {
    // Two folders may hold the same scenario file, beside different scripts.
    hash.add(target.of_file->definition);
    for (const std::string& path : target.of_file->files_beside) hash.add_tree(path);
  }
  return hash.text();
}

ShardRecord new_shard(const Request& request) {
  constexpr std::uint64_t fresh_seeds_below = 1'000'000'000'000'000;
  const std::uint64_t first_seed =
      request.first_seed.value_or(request.time ? random_word() % fresh_seeds_below : 0);
  if (first_seed >= seed_limit || request.seeds.value_or(0) > seed_limit - first_seed) {
    throw InputError(fmt::format("seeds must stay below 2^53, which is {}", seed_limit));
  }

  ShardRecord shard{
      .id = fmt::format("{:016x}", random_word()),
      .share = request.share,
      .build = hash_of_build(request),
      .strategy = std::string(request.targets.front().strategy->name),
      .program = request.program,
      .first_seed = first_seed,
      .started = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())};
  Hash hash;
  hash.add(shard.build).add(request.time ? request.first_seed : first_seed).add(request.seeds);
  hash.add(request.time.value_or(0s).count()).add(request.fail_fast);
  hash.add(request.limits.hang.count()).add(request.limits.memory);
  for (const Target& target : request.targets) {
    shard.targets.push_back({.fingerprint = fingerprint_of(target),
                             .results = {.name = name_of(target),
                                         .scenario = target.scenario->name,
                                         .bug = target.bug,
                                         .settings = settings_of(target)}});
    hash.add(shard.targets.back().fingerprint);
    for (const std::string& probe : request.declared[shard.targets.size() - 1].probes) {
      count_probe(shard.targets.back().results.probes, probe, 0);
    }
  }
  shard.request = hash.text();
  return shard;
}

Span positions_of(const Request& request, std::uint64_t first_seed) {
  const std::uint64_t end = request.seeds ? first_seed + *request.seeds : seed_limit;
  return {request.share.position_of(first_seed), request.share.position_of(end)};
}

}  // namespace derail::campaign
