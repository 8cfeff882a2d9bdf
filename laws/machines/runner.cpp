#include <derail/laws/machines/internal/runner.hpp>
#include <derail/laws/wire/internal/message.hpp>

#include <fmt/format.h>

#include <functional>

namespace derail::laws::machines {

std::optional<Mismatch> Runner::compare(const Transcript& tried,
                                        const std::function<Json(std::size_t)>& reply_to) {
  for (std::size_t i = 0; i < tried.requests.size(); ++i) {
    Json got = reply_to(i);
    if (!first_reply_) first_reply_ = std::chrono::steady_clock::now();
    if (wire::same(tried.replies[i], got)) {
      wire::discard(got);
      continue;
    }
    Mismatch failure{tried, std::move(got)};
    failure.cut.requests.resize(i + 1);
    failure.cut.replies.resize(i + 1);
    return failure;
  }
  return std::nullopt;
}

namespace {

using wire::Program;

class SubjectRunner final : public Runner {
 public:
  explicit SubjectRunner(wire::Subject& subject) : subject_(subject) {}

  std::optional<Mismatch> search(const Transcript& tried) override {
    return compare(tried, [&](std::size_t i) {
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

  std::optional<Mismatch> search(const Transcript& tried) override {
    auto failure = pipelined(tried);
    if (failure) program_.stop();
    return failure;
  }

  std::optional<Mismatch> rerun(const Transcript& tried, const Json& original) override {
    const std::string cause = wire::no_reply_cause(original);
    // A program that dies may take unflushed replies with it, and so blame the wrong request.
    auto failure = cause.empty()
                       ? pipelined(tried)
                       : in_lockstep(tried, cause == "timeout" ? Patience::brief : Patience::full);
    if (failure && wire::no_reply_cause(failure->got) != cause) return {};
    return failure;
  }

  std::optional<Mismatch> confirm(const Transcript& tried) override {
    program_.stop();
    auto failure = in_lockstep(tried, Patience::full);
    program_.stop();
    return failure;
  }

  void start_afresh() override { program_.stop(); }
  std::string error_output() override { return program_.error_output(); }

 private:
  using Patience = Program::Patience;

  // Requests follow from the reference's replies alone, so none has to wait for the program.
  std::optional<Mismatch> pipelined(const Transcript& tried) {
    std::size_t sent = 0;
    auto failure = compare(tried, [&](std::size_t /*index*/) {
      // A new process gets one request alone, so that a failure to start is plain.
      const std::size_t due = program_.running() ? tried.requests.size() : 1;
      while (sent < due) program_.send(tried.requests[sent++]);
      return program_.receive();
    });
    // Replies after a wrong one must not be taken for the next case's.
    for (std::size_t got = failure ? failure->cut.requests.size() : sent;
         got < sent && program_.running(); ++got) {
      program_.receive(Patience::brief);
    }
    return failure;
  }

  std::optional<Mismatch> in_lockstep(const Transcript& tried, Patience patience) {
    return compare(tried, [&](std::size_t i) {
      program_.send(tried.requests[i]);
      return program_.receive(patience);
    });
  }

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
