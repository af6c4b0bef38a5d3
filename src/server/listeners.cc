#include "listeners.h"

#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/local/stream_protocol.hpp>
#include <filesystem>
#include <optional>

namespace flywheel {
namespace {

using asio::ip::tcp;
using UnixProtocol = asio::local::stream_protocol;

constexpr int kMostAcceptsPerTurn = 64;

std::string text_of(const tcp::endpoint& endpoint) {
  const std::string address = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + address + "]" : address, endpoint.port());
}

tcp::acceptor open_acceptor(asio::io_context& io, const std::string& host, std::int64_t port,
                            const Settings& settings) {
  const std::string address = host == "*" ? "0.0.0.0" : host == "::*" ? "::" : host;
  const tcp protocol = address.find(':') == std::string::npos ? tcp::v4() : tcp::v6();
  const tcp::endpoint endpoint =
      *tcp::resolver(io).resolve(protocol, address, std::to_string(port), tcp::resolver::passive).begin();
  tcp::acceptor acceptor(io, protocol);
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  if (protocol == tcp::v6()) acceptor.set_option(asio::ip::v6_only(true));
  acceptor.bind(endpoint);
  acceptor.listen(static_cast<int>(settings.tcp_backlog));
  acceptor.native_non_blocking(true);
  return acceptor;
}

bool machine_lacks_address(const std::error_code& error) {
  return error == asio::error::address_family_not_supported ||
         error == asio::error_code(EADDRNOTAVAIL, asio::system_category());
}

void tune(int socket, int keepalive_seconds) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof(value));
  };
  constexpr int kLongestKeepaliveSeconds = 32767;
  constexpr int kProbes = 3;
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  if (keepalive_seconds == 0) return;
  keepalive_seconds = std::min(keepalive_seconds, kLongestKeepaliveSeconds);
  set(IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(keepalive_seconds / kProbes, 1));
  set(IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
}

}  // namespace

struct Listeners::Sockets {
  std::vector<tcp::acceptor> on_tcp;
  std::vector<tcp::acceptor> on_tls;
  std::optional<UnixProtocol::acceptor> on_path;
  std::filesystem::path path;
};

Listeners::Listeners(asio::io_context& io, Engine& engine, Poller& poller, Connections& connections,
                     const TlsContext& tls)
    : io_(io),
      settings_(engine.settings()),
      log_(engine.host().log()),
      poller_(poller),
      connections_(connections),
      tls_(tls),
      sockets_(std::make_unique<Sockets>()) {}

Listeners::~Listeners() = default;

void Listeners::close() {
  if (sockets_->on_path) ::unlink(sockets_->path.c_str());
  *sockets_ = {};
}

bool Listeners::any() const { return !sockets_->on_tcp.empty() || !sockets_->on_tls.empty() || sockets_->on_path; }

Status Listeners::listen_on_tcp() { return listen_on(Transport::kTcp, settings_.port); }

Status Listeners::listen_on_tls(std::int64_t port) { return listen_on(Transport::kTls, port); }

Status Listeners::listen_on(Transport transport, std::int64_t port) {
  const bool is_tls = transport == Transport::kTls;
  std::vector<tcp::acceptor>& acceptors = is_tls ? sockets_->on_tls : sockets_->on_tcp;
  acceptors.clear();
  if (port == 0) return Status::ok();
  for (const std::string& word : settings_.bind) {
    // An address with a leading dash is optional.
    const std::string host = word.substr(word.starts_with('-') ? 1 : 0);
    try {
      tcp::acceptor& acceptor = acceptors.emplace_back(open_acceptor(io_, host, port, settings_));
      FW_TRY(poller_.add(acceptor.native_handle()));
      log_.notice("Listening on " + text_of(acceptor.local_endpoint()) + (is_tls ? " for TLS" : ""));
    } catch (const std::system_error& error) {
      const std::string problem = fmt::format("Cannot listen on {} port {}: {}", host, port, error.code().message());
      if (host == word || !machine_lacks_address(error.code())) return Status::failure(problem);
      log_.write(LogLevel::kVerbose, problem);
    }
  }
  return Status::ok();
}

Status Listeners::listen_on_unix_socket() {
  const std::string& path = settings_.unixsocket;
  if (path.empty()) return Status::ok();
  try {
    if (std::filesystem::is_socket(path)) std::filesystem::remove(path);
    UnixProtocol::acceptor acceptor(io_, UnixProtocol());
    acceptor.bind(path);
    // Before listening, so that nobody connects under the wrong permissions.
    if (settings_.unixsocketperm != 0) {
      std::filesystem::permissions(path, static_cast<std::filesystem::perms>(settings_.unixsocketperm));
    }
    acceptor.listen(static_cast<int>(settings_.tcp_backlog));
    acceptor.native_non_blocking(true);
    sockets_->path = std::filesystem::absolute(path);
    sockets_->on_path = std::move(acceptor);
  } catch (const std::system_error& error) {
    return Status::failure(fmt::format("Cannot listen on {}: {}", path, error.code().message()));
  }
  log_.notice("Listening on " + path);
  return poller_.add(sockets_->on_path->native_handle());
}

bool Listeners::accept() {
  const bool was_starved = std::exchange(starved_, false);
  bool more = sockets_->on_path && accept_from(sockets_->on_path->native_handle(), Transport::kUnix);
  for (tcp::acceptor& acceptor : sockets_->on_tcp) {
    more = accept_from(acceptor.native_handle(), Transport::kTcp) || more;
  }
  for (tcp::acceptor& acceptor : sockets_->on_tls) {
    more = accept_from(acceptor.native_handle(), Transport::kTls) || more;
  }
  if (starved_ && !was_starved) log_.warning("Out of file descriptors or memory: new connections must wait");
  return more;
}

bool Listeners::accept_from(int listener, Transport transport) {
  for (int accepted = 0; accepted < kMostAcceptsPerTurn; ++accepted) {
    tcp::endpoint peer;
    auto size = static_cast<socklen_t>(peer.capacity());
    Descriptor socket(::accept4(listener, peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      const bool is_starved = errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM;
      starved_ = starved_ || is_starved;
      if (is_starved || errno == EAGAIN) return false;
      continue;
    }
    const int number = socket.get();
    if (transport == Transport::kUnix) {
      const std::string address = settings_.unixsocket + ":0";
      connections_.adopt(
          std::move(socket),
          {.descriptor = number, .peer_address = address, .local_address = address, .is_unix_socket = true});
      continue;
    }
    const bool is_tls = transport == Transport::kTls;
    std::unique_ptr<TlsStream> stream = is_tls ? tls_.open_stream(number) : nullptr;
    if (is_tls && !stream) continue;
    tcp::endpoint local;
    size = static_cast<socklen_t>(local.capacity());
    ::getsockname(number, local.data(), &size);
    tune(number, static_cast<int>(settings_.tcp_keepalive));
    connections_.adopt(std::move(socket),
                       {.descriptor = number,
                        .peer_address = text_of(peer),
                        .local_address = text_of(local),
                        .is_local = peer.address().is_loopback(),
                        .is_tls = is_tls},
                       std::move(stream));
  }
  return true;
}

}  // namespace flywheel
