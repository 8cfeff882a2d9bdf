#include <derail/scenarios/failover/internal/checked_router.hpp>
#include <derail/scenarios/failover/internal/ledger.hpp>
#include <derail/scenarios/failover/ports.hpp>

#include <algorithm>
#include <utility>

namespace derail::scenarios::routing {
namespace {

/// Tells the ledger what one host asks of the store, and what it is told.
class CheckedStore final : public FencedStore {
 public:
  CheckedStore(Node& self, const Deployment& deployment, std::uint32_t host)
      : self_(self), real_(deployment.connect()), ledger_(deployment.ledger), host_(host) {}

  std::optional<Lease> lease() override {
    const Lease before = ledger_->lease();
    const std::optional<Lease> lease = real_->lease();
    if (lease) ledger_->lease_read(before, *lease);
    ledger_->hosts().read_ended(host_, lease.has_value(), self_.now());
    return lease;
  }

  std::optional<Contents> load() override {
    const Contents before = ledger_->contents();
    std::optional<Contents> contents = real_->load();
    if (contents) {
      ledger_->contents_read(before, *contents);
      ledger_->hosts().loaded(host_, *contents);
    }
    ledger_->hosts().read_ended(host_, contents.has_value(), self_.now());
    return contents;
  }

  std::optional<Answer> write(const Write& write) override {
    if (write.kind == Write::Kind::claim) ledger_->hosts().claims(host_, write.lease, self_.now());
    const std::optional<Answer> answer = real_->write(write);
    if (write.kind == Write::Kind::claim) ledger_->offers().changed_role(host_);
    if (answer) ledger_->hosts().answered(host_, write, *answer);
    ledger_->hosts().write_ended(host_, answer.has_value(), self_.now());
    return answer;
  }

 private:
  Node& self_;
  std::unique_ptr<FencedStore> real_;
  Kept<Ledger> ledger_;
  std::uint32_t host_;
};

}  // namespace

HostPort::HostPort(Node& self, const Deployment& deployment, std::uint32_t host)
    : self_(self), deployment_(deployment), host_(host) {
  deployment.ledger->hosts().started(host);
}

std::unique_ptr<router::Router> HostPort::make_router() const {
  return checked_router(self_, deployment_, host_);
}

std::unique_ptr<FencedStore> HostPort::connect() const {
  return std::make_unique<CheckedStore>(self_, deployment_, host_);
}

std::optional<HostPort::Message> HostPort::receive(Duration timeout) const {
  auto mail = self_.receive<Offer, Heartbeat, Ruling, Drain>(timeout);
  if (!mail) return std::nullopt;
  if (const auto* const beat = std::get_if<Heartbeat>(&mail->message)) {
    deployment_.ledger->hosts().heard(host_, beat->lease, self_.now());
  } else if (std::holds_alternative<Drain>(mail->message)) {
    deployment_.ledger->hosts().told_to_drain(host_);
  }
  return std::move(mail->message);
}

FeederPort::FeederPort(Node& self, const Deployment& deployment, std::uint32_t source)
    : self_(self), deployment_(deployment) {
  deployment.ledger->feeder_started(source);
}

void FeederPort::begin(const Batch& batch) const { deployment_.ledger->emitted(batch); }

void FeederPort::offer(std::size_t host, const Offer& offer) const {
  self_.send(deployment_.hosts[host], offer);
  deployment_.ledger->offers().offered(offer);
}

std::optional<Received<FeederPort::Reply>> FeederPort::receive(Duration timeout) const {
  auto mail = self_.receive<Applied, Refused, NotHere, TooLarge>(timeout);
  if (!mail) return mail;
  const auto& hosts = deployment_.hosts;
  const auto host =
      static_cast<std::uint32_t>(std::ranges::find(hosts, mail->from) - hosts.begin());
  deployment_.ledger->replied(host, mail->message);
  return mail;
}

void FeederPort::end(const Batch& batch, bool applied) const {
  if (applied) {
    deployment_.ledger->acknowledged(batch.id);
  } else {
    deployment_.ledger->given_up(batch.id);
  }
}

void StorePort::took_effect(const Write& write) const { ledger_->took_effect(write); }

void StorePort::found_stored(std::size_t place, const Write& write) const {
  ledger_->found_stored(place, write);
}

std::size_t StorePort::writes_stored() const { return ledger_->writes_stored(); }

void StorePort::found_at_least(std::size_t expected, std::size_t found) const {
  ledger_->found_at_least(expected, found);
}

}  // namespace derail::scenarios::routing
