#pragma once

#include <sys/epoll.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "descriptor.h"
#include "flywheel/base/function_ref.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/sessions.h"
#include "tls_stream.h"

namespace flywheel {

// Keeps TLS connections until their handshakes are over. These are slow, so they queue for a share of each turn.
class TlsHandshakes {
 public:
  struct Client {
    Descriptor socket;
    std::unique_ptr<TlsStream> stream;
    Session* session = nullptr;  // Null if it is refused.
    std::string refusal;         // What it is then told, once it can be.
  };

  explicit TlsHandshakes(Engine& engine);

  // The socket must be in the poller already. If the handshake fails, the session is closed.
  void begin(Client client);
  // Closes the socket, if it is one of these.
  void forget(int descriptor);
  // Returns false if the descriptor is not one of these.
  bool handle(const epoll_event& event);

  bool any_ready() const { return !ready_.empty(); }
  // Requires that any is ready. Works for about a millisecond, and hands over the clients that are to be served.
  void advance(FunctionRef<void(Client)> take);

 private:
  struct Handshake {
    Client client;
    std::int64_t deadline_ns = 0;
    bool in_ready = false;
  };

  void queue(Handshake& handshake);
  void step(Handshake& handshake, FunctionRef<void(Client)> take);
  void fail(Client& client, std::string_view cause);
  void time_out();

  Sessions& sessions_;
  Clock& clock_;
  Log& log_;
  std::map<int, Handshake> handshakes_;  // By descriptor.
  std::deque<int> ready_;
  int refused_ = 0;  // How many have no session.
};

}  // namespace flywheel
