// Entropy comes from a decision.

#include <derail/sim/world/libc/internal/calls.hpp>

#include <sys/stat.h>
#include <sys/sysmacros.h>

namespace derail::detail {

void link_entropy_calls() {}

namespace {

// Code that seeds a generator itself gets the numbers that glibc would give it.
void seed_random(Libc& libc, unsigned seed) {
  Libc::Generators& own = libc.generators();
  initstate_r(seed, own.random_state.data(), own.random_state.size(), &own.random.emplace());
}

std::int32_t next_random(Libc& libc) {
  if (!libc.generators().random) seed_random(libc, static_cast<unsigned>(libc.random_bits()));
  std::int32_t number = 0;
  random_r(&*libc.generators().random, &number);
  return number;
}

template <class Number>
Number next_rand48(int (*next)(drand48_data*, Number*), Number (*original)()) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return original();
  std::optional<drand48_data>& state = libc->generators().rand48;
  if (!state) srand48_r(static_cast<long>(libc->random_bits()), &state.emplace());
  Number number{};
  next(&*state, &number);
  return number;
}

// Gives false outside a node.
bool fill_in_node(void* bytes, std::size_t size) {
  Libc* const libc = Libc::of_node();
  if (libc != nullptr) libc->fill_randomly(bytes, size);
  return libc != nullptr;
}

// The device is known by its number, so it does not matter who opened it, or by what name.
bool node_reads_entropy(int descriptor) {
  struct stat file{};
  return Libc::of_node() != nullptr && fstat(descriptor, &file) == 0 && S_ISCHR(file.st_mode) &&
         (file.st_rdev == makedev(1, 8) || file.st_rdev == makedev(1, 9));
}

}  // namespace

bool read_entropy(int descriptor, void* bytes, std::size_t size) {
  return node_reads_entropy(descriptor) && fill_in_node(bytes, size);
}

// A stream reads through calls inside glibc, which cannot be interposed.
std::FILE* with_simulated_entropy(std::FILE* stream) {
  if (stream == nullptr || !node_reads_entropy(fileno(stream))) return stream;
  const auto read_some = [](void* device, char* bytes, std::size_t size) {
    if (!fill_in_node(bytes, size))
      size = std::fread(bytes, 1, size, static_cast<std::FILE*>(device));
    return static_cast<ssize_t>(size);
  };
  const auto close_it = [](void* device) { return std::fclose(static_cast<std::FILE*>(device)); };
  std::FILE* const simulated = fopencookie(stream, "r", {.read = read_some, .close = close_it});
  // std::ifstream reads from the descriptor itself.
  if (simulated != nullptr) simulated->_fileno = fileno(stream);
  return simulated;
}

DERAIL_INTERPOSE(ssize_t, read, int descriptor, void* bytes, std::size_t size) {
  if (read_entropy(descriptor, bytes, size)) return static_cast<ssize_t>(size);
  return real_read(descriptor, bytes, size);
}

DERAIL_INTERPOSE(ssize_t, __read_chk, int descriptor, void* bytes, std::size_t size,
                 std::size_t room) {
  if (size <= room && read_entropy(descriptor, bytes, size)) return static_cast<ssize_t>(size);
  return real___read_chk(descriptor, bytes, size, room);
}

DERAIL_INTERPOSE(ssize_t, getrandom, void* bytes, std::size_t size, unsigned flags) {
  return fill_in_node(bytes, size) ? static_cast<ssize_t>(size)
                                   : real_getrandom(bytes, size, flags);
}

DERAIL_INTERPOSE(int, getentropy, void* bytes, std::size_t size) {
  constexpr std::size_t most = 256;
  return size <= most && fill_in_node(bytes, size) ? 0 : real_getentropy(bytes, size);
}

DERAIL_INTERPOSE(std::uint32_t, arc4random) {
  std::uint32_t number = 0;
  return fill_in_node(&number, sizeof number) ? number : real_arc4random();
}

DERAIL_INTERPOSE(void, arc4random_buf, void* bytes, std::size_t size) {
  if (!fill_in_node(bytes, size)) real_arc4random_buf(bytes, size);
}

DERAIL_INTERPOSE(std::uint32_t, arc4random_uniform, std::uint32_t bound) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_arc4random_uniform(bound);
  return static_cast<std::uint32_t>(scale_below(libc->random_bits(), bound));
}

// std::random_device takes its numbers from the processor if it can, with no call of the C library.
DERAIL_INTERPOSE_CXX("_ZNSt13random_device9_M_getvalEv", unsigned, random_device, void* device) {
  unsigned number = 0;
  return fill_in_node(&number, sizeof number) ? number : real_random_device(device);
}

DERAIL_INTERPOSE(long, random) {
  Libc* const libc = Libc::of_node();
  return libc != nullptr ? next_random(*libc) : real_random();
}

DERAIL_INTERPOSE(int, rand) {
  Libc* const libc = Libc::of_node();
  return libc != nullptr ? next_random(*libc) : real_rand();
}

DERAIL_INTERPOSE(void, srandom, unsigned seed) {
  Libc* const libc = Libc::of_node();
  libc != nullptr ? seed_random(*libc, seed) : real_srandom(seed);
}

DERAIL_INTERPOSE(void, srand, unsigned seed) { derail_srandom(seed); }

DERAIL_INTERPOSE(double, drand48) { return next_rand48<double>(drand48_r, real_drand48); }
DERAIL_INTERPOSE(long, lrand48) { return next_rand48<long>(lrand48_r, real_lrand48); }
DERAIL_INTERPOSE(long, mrand48) { return next_rand48<long>(mrand48_r, real_mrand48); }

DERAIL_INTERPOSE(void, srand48, long seed) {
  Libc* const libc = Libc::of_node();
  if (libc == nullptr) return real_srand48(seed);
  srand48_r(seed, &libc->generators().rand48.emplace());
}

}  // namespace derail::detail
