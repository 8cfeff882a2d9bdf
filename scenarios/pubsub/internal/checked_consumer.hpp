#pragma once

#include <derail/scenarios/pubsub/internal/broker_service.hpp>

#include <boost/container/flat_map.hpp>

#include <memory>
#include <optional>

namespace derail::scenarios {

/// One life of a consumer. Each answer is held against the laws before it is passed on.
class CheckedConsumer final : public brokering::Consumer, private brokering::ConsumerStore {
 public:
  CheckedConsumer(Node& self, const BrokerService& service, const ConsumerSite& site,
                  broker::Broker& broker);
  CheckedConsumer(const CheckedConsumer&) = delete;
  CheckedConsumer& operator=(const CheckedConsumer&) = delete;

  std::optional<brokering::Pulled> pull(std::size_t max_events) override;
  std::optional<brokering::Position> acknowledge(int seek,
                                                 std::span<const broker::Cursor> events) override;
  std::optional<brokering::Position> seek(int number, brokering::Start start) override;

 private:
  using Request = laws::RefusalCauses::Request;

  StoreResult<std::optional<brokering::ConsumerState>> load() override;
  bool save(const brokering::ConsumerState& state) override;

  [[nodiscard]] BrokerLedger::Consumer& account() const;
  Request begin_request();
  void ask_for_start(int number, brokering::Start start);
  void check_refusal(Request request, const char* what) const;
  void check_position(const brokering::Position& position);
  void follow_seek(const brokering::Position& position);
  void check_sent(const broker::Delivery& delivery, Time asked);

  Node& self_;
  const BrokerService& service_;
  const BrokerService::Laws& laws_;
  const ConsumerSite& site_;
  StoredConsumer store_;
  std::unique_ptr<brokering::Consumer> consumer_;
  /// The floor has been shown in this life, under the seek that is in force.
  bool has_shown_floor_ = false;
  /// What this life has sent and not heard of since, and the earliest that each may have been sent.
  boost::container::flat_map<broker::Cursor, Time> pending_;
};

}  // namespace derail::scenarios
