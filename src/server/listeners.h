#pragma once

#include <memory>

#include "connections.h"
#include "tls_context.h"

namespace asio {
class io_context;
}

namespace flywheel {

// The listening sockets that `bind`, `port`, `tls-port` and `unixsocket` ask for.
class Listeners {
 public:
  Listeners(asio::io_context& io, Engine& engine, Poller& poller, Connections& connections, const TlsContext& tls);
  ~Listeners();

  // These two replace their TCP sockets by those that `bind` names now. Port 0 means none.
  Status listen_on_tcp();
  Status listen_on_tls(std::int64_t port);
  Status listen_on_unix_socket();
  bool any() const;
  // Also removes the Unix socket's file.
  void close();

  // Takes new connections from every socket. If some had to be left waiting, it must be called again: in the next turn
  // if it returns true, and after a while if the process is out of descriptors.
  bool accept();
  bool starved() const { return starved_; }

 private:
  struct Sockets;
  enum class Transport : std::uint8_t { kTcp, kTls, kUnix };

  Status listen_on(Transport transport, std::int64_t port);
  bool accept_from(int listener, Transport transport);

  asio::io_context& io_;
  const Settings& settings_;
  Log& log_;
  Poller& poller_;
  Connections& connections_;
  const TlsContext& tls_;
  std::unique_ptr<Sockets> sockets_;
  bool starved_ = false;
};

}  // namespace flywheel
