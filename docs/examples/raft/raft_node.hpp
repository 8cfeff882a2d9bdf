#pragma once

// Runs libraft on a node, by giving it derail's clock, network and storage as its `raft_io`.

#include <derail/sim/sim.hpp>

extern "C" {
#include <raft.h>
}

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

// These say how traces and stories print the library's messages.

inline std::string to_string(const raft_request_vote& request) {
  return fmt::format("term {}, log ends at {} of term {}", request.term, request.last_log_index,
                     request.last_log_term);
}

inline std::string to_string(const raft_request_vote_result& result) {
  return fmt::format("term {}, {}", result.term, result.vote_granted ? "granted" : "denied");
}

inline std::string to_string(const raft_append_entries_result& result) {
  if (result.rejected != 0) return fmt::format("term {}, rejects {}", result.term, result.rejected);
  return fmt::format("term {}, has through {}", result.term, result.last_log_index);
}

namespace example {

using namespace derail;

struct Entry {
  raft_term term;
  unsigned short type;
  std::string data;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} in term {}", type == RAFT_COMMAND ? data : "the members", term);
  }
};

/// The library's other messages hold no pointers, so they travel as they are.
struct AppendEntries {
  raft_term term;
  raft_index previous_index;
  raft_term previous_term;
  raft_index committed;
  std::vector<Entry> entries;

  [[nodiscard]] std::string describe() const {
    return fmt::format("term {}, {} after {} of term {}, commit {}", term,
                       derail::describe(entries), previous_index, previous_term, committed);
  }
};

/// What a server keeps through a crash.
struct Saved {
  raft_term term = 0;
  raft_id vote = 0;
  std::vector<Entry> log;

  void set_term(raft_term next) { term = next, vote = 0; }
  void set_vote(raft_id server) { vote = server; }
  void append(const std::vector<Entry>& more) { log.insert(log.end(), more.begin(), more.end()); }
  void truncate(raft_index first) { log.resize(first - 1); }
};

inline std::vector<Entry> from_library(std::span<const raft_entry> entries) {
  std::vector<Entry> copies;
  for (const auto& [term, type, data, batch] : entries) {
    copies.push_back({term, type, {static_cast<const char*>(data.base), data.len}});
  }
  return copies;
}

/// The library takes over the array, and one batch that holds the data of all its entries.
inline raft_entry* to_library(const std::vector<Entry>& entries) {
  if (entries.empty()) return nullptr;
  std::size_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.data.size();
  auto* const array = static_cast<raft_entry*>(raft_calloc(entries.size(), sizeof(raft_entry)));
  auto* const batch = static_cast<char*>(raft_malloc(bytes));
  char* next = batch;
  for (std::size_t i = 0; const auto& [term, type, data] : entries) {
    array[i++] = {term, type, {next, data.size()}, batch};
    next = std::ranges::copy(data, next).out;
  }
  return array;
}

struct Cluster {
  int servers;  ///< They are the world's first nodes, and have the ids 1 to `servers`.
  bool caps_acknowledgements;
  Probe elected;
};

class RaftNode {
 public:
  RaftNode(Node& self, const Cluster& cluster, Store<Saved> saved,
           std::function<void(const std::string& command)> apply)
      : self_(self), cluster_(cluster), saved_(saved), apply_(std::move(apply)) {
    raft_heap_set(&heap);
    connect_storage();
    connect_network();
    connect_time();
    machine_.apply = [](raft_fsm* machine, const raft_buffer* data, void** /*result*/) {
      of(machine).apply_({static_cast<const char*>(data->base), data->len});
      return 0;
    };
    raft_init(&raft_, &io_, &machine_, id_of(self.address()), "");
    raft_set_election_timeout(&raft_, 150);
    raft_set_heartbeat_timeout(&raft_, 30);
    raft_set_snapshot_threshold(&raft_, ~0U);
    if (saved.peek().log.empty()) bootstrap();
    raft_start(&raft_);
  }

  [[nodiscard]] bool leads() const { return raft_.state == RAFT_LEADER; }

  /// Says which entry of the log is being applied.
  [[nodiscard]] std::string entry_being_applied() const {
    const raft_index index = raft_.last_applied + 1;
    return fmt::format("entry {} of term {}, as {} in term {}", index,
                       saved_.peek().log.at(index - 1).term, leads() ? "leader" : "follower",
                       raft_.current_term);
  }

  /// Only the leader may propose.
  void propose(const std::string& command) {
    const raft_buffer data{raft_malloc(command.size()), command.size()};
    std::ranges::copy(command, static_cast<char*>(data.base));
    auto* const request = static_cast<struct raft_apply*>(raft_malloc(sizeof(struct raft_apply)));
    raft_apply(&raft_, request, &data, 1, [](auto* done, int, void*) { raft_free(done); });
    finish_step();
  }

 private:
  static inline raft_heap heap{nullptr,
                               node_heap::malloc,
                               node_heap::free,
                               node_heap::calloc,
                               node_heap::realloc,
                               node_heap::aligned_alloc,
                               [](void*, std::size_t, void* block) { node_heap::free(block); }};

  static RaftNode& of(raft_io* io) { return *static_cast<RaftNode*>(io->impl); }
  static RaftNode& of(raft_fsm* machine) { return *static_cast<RaftNode*>(machine->data); }
  static raft_id id_of(Address server) { return server.index() + 1; }

  void bootstrap() {
    raft_configuration members{};
    for (int id = 1; id <= cluster_.servers; ++id) {
      raft_configuration_add(&members, id, std::to_string(id).c_str(), RAFT_VOTER);
    }
    raft_buffer data{};
    raft_configuration_encode(&members, &data);
    save("set term", &Saved::set_term, raft_term{1});
    save("append", &Saved::append, from_library({{raft_entry{1, RAFT_CHANGE, data}}}));
  }

  /// A server that cannot save must not go on.
  int save(Label call, auto change, auto argument) {
    if (!saved_.write(call, change, std::move(argument))) self_.restart(10ms);
    return 0;
  }

  void connect_storage() {
    io_.load = [](raft_io* io, raft_term* term, raft_id* vote, raft_snapshot** snapshot,
                  raft_index* first, raft_entry** entries, std::size_t* count) {
      const Saved& saved = of(io).saved_.peek();
      *term = saved.term, *vote = saved.vote, *snapshot = nullptr;
      *first = 1, *entries = to_library(saved.log), *count = saved.log.size();
      return 0;
    };
    io_.set_term = [](raft_io* io, raft_term term) {
      return of(io).save("set term", &Saved::set_term, term);
    };
    io_.set_vote = [](raft_io* io, raft_id server) {
      return of(io).save("set vote", &Saved::set_vote, server);
    };
    io_.truncate = [](raft_io* io, raft_index first) {
      return of(io).save("truncate", &Saved::truncate, first);
    };
    io_.append = [](raft_io* io, raft_io_append* request, const raft_entry* entries, unsigned count,
                    raft_io_append_cb done) {
      of(io).completions_.emplace_back([=] { done(request, 0); });
      return of(io).save("append", &Saved::append, from_library({entries, count}));
    };
  }

  void connect_network() {
    io_.send = [](raft_io* io, raft_io_send* request, const raft_message* message,
                  raft_io_send_cb done) {
      of(io).completions_.emplace_back([=] { done(request, 0); });
      of(io).send(*message);
      return 0;
    };
    self_.on<raft_request_vote>([this](const raft_request_vote& body, Address from) {
      receive({.type = RAFT_IO_REQUEST_VOTE, .request_vote = body}, from);
    });
    self_.on<raft_request_vote_result>([this](const raft_request_vote_result& body, Address from) {
      receive({.type = RAFT_IO_REQUEST_VOTE_RESULT, .request_vote_result = body}, from);
    });
    self_.on<AppendEntries>([this](const AppendEntries& sent, Address from) {
      const auto count = static_cast<unsigned>(sent.entries.size());
      const raft_append_entries body{sent.term,      sent.previous_index,      sent.previous_term,
                                     sent.committed, to_library(sent.entries), count};
      last_index_sent_ = sent.previous_index + count;
      receive({.type = RAFT_IO_APPEND_ENTRIES, .append_entries = body}, from);
    });
    self_.on<raft_append_entries_result>([this](raft_append_entries_result body, Address from) {
      receive({.type = RAFT_IO_APPEND_ENTRIES_RESULT, .append_entries_result = body}, from);
    });
  }

  void send(const raft_message& message) {
    const Address to(message.server_id - 1);
    if (message.type == RAFT_IO_REQUEST_VOTE) {
      self_.send(to, message.request_vote);
    } else if (message.type == RAFT_IO_REQUEST_VOTE_RESULT) {
      self_.send(to, message.request_vote_result);
    } else if (message.type == RAFT_IO_APPEND_ENTRIES) {
      const auto& [term, index, its_term, committed, entries, count] = message.append_entries;
      self_.send(to,
                 AppendEntries{term, index, its_term, committed, from_library({entries, count})});
    } else {
      raft_append_entries_result result = message.append_entries_result;
      if (cluster_.caps_acknowledgements && result.rejected == 0) {
        result.last_log_index = std::min(result.last_log_index, last_index_sent_);
      }
      self_.send(to, result);
    }
  }

  void receive(raft_message message, Address from) {
    message.server_id = id_of(from);
    message.server_address = "";
    deliver_(&io_, &message);
    finish_step();
  }

  void connect_time() {
    io_.init = [](raft_io*, raft_id, const char*) { return 0; };
    io_.time = [](raft_io* io) -> raft_time { return of(io).self_.now().time_since_epoch() / 1ms; };
    io_.random = [](raft_io*, int min, int max) {
      return min + static_cast<int>(random() % (max - min));
    };
    io_.start = [](raft_io* io, unsigned period, raft_io_tick_cb tick, raft_io_recv_cb deliver) {
      of(io).deliver_ = deliver;
      of(io).self_.every("tick", period * 1ms, [=] {
        tick(io);
        of(io).finish_step();
      });
      return 0;
    };
  }

  /// The library expects to hear that a write or a send is done only after its call has returned.
  void finish_step() {
    for (; !completions_.empty(); completions_.pop_front()) completions_.front()();
    if (leads() && std::exchange(led_in_term_, raft_.current_term) != raft_.current_term) {
      self_.landmark("becomes the leader of term {}", led_in_term_);
      cluster_.elected.reach();
    }
    if (raft_.state == RAFT_UNAVAILABLE && !std::exchange(has_shut_down_, true)) {
      self_.landmark("is shut down by the library");
    }
  }

  Node& self_;
  Cluster cluster_;
  Store<Saved> saved_;
  std::function<void(const std::string&)> apply_;
  raft_io io_{.version = 1, .impl = this};
  raft_fsm machine_{.version = 1, .data = this};
  raft raft_{};
  raft_io_recv_cb deliver_ = nullptr;
  std::deque<std::function<void()>> completions_;
  raft_index last_index_sent_ = 0;  ///< By the leader, in the message that is being answered.
  raft_term led_in_term_ = 0;
  bool has_shut_down_ = false;
};

}  // namespace example
