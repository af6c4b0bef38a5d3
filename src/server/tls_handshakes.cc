#include "tls_handshakes.h"

#include <fmt/format.h>

#include <utility>

#include "flywheel/engine/housekeeping.h"

namespace flywheel {
namespace {

constexpr std::int64_t kSliceNs = kNsPerMs;
constexpr std::int64_t kPatienceNs = 30 * kNsPerSecond;
// `maxclients` does not bound these. Any more are closed without a word.
constexpr int kMostRefused = 16;

}  // namespace

TlsHandshakes::TlsHandshakes(Engine& engine)
    : sessions_(engine.sessions()), clock_(engine.host().clock()), log_(engine.host().log()) {
  engine.housekeeping().every_tick([this] { time_out(); });
}

void TlsHandshakes::begin(Client client) {
  if (client.session == nullptr) {
    if (refused_ == kMostRefused) return;
    ++refused_;
  }
  const int descriptor = client.socket.get();
  handshakes_[descriptor] = {.client = std::move(client), .deadline_ns = clock_.monotonic_ns() + kPatienceNs};
}

void TlsHandshakes::forget(int descriptor) {
  const auto node = handshakes_.extract(descriptor);
  if (node && node.mapped().client.session == nullptr) --refused_;
}

bool TlsHandshakes::handle(const epoll_event& event) {
  const auto found = handshakes_.find(event.data.fd);
  if (found == handshakes_.end()) return false;
  found->second.client.stream->notice(event.events);
  if (event.events != EPOLLOUT) queue(found->second);
  return true;
}

void TlsHandshakes::queue(Handshake& handshake) {
  if (!std::exchange(handshake.in_ready, true)) ready_.push_back(handshake.client.socket.get());
}

void TlsHandshakes::advance(FunctionRef<void(Client)> take) {
  const std::int64_t yield_ns = clock_.monotonic_ns() + kSliceNs;
  do {
    const auto found = handshakes_.find(ready_.front());
    ready_.pop_front();
    if (found != handshakes_.end() && std::exchange(found->second.in_ready, false)) step(found->second, take);
  } while (any_ready() && clock_.monotonic_ns() < yield_ns);
}

void TlsHandshakes::step(Handshake& handshake, FunctionRef<void(Client)> take) {
  Client& client = handshake.client;
  if (client.session != nullptr && client.session->has(kClosing)) return;
  const TlsStream::State state = client.stream->shake_hands();
  const int descriptor = client.socket.get();
  if (!client.stream->established()) {
    if (state == TlsStream::State::kReady) queue(handshake);
    if (state == TlsStream::State::kEnded) fail(client, client.stream->failure());
  } else if (client.session != nullptr) {
    take(std::move(handshakes_.extract(descriptor).mapped().client));
  } else {
    client.stream->send(client.refusal);
    forget(descriptor);
  }
}

void TlsHandshakes::fail(Client& client, std::string_view cause) {
  if (client.session == nullptr) {
    forget(client.socket.get());
    return;
  }
  log_.write(LogLevel::kVerbose,
             fmt::format("The TLS handshake with {} failed: {}", client.session->peer_address.c_str(), cause));
  sessions_.close(*client.session);
}

void TlsHandshakes::time_out() {
  const std::int64_t now_ns = clock_.monotonic_ns();
  for (auto next = handshakes_.begin(); next != handshakes_.end();) {
    Handshake& handshake = (next++)->second;
    if (now_ns > handshake.deadline_ns) fail(handshake.client, "it took too long");
  }
}

}  // namespace flywheel
