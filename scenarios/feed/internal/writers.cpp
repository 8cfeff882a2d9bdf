#include <derail/scenarios/feed/internal/writers.hpp>

#include <fmt/compile.h>

#include <algorithm>

namespace derail::scenarios {
namespace {

struct Write {
  int id;
  std::uint32_t row, key;
  bool final;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} of row {}{}", id, row, final ? ", final" : "");
  }
};

struct Written {
  int id;
};

bool acknowledged(Node& self, int id, Duration patience) {
  while (const auto answer = self.receive<Written>(patience)) {
    if (answer->message.id == id) return true;
  }
  return false;
}

}  // namespace

void write_rows(Node& self, Address host, const FeedWorkload& workload) {
  workload.waiting->erase(self.address());
  for (const int id : self.operations("write", workload.write_gap)) {
    const auto row = static_cast<std::uint32_t>(self.choose("row", workload.rows));
    const bool final = self.choose("final", 3) == 1;
    const std::uint32_t shift = self.rarely("change the key") ? 1 : 0;
    const auto key = static_cast<std::uint32_t>((row + shift) % workload.keys);
    const Write write{id, row + 1, key + 1, final};

    workload.waiting->insert(self.address());
    self.send(host, write);
    for (Duration patience = 50ms; !acknowledged(self, id, patience);) {
      patience = std::min<Duration>(2 * patience, 1min);
      self.send(host, write);
    }
    workload.waiting->erase(self.address());
  }
}

FeedServer::FeedServer(Node& self, const FeedSystem* system) : host_(self, *system) {
  self.spawn("writes", [this, &self] {
    while (true) {
      const auto [write, writer] = self.receive<Write>();
      projector::Content content{
          .key = fmt::format(FMT_COMPILE("k{}"), write.key),
          .value = fmt::format(FMT_COMPILE("{}.{}"), self.name_of(writer), write.id),
          .final = write.final};
      if (host_.put(projector::RowId{write.row}, std::move(content))) {
        self.send(writer, Written{write.id});
      }
    }
  });
}

}  // namespace derail::scenarios
