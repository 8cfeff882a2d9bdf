#include <derail/laws/wire/fields.hpp>
#include <derail/laws/wire/internal/lines.hpp>
#include <derail/laws/wire/internal/message.hpp>
#include <derail/laws/workloads/internal/checking.hpp>
#include <derail/laws/workloads/internal/text.hpp>
#include <derail/laws/workloads/recording.hpp>
#include <derail/sim/engine/input_error.hpp>
#include <derail/sim/engine/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <istream>
#include <unordered_set>

namespace derail::workloads {
namespace {

using laws::wire::MalformedRequest;

template <class Workload>
class Recording {
 public:
  using Reply = typename Workload::Reply;

  RecordingResult judge(std::istream& input, std::string_view file_name, SearchBudget budget) {
    laws::wire::LineReader lines(input);
    try {
      while (const auto text = lines.next()) {
        laws::wire::Json line = laws::wire::parse_line(*text);
        take(line, lines.line_number());
        laws::wire::discard(line);
      }
    } catch (const MalformedRequest& error) {
      throw InputError(fmt::format("{}:{}: {}", file_name, lines.line_number(), error.what()));
    }
    if (input.bad()) throw InputError(fmt::format("{}: cannot be read", file_name));
    if (history_.size() == 0) throw InputError(fmt::format("{}: holds no requests", file_name));

    result_.operations = history_.size();
    result_.clients = history_.client_count();
    for (OperationId id = 0; id < history_.size(); ++id)
      result_.in_doubt += history_[id].in_doubt();
    if (result_.failure) return result_;
    if constexpr (std::same_as<Workload, Kv>) {
      // One recording is worth a longer search than each run of a campaign.
      conclude(assess(history_, {budget.steps.value_or(500'000'000 + 1'000 * history_.size())}));
    } else {
      conclude(assess(history_));
    }
    return result_;
  }

 private:
  struct Origin {
    std::uint64_t line = 0;
    std::uint64_t reply_line = 0;
    std::int64_t client = 0;
  };

  void take(const laws::wire::Json& line, std::uint64_t number) {
    const auto has = [&](std::string_view name) { return laws::wire::find_field(line, name); };
    if (has("expect") && !has("client")) {
      throw MalformedRequest(
          "this is a component's history, with `expect`: judge it with no workload's name");
    }
    if (const auto named = laws::wire::optional_field<std::string_view>(line, "workload")) {
      if (!is_workload(*named)) laws::wire::refuse("workload", workload_names, *named);
      if (normalized(*named) != Workload::name) return;
    }
    const auto client = laws::wire::field<std::int64_t>(line, "client");
    const bool is_reply = has("ok") || has("err");
    if (is_reply == (has("op") != nullptr)) {
      throw MalformedRequest(
          "a line is either a request, with `op`, or a reply, with `ok` or `err`");
    }
    is_reply ? take_reply(line, number, client) : take_request(line, number, client);
  }

  // An earlier request of this client that has had no reply stays in doubt.
  void take_request(const laws::wire::Json& line, std::uint64_t number, std::int64_t client) {
    auto request = CodecOf<Workload>::request_in(line);
    if constexpr (std::same_as<Workload, Log>) {
      const auto* const read = std::get_if<Log::Read>(&request);
      if (read && read->after && !cursors_.contains(read->after->json()) && !result_.failure) {
        throw MalformedRequest(fmt::format("`after` is {}, a cursor that no earlier reply gave",
                                           in_words(*read->after)));
      }
    }
    const bool is_final = laws::wire::optional_field<bool>(line, "final").value_or(false);
    if (is_final && !is_read(request)) throw MalformedRequest("only a read can be `final`");
    const OperationId id = history_.begin(fmt::format("client {}", client), std::move(request));
    if (is_final) history_.mark_final(id);
    origins_.push_back({number, 0, client});
    latest_[client] = id;
  }

  void take_reply(const laws::wire::Json& line, std::uint64_t number, std::int64_t client) {
    const auto latest = latest_.find(client);
    if (latest == latest_.end()) {
      throw MalformedRequest(
          fmt::format("this is a reply, but client {} has made no request", client));
    }
    const OperationId id = latest->second;
    Origin& origin = origins_[id];
    if (const std::uint64_t earlier = std::exchange(origin.reply_line, number)) {
      throw MalformedRequest(
          fmt::format("the request of client {} on line {} had its reply on line {}", client,
                      origin.line, earlier));
    }
    Answer<Reply> answer = CodecOf<Workload>::answer_in(line, history_.request(id));
    if (is_malformed(answer)) return note_wrong_shape(id, answer.error().text);
    if constexpr (std::same_as<Workload, Log>) {
      if (const auto* const page = answer ? std::get_if<Log::Page>(&*answer) : nullptr) {
        for (const Log::Entry& entry : *page) cursors_.insert(entry.cursor.json());
      }
    }
    end_with(history_, id, std::move(answer), {});
  }

  void note_wrong_shape(OperationId id, const std::string& why) {
    if (result_.failure) return;
    const std::string request = WordingOf<Workload>::of(history_.request(id));
    result_.failure = {shape_law_of(Workload::name),
                       wrong_shape(request, history_.client_of(id), why),
                       {cite(id, request + " gets a malformed reply")}};
  }

  static bool is_read(const typename Workload::Request& request) {
    const auto gives_something = []<class One>(const One& /*one*/) {
      return !std::same_as<typename One::Reply, Done>;
    };
    return std::visit(gives_something, request);
  }

  [[nodiscard]] RecordedOperation cite(OperationId id, std::string text) const {
    const auto [line, reply_line, client] = origins_[id];
    return {line, reply_line == 0 ? std::nullopt : std::optional(reply_line), client,
            std::move(text)};
  }

  void conclude(const Assessment& assessment) {
    const auto has_read = [&](OperationId id) { return is_read(history_.request(id)); };
    if (const std::optional<Contradiction>& found = assessment.contradiction) {
      result_.failure = {std::string(found->law), found->violation};
      for (const OperationId id : cited_by(*found)) {
        result_.failure->operations.push_back(cite(id, in_words(history_, id)));
      }
    } else if (history_.successes().empty()) {
      result_.proved_nothing = "no request succeeded";
    } else if (std::ranges::none_of(history_.successes(), has_read)) {
      result_.proved_nothing = "no read succeeded";
    } else {
      result_.proved_nothing = assessment.undecided;
      result_.unconfirmed = assessment.unconfirmed;
    }
  }

  HistoryOf<Workload> history_;
  std::vector<Origin> origins_;
  std::unordered_map<std::int64_t, OperationId> latest_;
  std::unordered_set<std::string> cursors_;
  RecordingResult result_;
};

using RecordingJudge = RecordingResult (*)(std::istream&, std::string_view, SearchBudget);

template <class Workload>
RecordingResult judge_as(std::istream& input, std::string_view file_name, SearchBudget budget) {
  return Recording<Workload>().judge(input, file_name, budget);
}

RecordingJudge judge_for(std::string_view workload) {
  const std::string name = normalized(workload);
  if (name == Log::name) return judge_as<Log>;
  if (name == Kv::name) return judge_as<Kv>;
  if (name == Queue::name) return judge_as<Queue>;
  if (name == Broadcast::name) return judge_as<Broadcast>;
  return name == Coverage::name ? judge_as<Coverage> : nullptr;
}

}  // namespace

bool is_workload(std::string_view name) { return judge_for(name) != nullptr; }

RecordingResult judge_recording(std::string_view workload, std::istream& recording,
                                std::string_view file_name, SearchBudget budget) {
  if (const RecordingJudge judge = judge_for(workload)) return judge(recording, file_name, budget);
  throw InputError(
      fmt::format("unknown workload `{}`: choose {}, or name none to judge a history of components",
                  printable(workload), workload_names));
}

}  // namespace derail::workloads
