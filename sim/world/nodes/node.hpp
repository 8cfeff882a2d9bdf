#pragma once

#include <derail/sim/engine/jump.hpp>
#include <derail/sim/engine/label.hpp>
#include <derail/sim/engine/time.hpp>
#include <derail/sim/world/network/connection.hpp>
#include <derail/sim/world/nodes/address.hpp>
#include <derail/sim/world/nodes/message.hpp>
#include <derail/sim/world/nodes/operations.hpp>

#include <fmt/format.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace derail {

class Disk;

/// Names a timer so that it can be cancelled. Cancelling one that has fired does nothing.
struct Timer {
  std::uint32_t slot = 0;
  std::uint32_t generation = 0;
};

namespace detail {

class GeneratedValue;

class Handler {
 public:
  virtual ~Handler() = default;
  virtual void handle(const Payload& payload, Address from) = 0;
};

template <class M, class F>
class HandlerOf final : public Handler {
 public:
  explicit HandlerOf(F function) : function_(std::move(function)) {}

  void handle(const Payload& payload, Address from) override {
    if constexpr (fits_in_payload<M>) {
      call(unpack<M>(payload), from);
    } else {
      const std::unique_ptr<M> boxed(contents<M>(payload));
      call(std::move(*boxed), from);
    }
  }

 private:
  DERAIL_INLINE void call(M&& message, Address from) {
    if constexpr (std::invocable<F&, M, Address>) {
      function_(std::move(message), from);
    } else {
      function_(std::move(message));
    }
  }

  F function_;
};

/// A message taken from a mailbox. It is valid until the engine is next called.
struct Mail {
  const Payload* payload;  ///< Null if the wait ran out.
  std::uint32_t choice;    ///< Which of the kinds asked for it is.
  std::uint16_t from;
};

template <class... Ms>
using OneOf =
    std::conditional_t<sizeof...(Ms) == 1, std::variant_alternative_t<0, std::variant<Ms...>>,
                       std::variant<Ms...>>;

}  // namespace detail

/// A simulated process, as its own code sees it. Handlers and timers run to completion. Tasks
/// are ordinary functions that may block; a handler that blocks throws std::logic_error. A crash
/// drops the node's handlers, timers and unread messages, and unwinds its tasks, newest first.
class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] Address address() const;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string_view name_of(Address node) const;
  /// Gives every other node. Messages reach all of them, over several hops if need be.
  [[nodiscard]] std::span<const Address> peers() const;
  /// Gives the nodes that are one hop away.
  [[nodiscard]] std::span<const Address> neighbours() const;
  /// Counts how often this node has been started before.
  [[nodiscard]] int restarts() const;

  /// Gives the true time, which no real process has. Use it for timeouts and for laws.
  [[nodiscard]] Time now() const;
  /// Reads this node's wall clock. It starts near `clocks_start`, and never reads below zero.
  [[nodiscard]] ClockReading clock() const;
  /// Tells whether the fault phase is over.
  [[nodiscard]] bool healed() const;

  /// Gives this node's own disk, which also holds the files that it opens through SQLite.
  [[nodiscard]] Disk disk();

  /// Sends a copy and returns at once. The message may be lost, duplicated, delayed or overtaken.
  /// Throws std::out_of_range for an address that the world does not have.
  template <Message M>
  void send(Address to, const M& message) {
    post(detail::kind_of<M>, to, detail::pack(message));
  }

  template <Message M>
  void send(Address to, M&& message) {
    post(detail::kind_of<M>, to, detail::pack(std::forward<M>(message)));
  }

  template <Message M>
  void send(std::span<const Address> receivers, const M& message) {
    for (const Address to : receivers) send(to, message);
  }

  /// Calls `handler(M)` or `handler(M, Address from)` for each M that arrives from now on.
  /// Messages with no handler wait for `receive`.
  template <Message M, class F>
    requires std::invocable<F&, M, Address> || std::invocable<F&, M>
  void on(F handler) {
    listen(detail::kind_of<M>, std::make_unique<detail::HandlerOf<M, F>>(std::move(handler)));
  }

  /// Blocks until an M arrives. With several types it gives a variant of them.
  template <Message M, Message... Others>
  DERAIL_INLINE Received<detail::OneOf<M, Others...>> receive() {
    return open<M, Others...>(wait_for<M, Others...>(forever));
  }

  /// Blocks, and gives nothing if `timeout` passes first.
  template <Message M, Message... Others>
  DERAIL_INLINE std::optional<Received<detail::OneOf<M, Others...>>> receive(Duration timeout) {
    const detail::Mail mail = wait_for<M, Others...>(std::min(timeout, longest_duration));
    if (mail.payload == nullptr) return std::nullopt;
    return open<M, Others...>(mail);
  }

  /// Takes connections at a port above zero, or fails with `address_in_use`. It does not block.
  [[nodiscard]] NetResult<Listener> listen(std::uint16_t port);
  /// Blocks until a connection to that port of a node or a program is made. It fails with
  /// `connection_refused` if nothing listens there, and with `timed_out` if no answer comes within
  /// `timeout` or the world's `tcp_timeout`.
  [[nodiscard]] NetResult<Connection> connect(Address to, std::uint16_t port,
                                              Duration timeout = no_timeout);

  /// Blocks until `duration` has passed on this node's clock, which may drift.
  void sleep(Duration duration);
  /// Blocks until the node crashes or the run ends. A node function ends with this when its
  /// handlers or spawned tasks use its local variables.
  [[noreturn]] void serve();

  /// Starts another task, which first runs once the caller has blocked or returned.
  void spawn(Label name, std::function<void()> task);

  /// Runs `action` once after `delay`, or once in each `period`, which must be above zero.
  Timer after(Label name, Duration delay, std::function<void()> action);
  Timer every(Label name, Duration period, std::function<void()> action);
  void cancel(Timer timer);

  /// Ends this process as a crash would, for an error that it cannot handle, and starts it
  /// again after `delay`.
  [[noreturn]] void restart(Duration delay);

  /// Blocks a task until each operation is due: `for (int id : self.operations("put", 20))`.
  [[nodiscard]] Operations operations(Label name, Load load);
  /// Calls `action` as each operation falls due. Like a handler, it cannot block.
  void on_operation(Label name, Load load, std::function<void(int id)> action);

  /// Decides a number below `bound`, of which 0 is the simplest. Throws if `bound` is 0. Among
  /// more than 16 numbers, a search favours the edges, powers of two and numbers already drawn.
  std::size_t choose(Label name, std::size_t bound);
  /// Decides a duration from `least`, the simplest, to `most`. Throws if there is none.
  Duration choose(Label name, Duration least, Duration most);
  /// Decides a value of a RapidCheck generator. Cases and stories show it, and it shrinks as it
  /// would in RapidCheck. This is defined in generator.hpp, which sim.hpp includes.
  template <class Generator>
  typename Generator::ValueType draw(Label name, const Generator& generator);
  /// Gives the run's value of a limit, as World::knob does, to code that has no World.
  int knob(Label name, int usual, int least);
  /// Gives true now and then, until the world heals. Use it to force a legal but rare path.
  bool rarely(Label name);

  /// Adds a line to the trace, in the domain's words: `self.note("applies row {}", id)`. It is
  /// formatted only when someone is reading. Its integer arguments reach the digest.
  template <class... Arguments>
  void note(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    if (begin_note(word_of(arguments...), text_of(format)))
      add_note(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  /// Adds the line that `write` gives. It is called only when someone is reading.
  template <std::invocable F>
  void note(F write) {
    if (begin_note(0)) add_note(write());
  }

  /// Adds a note that every story shows: `self.landmark("leads term {}", term)`. Keep it for rare
  /// changes of a node's role or state.
  template <class... Arguments>
  void landmark(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    if (begin_note(word_of(arguments...), text_of(format)))
      add_landmark(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  template <std::invocable F>
  void landmark(F write) {
    if (begin_note(0)) add_landmark(write());
  }

  /// Adds a note of a request or a reply, which `replay --history` writes into the recording of
  /// that workload. `write` gives the note and the recording's line. `word` reaches the digest.
  template <std::invocable F>
  void record(std::string_view workload, std::uint64_t word, F write) {
    if (begin_note(word)) add_record(workload, write());
  }

 protected:
  Node() = default;
  ~Node() = default;

 private:
  using Kinds = std::span<const detail::MessageKind* const>;
  static constexpr Duration forever = Duration::max();

  template <class... Ms>
  static constexpr std::array<const detail::MessageKind*, sizeof...(Ms)> kinds{
      &detail::kind_of<Ms>...};

  template <class... Ms>
  DERAIL_INLINE detail::Mail wait_for(Duration timeout) {
    detail::jump(await_mail(kinds<Ms...>, timeout));
    return take_mail(timeout == forever);
  }

  template <class... Ms>
  static Received<detail::OneOf<Ms...>> open(const detail::Mail& mail) {
    using Result = detail::OneOf<Ms...>;
    if constexpr (sizeof...(Ms) == 1) {
      return {detail::unpack<Result>(*mail.payload), Address(mail.from)};
    } else {
      static constexpr std::array<Result (*)(const detail::Payload&), sizeof...(Ms)> openers{
          [](const detail::Payload& payload) { return Result(detail::unpack<Ms>(payload)); }...};
      return {openers[mail.choice](*mail.payload), Address(mail.from)};
    }
  }

  static std::string_view text_of(fmt::string_view format) {
    return {format.data(), format.size()};
  }
  static std::uint64_t word_of(const auto&... arguments) {
    std::uint64_t word = 0;
    [[maybe_unused]] const auto fold = [&word]<class T>(const T& argument) {
      if constexpr (std::integral<T>)
        word = word * 1'000'003 + static_cast<std::uint64_t>(argument);
    };
    (fold(arguments), ...);
    return word;
  }

  // The payload travels as three words so that it stays in registers.
  DERAIL_INLINE void post(const detail::MessageKind& kind, Address to, detail::Payload payload) {
    post(kind, to, payload.words[0], payload.words[1], payload.words[2]);
  }
  void post(const detail::MessageKind& kind, Address to, std::uint64_t first, std::uint64_t second,
            std::uint64_t third);
  void listen(const detail::MessageKind& kind, std::unique_ptr<detail::Handler> handler);
  detail::Jump await_mail(Kinds wanted, Duration timeout);
  detail::Mail take_mail(bool must_have_one);
  void decide(Label name, detail::GeneratedValue& value);
  /// `format` tells one kind of note from another. It is empty if a function writes the note.
  bool begin_note(std::uint64_t word, std::string_view format = {});
  void add_note(std::string text);
  void add_landmark(std::string text);
  void add_record(std::string_view workload, std::pair<std::string, std::string> note_and_line);
};

}  // namespace derail
