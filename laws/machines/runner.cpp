#include <derail/laws/machines/internal/runner.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <fmt/format.h>

#include <functional>

namespace derail::laws::machines {

Mismatch cut_at(const Transcript& tried, const WrongReply& wrong) {
  const auto size = static_cast<std::ptrdiff_t>(wrong.index + 1);
  return {{Requests(tried.requests.begin(), tried.requests.begin() + size),
           std::vector<Json>(tried.replies.begin(), tried.replies.begin() + size)},
          wrong.got};
}

std::vector<WrongReply> Runner::compare(const Transcript& tried, const ReplyTo& reply_to) {
  std::vector<WrongReply> wrong;
  for (std::size_t i = 0; i < tried.requests.size(); ++i) {
    Json got = reply_to(i, !wrong.empty());
    if (!first_reply_) first_reply_ = std::chrono::steady_clock::now();
    if (wire::same(tried.replies[i], got)) {
      wire::discard(got);
      continue;
    }
    const bool is_last =
        !wire::no_reply_cause(got).empty() || wire::ends_case(tried.requests[i], got);
    wrong.push_back({i, std::move(got)});
    if (is_last) break;
  }
  return wrong;
}

std::optional<Mismatch> Runner::first_of(const Transcript& tried,
                                         const std::vector<WrongReply>& wrong) {
  if (wrong.empty()) return std::nullopt;
  return cut_at(tried, wrong.front());
}

namespace {

using wire::Program;

class SubjectRunner final : public Runner {
 public:
  explicit SubjectRunner(wire::Subject& subject) : subject_(subject) {}

  std::vector<WrongReply> search(const Transcript& tried) override {
    return compare(tried, [&](std::size_t i, bool /*diverged*/) {
      try {
        return subject_.answer(tried.requests[i]);
      } catch (const std::exception& error) {
        return wire::no_reply("exception", fmt::format("it threw: {}", error.what()));
      }
    });
  }

 private:
  wire::Subject& subject_;
};

class ProgramRunner final : public Runner {
 public:
  explicit ProgramRunner(Program& program) : program_(program) {}

  std::vector<WrongReply> search(const Transcript& tried) override {
    std::vector<WrongReply> wrong = pipelined(tried, patience_);
    if (wrong.empty() || wire::no_reply_cause(wrong[0].got) != "exit" || wrong[0].index == 0) {
      return wrong;
    }
    // A program that dies may take unflushed replies with it, and so blame the wrong request.
    std::vector<WrongReply> again = in_lockstep(tried, patience_);
    return again.empty() ? wrong : again;
  }

  std::optional<Mismatch> rerun(const Transcript& tried, const Json& original) override {
    const std::string cause = wire::no_reply_cause(original);
    if (cause == "timeout") rerun_patience_ = Patience::brief;
    auto failure = first_of(tried, cause.empty() ? pipelined(tried, rerun_patience_)
                                                 : in_lockstep(tried, rerun_patience_));
    if (failure && wire::no_reply_cause(failure->got) == "timeout") {
      rerun_patience_ = Patience::brief;
    }
    return failure;
  }

  std::optional<Mismatch> confirm(const Transcript& tried) override {
    program_.stop();
    auto failure = first_of(tried, in_lockstep(tried, Patience::full));
    if (failure && wire::no_reply_cause(failure->got) == "timeout") patience_ = Patience::brief;
    program_.stop();
    return failure;
  }

  bool is_hasty() const override { return patience_ == Patience::brief; }
  void start_afresh() override { program_.stop(); }
  std::string error_output() override { return program_.error_output(); }

 private:
  using Patience = Program::Patience;

  // Requests follow from the reference's replies alone, so none has to wait for the program.
  std::vector<WrongReply> pipelined(const Transcript& tried, Patience patience) {
    std::size_t sent = 0;
    std::size_t received = 0;
    std::vector<WrongReply> wrong = compare(tried, [&](std::size_t /*index*/, bool diverged) {
      // A new process gets one request alone, so that a failure to start is plain.
      const std::size_t due = program_.running() ? tried.requests.size() : 1;
      while (sent < due) program_.send(tried.requests[sent++]);
      ++received;
      // After a wrong reply the requests may make no sense to the program, and it may hang.
      return program_.receive(diverged ? Patience::brief : patience);
    });
    // Replies that are still on their way must not be taken for the next case's.
    for (; received < sent && program_.running(); ++received) program_.receive(Patience::brief);
    return wrong;
  }

  std::vector<WrongReply> in_lockstep(const Transcript& tried, Patience patience) {
    return compare(tried, [&](std::size_t i, bool diverged) {
      program_.send(tried.requests[i]);
      return program_.receive(diverged ? Patience::brief : patience);
    });
  }

  // The search waits this long for a reply.
  Patience patience_ = Patience::full;
  // A slow reply that is taken for a hang only costs shrinking one try, so it stops waiting sooner.
  Patience rerun_patience_ = Patience::full;
  Program& program_;
};

}  // namespace

std::unique_ptr<Runner> subject_runner(wire::Subject& subject) {
  return std::make_unique<SubjectRunner>(subject);
}

std::unique_ptr<Runner> program_runner(Program& program) {
  return std::make_unique<ProgramRunner>(program);
}

}  // namespace derail::laws::machines
