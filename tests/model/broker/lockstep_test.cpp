#include <derail/model/broker/internal/reference_text.hpp>
#include <derail/model/broker/reference.hpp>
#include <derail/model/broker/validation.hpp>

#include "model/broker/support.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <vector>

// The brokers against the reference, with the limits that the wire protocol cannot set.
namespace derail::broker::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }

  std::string text(const std::vector<std::string_view>& pieces, std::size_t most) {
    std::string joined;
    for (std::size_t left = below(most + 1); left > 0; --left) {
      joined += pieces[below(pieces.size())];
    }
    return joined;
  }

 private:
  std::mt19937_64 engine_;
};

std::string show_records(const Records& records) {
  std::string text;
  for (const std::uint64_t count :
       {records.metrics.publications, records.metrics.deliveries, records.evidence.total,
        records.metrics.quarantines, records.telemetry.total}) {
    text += std::to_string(count) + " ";
  }
  for (const Evidence& row : records.quarantine.latest) text += row.diagnostics.at(0).path;
  for (const Lineage& row : records.lineage.latest) text += row.id + row.subscription;
  for (const Telemetry& row : records.telemetry.latest) text += row.id + row.outcome;
  return text;
}

/// A random call that describes its result.
std::function<std::string(Broker&)> random_call(Dice& dice, std::vector<std::string>& known) {
  const std::size_t choice = dice.below(20);
  const std::string type = dice.below(4) == 0 ? shipped : created;
  const std::size_t number = dice.below(12);
  std::optional<std::string> subject;
  if (dice.below(2) == 0) subject = dice.text({"s"}, 1);
  const std::string subscription = known[dice.below(known.size())];
  if (choice < 8) {
    return [=](Broker& broker) {
      const auto done = broker.publish(event(std::string(number, 'e'), type, subject));
      return done ? to_string(done->cursor) + (done->duplicate ? " again" : "") : verdict(done);
    };
  }
  if (choice < 10) {
    return [=, &known](Broker& broker) {
      const auto made = broker.subscribe({type, std::to_string(number % 3 * number), subject});
      return made ? known.emplace_back(made->id) : verdict(made);
    };
  }
  if (choice < 17)
    return [=](Broker& broker) { return show(broker.poll(subscription, number / 3)); };
  if (choice < 18) return [=](Broker& broker) { return verdict(broker.cancel(subscription)); };
  if (choice < 19) return [](Broker& broker) { return std::to_string(must(broker.prune())); };
  return [=](Broker& broker) { return show_records(broker.records(number)); };
}

TEST(Lockstep, BrokersMatchTheReferenceUnderTinyLimits) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    Site site;
    site.settings = {.broker = {.retention_window = 2s},
                     .durable = seed % 2 == 1,
                     .journal = {.segment_age = 1s, .keep_age = 2s}};
    ReferenceBroker model(site.clock());
    for (const CatalogEntry& entry : site.catalog.entries()) must(model.register_type(entry));

    std::vector<std::string> known;
    for (int step = 0; step < 180; ++step) {
      if (step % 60 == 0) {
        site.settings.broker.max_buffer_len = 1 + dice.below(8);
        site.settings.broker.record_rows = dice.below(6);
        site.settings.broker.mode = dice.below(2) == 0 ? Mode::migration : Mode::enforcement;
        site.start();
        must(model.restart(site.settings));
        known = {"sub-1"};
      }
      if (dice.below(6) == 0) site.now += 500ms * (static_cast<int>(dice.below(6)) - 1);
      const auto call = random_call(dice, known);
      const std::string expected = call(model);
      ASSERT_EQ(call(*site.broker), expected) << "seed " << seed << ", step " << step;
    }
  }
}

TEST(Lockstep, RecordsKeepTheLatestRowsWhateverTheirSize) {
  Dice dice(3);
  Site site;
  site.settings.broker.record_rows = 7;
  site.start();
  ReferenceBroker model(site.clock());
  for (const CatalogEntry& entry : site.catalog.entries()) must(model.register_type(entry));
  must(model.restart(site.settings));

  for (int step = 0; step < 200; ++step) {
    const std::string id =
        std::to_string(step) + std::string(dice.below(5) * dice.below(4000), 'x');
    const auto play = [&](Broker& broker) {
      if (step == 0) must(broker.subscribe({created}));
      must(broker.publish(event(id)));
      if (step % 3 == 0) must(broker.poll("sub-1", 10));
      return show_records(broker.records(step % 10));
    };
    const std::string expected = play(model);
    ASSERT_TRUE(play(*site.broker) == expected) << "step " << step;
  }
}

TEST(Lockstep, CursorsAreReadAsTheReferenceReadsThem) {
  Dice dice(1);
  const std::vector<std::string_view> pieces{
      "0",      "7",      "+",      "-",      " ",      "\v",       "\x1c",
      "\u0085", "\u00a0", "\u1680", "\u180e", "\u2000", "\u200a",   "\u200b",
      "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff", "\xe2\x80", "1844674407370955161"};
  for (int i = 0; i < 5000; ++i) {
    const std::string text = dice.text(pieces, 4);
    ASSERT_TRUE(parse_cursor(text) == reference::read_cursor(text)) << text;
  }
}

TEST(Lockstep, VersionsAreJudgedAsTheReferenceJudgesThem) {
  Dice dice(2);
  const std::vector<std::string_view> pieces{"0", "1", ".", ".0", "-",
                                             "+", "a", "Z", "_",  "18446744073709551615"};
  for (int i = 0; i < 5000; ++i) {
    std::string version = dice.text(pieces, 1) + "1.0.";
    version += dice.text({"0", "2"}, 2);
    version += dice.text(pieces, 5);
    Envelope envelope = valid_envelope("a");
    envelope.version = version;
    ASSERT_EQ(Violations(envelope).any(), !reference::broken_rules(envelope).empty()) << version;
  }
}

}  // namespace
}  // namespace derail::broker::test
