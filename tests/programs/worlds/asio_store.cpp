// The store of the tutorial's server as an ordinary C++ service: Asio, four threads and LevelDB.
// With the argument `hasty` it has a framing bug. Any error of the database ends it.

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <leveldb/db.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

void require(const leveldb::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::_Exit(1);
}

std::string answer(leveldb::DB& db, const std::string& request) {
  std::string op, key, value;
  std::istringstream(request) >> op >> key >> value;
  if (op == "get") {
    const leveldb::Status status = db.Get({}, key, &value);
    if (status.IsNotFound()) return "none";
    require(status);
    return value;
  }
  leveldb::WriteOptions durable;
  durable.sync = true;
  require(db.Put(durable, key, value));
  return "ok";
}

struct Session {
  tcp::socket peer;
  std::string text;
};

void serve(leveldb::DB& db, const std::shared_ptr<Session>& session, bool hasty) {
  const auto reply = [&db, session](const error_code& error, std::size_t size) {
    if (error) return;
    session->text = answer(db, session->text.substr(0, size)) + "\n";
    asio::async_write(session->peer, asio::buffer(session->text),
                      [session](const error_code&, std::size_t) {});
  };
  if (hasty) {
    session->text.resize(256);
    session->peer.async_read_some(asio::buffer(session->text), reply);
  } else {
    asio::async_read_until(session->peer, asio::dynamic_buffer(session->text), '\n', reply);
  }
}

}  // namespace

int main(int argc, char** argv) {
  leveldb::Options options;
  options.create_if_missing = true;
  leveldb::DB* db = nullptr;
  require(leveldb::DB::Open(options, "db", &db));

  const bool hasty = argc > 1 && std::string_view(argv[1]) == "hasty";
  asio::thread_pool threads(4);
  tcp::acceptor listener(threads, {tcp::v4(), 7000});
  for (;;) serve(*db, std::make_shared<Session>(Session{listener.accept(), {}}), hasty);
}
