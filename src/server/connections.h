#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "flywheel/engine/engine.h"
#include "flywheel/engine/sessions.h"
#include "poller.h"
#include "tls_handshakes.h"

namespace flywheel {

// Moves bytes between client sockets and their sessions. All share one read buffer.
class Connections {
 public:
  Connections(Engine& engine, Poller& poller);

  // Opens a session for a socket that was just accepted, or tells the client why not. A TLS socket brings its stream.
  void adopt(Descriptor socket, const Sessions::Endpoints& endpoints, std::unique_ptr<TlsStream> tls = nullptr);
  // Returns false if the descriptor is not a connection.
  bool handle(const epoll_event& event, bool more_follow);
  // Short requests are read from several connections before any is served, so that their keys' cache misses overlap.
  // This must follow each run of handle(). Nothing is waited for: the replies leave at the end of the turn anyway.
  void serve_gathered();

  // Gives a turn to the connections that had more to read or to serve.
  void continue_unfinished();
  bool any_unfinished() const { return !unread_.empty() || handshakes_.any_ready(); }
  // Sends what is waiting, and closes the connections that are to be closed.
  void flush();
  // Around a nested turn, since the suspended request views the read buffer.
  void swap_buffers() { buffer_.swap(spare_buffer_); }

 private:
  struct Connection {
    Descriptor socket;
    bool readable = false;  // Edges are reported once, so these two remember them.
    bool writable = true;
    bool peer_closed : 1 = false;  // So a short read does not mean that nothing is left to learn.
    bool deaf : 1 = false;         // Sending failed. Requests that had arrived still run.
    bool in_unread = false;
    Session* session = nullptr;  // Null, like the socket, until a TLS handshake is over.
    std::unique_ptr<TlsStream> tls;
  };
  static_assert(sizeof(Connection) == 24, "an idle connection should stay small");

  std::size_t receive(Connection& connection, std::span<char> room);
  void read(Connection& connection, bool may_gather = false);
  void read_later(Connection& connection);
  void continue_handshakes();
  std::size_t send(Connection& connection);
  void write(Connection& connection);
  void flush(Session& session);

  Sessions& sessions_;
  Dispatcher& dispatcher_;
  Stats& stats_;
  const Timekeeper& time_;
  Poller& poller_;
  TlsHandshakes handshakes_;
  std::deque<Connection> connections_;  // By descriptor. A nested turn may add some, and must move none.
  std::deque<int> unread_;
  std::deque<int> gathered_;
  std::unique_ptr<char[]> buffer_;
  std::unique_ptr<char[]> spare_buffer_;
};

}  // namespace flywheel
