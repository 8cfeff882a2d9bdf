#include <derail/sim/program/kernel/internal/calls.hpp>

#include <algorithm>
#include <map>

namespace derail::kernel {
namespace {

/// Linux lets epoll instances watch each other only so deep.
constexpr int deepest_epoll = 4;

class Epoll final : public OpenFile {
 public:
  Epoll() : OpenFile(O_RDWR) {}

  Result control(int operation, int descriptor, const OpenFilePtr& file, const epoll_event& event) {
    const auto found = find(descriptor, file);
    switch (operation) {
      case EPOLL_CTL_ADD:
        if (found != interests_.end()) return -EEXIST;
        if (would_nest_badly(*file, 0)) return -ELOOP;
        interests_.emplace(std::piecewise_construct, std::tuple(descriptor), std::tie(*this, file))
            ->second.set(event);
        return 0;
      case EPOLL_CTL_MOD:
        if (found == interests_.end()) return -ENOENT;
        found->second.set(event);
        return 0;
      case EPOLL_CTL_DEL:
        if (found == interests_.end()) return -ENOENT;
        interests_.erase(found);
        return 0;
      default: return -EINVAL;
    }
  }

  /// Takes up to `most` events. An interest that stays ready goes behind the others.
  std::vector<epoll_event> collect(const Thread& thread, std::size_t most) {
    std::vector<epoll_event> found;
    Candidates still_ready;
    while (found.size() < most && !candidates_.empty()) {
      Interest& interest = candidates_.front();
      candidates_.pop_front();
      const Events events = interest.events(thread);
      if (events == 0) continue;
      found.push_back({events, interest.data});
      if ((interest.wanted & EPOLLONESHOT) != 0) {
        interest.wanted = 0;
      } else if ((interest.wanted & EPOLLET) == 0) {
        still_ready.push_back(interest);
      }
    }
    candidates_.splice(candidates_.end(), still_ready);
    return found;
  }

  [[nodiscard]] std::optional<Events> readiness(const Thread& thread) const override {
    const auto is_ready = [&](const Interest& interest) { return interest.events(thread) != 0; };
    return std::ranges::any_of(candidates_, is_ready) ? EPOLLIN | EPOLLRDNORM : 0;
  }
  [[nodiscard]] std::string name() const override { return "anon_inode:[eventpoll]"; }

 private:
  /// It lasts as long as its file, even if the descriptor is closed before that.
  struct Interest : boost::intrusive::list_base_hook<
                        boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    Interest(Epoll& owner, const OpenFilePtr& watched)
        : epoll(owner), file(watched), watch(watched->waiters(), [this](Events edges) {
            if ((edges & wanted) != 0) become_candidate();
          }) {}

    void set(const epoll_event& event) {
      wanted = event.events | EPOLLERR | EPOLLHUP;
      data = event.data;
      become_candidate();
    }
    void become_candidate() {
      if (!is_linked()) epoll.candidates_.push_back(*this);
      epoll.waiters().notify(EPOLLIN);
    }
    [[nodiscard]] Events events(const Thread& thread) const {
      const OpenFilePtr watched = file.lock();
      return watched != nullptr ? watched->readiness(thread).value_or(0) & wanted : 0;
    }

    Epoll& epoll;
    std::weak_ptr<OpenFile> file;
    Events wanted = 0;
    epoll_data_t data{};
    Watch watch;
  };
  using Candidates = boost::intrusive::list<Interest, boost::intrusive::constant_time_size<false>>;
  using Interests = std::multimap<int, Interest>;

  // This is also where the interests of files that have been closed are dropped.
  Interests::iterator find(int descriptor, const OpenFilePtr& file) {
    auto [place, end] = interests_.equal_range(descriptor);
    while (place != end) {
      if (place->second.file.lock() == file) return place;
      place = place->second.file.expired() ? interests_.erase(place) : std::next(place);
    }
    return interests_.end();
  }

  [[nodiscard]] bool would_nest_badly(const OpenFile& file, int depth) const {
    const auto* const inner = dynamic_cast<const Epoll*>(&file);
    if (inner == nullptr) return false;
    return inner == this || depth == deepest_epoll ||
           std::ranges::any_of(inner->interests_, [&](const auto& entry) {
             const OpenFilePtr watched = entry.second.file.lock();
             return watched != nullptr && would_nest_badly(*watched, depth + 1);
           });
  }

  Interests interests_;
  Candidates candidates_;  ///< Those that may be ready, in the order in which they became so.
};

Result await_epoll(Thread& thread, int descriptor, Pointer events, int most, Duration timeout,
                   Pointer mask) {
  if (most <= 0) return -EINVAL;
  const auto epoll = thread.file_as<Epoll>(descriptor, EINVAL);
  set_mask_of_call(thread, mask);
  std::vector<epoll_event> found;
  const auto has_found = [&] {
    found = epoll->collect(thread, most);
    return !found.empty();
  };
  const Time deadline = thread.kernel.clock.deadline(timeout);
  if (thread.wait(epoll->waiters(), has_found, deadline) == interrupted) return -EINTR;
  thread.memory().write(events, found.data(), found.size() * sizeof(epoll_event));
  return std::ssize(found);
}

}  // namespace

Result sys_epoll_create(Thread& thread, int size) {
  return size > 0 ? sys_epoll_create1(thread, 0) : -EINVAL;
}

Result sys_epoll_create1(Thread& thread, int flags) {
  if ((flags & ~EPOLL_CLOEXEC) != 0) return -EINVAL;
  return thread.add_file(std::make_shared<Epoll>(), flags);
}

Result sys_epoll_ctl(Thread& thread, int epoll, int operation, int descriptor, Pointer event) {
  const epoll_event wanted =
      operation == EPOLL_CTL_DEL ? epoll_event{} : thread.memory().read<epoll_event>(event);
  const auto instance = std::dynamic_pointer_cast<Epoll>(thread.file(epoll));
  const OpenFilePtr file = thread.file(descriptor);
  if (!file->readiness(thread)) return -EPERM;
  if (instance == nullptr || instance == file) return -EINVAL;
  return instance->control(operation, descriptor, file, wanted);
}

Result sys_epoll_wait(Thread& thread, int epoll, Pointer events, int most, int milliseconds) {
  return sys_epoll_pwait(thread, epoll, events, most, milliseconds, {});
}

Result sys_epoll_pwait(Thread& thread, int epoll, Pointer events, int most, int milliseconds,
                       Pointer mask) {
  return await_epoll(thread, epoll, events, most, timeout_of_milliseconds(milliseconds), mask);
}

Result sys_epoll_pwait2(Thread& thread, int epoll, Pointer events, int most, Pointer timeout,
                        Pointer mask) {
  return await_epoll(thread, epoll, events, most, timeout_at(thread.memory(), timeout), mask);
}

}  // namespace derail::kernel
