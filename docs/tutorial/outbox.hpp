#pragma once

#include <sqlite3.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct DatabaseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Orders, and the messages that are still to be sent about them, in one SQLite file.
class Outbox {
 public:
  explicit Outbox(const char* path);

  /// Stores the order and its message in one transaction.
  void place_order(int order);

  /// Hands each waiting message to `publish`, which returns once it has arrived.
  void relay(const std::function<void(int order)>& publish);

 private:
  /// Gives the first column of each row. Throws DatabaseError.
  std::vector<int> run(const std::string& sql);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> db_{nullptr, sqlite3_close};
};
