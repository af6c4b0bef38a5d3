#pragma once

#include <memory>

#include "connections.h"

namespace asio {
class io_context;
}

namespace flywheel {

// The listening sockets that `bind`, `port` and `unixsocket` ask for.
class Listeners {
 public:
  Listeners(asio::io_context& io, Engine& engine, Poller& poller, Connections& connections);
  ~Listeners();

  // Replaces the TCP sockets by those that the settings name now.
  Status listen_on_tcp();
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

  bool accept_from(int listener, bool is_unix_socket);

  asio::io_context& io_;
  const Settings& settings_;
  Log& log_;
  Poller& poller_;
  Connections& connections_;
  std::unique_ptr<Sockets> sockets_;
  bool starved_ = false;
};

}  // namespace flywheel
