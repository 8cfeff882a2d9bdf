#pragma once

#include <derail/laws/machines/internal/broker_view.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace derail::laws::machines {

inline constexpr int kept_rows = 10'000;
inline constexpr std::array record_kinds = {"telemetry", "lineage", "evidence", "quarantine",
                                            "metrics",   "catalog", "audit"};
inline constexpr std::array zeroable_settings = {"retention_ms", "max_queue", "segment_bytes",
                                                 "segment_s",    "keep_s",    "keep_bytes"};

/// What a case is mostly about. Every op can still occur in each.
enum class Theme { text, buffer, journal };

/// Defaults that only a great many requests reach.
enum class Marathon { none, past_default_poll, past_default_queue, past_kept_rows };

/// What one case draws at its start. The rates are in percent.
struct BrokerProfile {
  using Texts = std::vector<std::string>;

  BrokerProfile(Chooser& draw, std::uint64_t case_number);

  Marathon marathon;
  Theme theme;
  Mix mix;
  bool durable;
  Texts types;
  Texts subjects;
  int flaw_rate;
  int odd_cursor_rate;
  int stray_rate;
  int subject_rate;
  int repeat_rate;
  int given_cursor_rate;
  int fault_rate;
  int rewind_rate;
};

/// Single requests and their arguments, aimed by a case's profile and by what it has shown.
class BrokerRequests {
 public:
  BrokerRequests(const BrokerProfile& profile, const BrokerView& view)
      : profile_(profile), view_(view) {}

  Json reset(Chooser& draw) const;
  Json restart(Chooser& draw) const;
  Json registration(Chooser& draw) const;
  Json publish(Chooser& draw, std::uint64_t number) const;
  Json subscribe(Chooser& draw) const;
  Json poll(Chooser& draw) const;
  /// A marathon may overflow the records. What lies beyond the limit is never asked for.
  Json listing(std::string_view what) const;
  Json inspect(Chooser& draw) const;
  Json observer(Chooser& draw) const;

  std::uint64_t cursor(Chooser& draw) const;
  std::string spell(Chooser& draw, std::uint64_t number) const;
  std::string subscription(Chooser& draw) const;
  /// A time at which something just does, or just does not, pass an age limit.
  std::int64_t moment(Chooser& draw) const;
  std::int64_t segment_seconds() const;
  std::int64_t keep_seconds() const;
  std::int64_t window() const;

 private:
  void configure(Chooser& draw, Json& request, int rate) const;
  std::string type(Chooser& draw) const;
  std::string event_id(Chooser& draw, std::uint64_t number) const;

  const BrokerProfile& profile_;
  const BrokerView& view_;
};

/// The op, with `type` unless that is the default.
Json typed(std::string_view name, const std::string& type);

/// Makes some settings 0, which may end the case.
void spoil(Chooser& draw, Json& request);

/// A time whose whole second is `seconds` after that of `since`, or just short of it.
std::int64_t around(Chooser& draw, std::int64_t since, std::int64_t seconds);

}  // namespace derail::laws::machines
