#include "tls_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "flywheel/base/bytes.h"

namespace flywheel {
namespace {

constexpr std::size_t kRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;
// Of plain text, for one system call.
constexpr std::size_t kBatchBytes = 4 * kRecordBytes;
constexpr std::size_t kMostPieces = 128;
constexpr std::size_t kMostSentPerCall = kMiB;
// Each takes about a record.
constexpr int kMostReadsPerCall = 8;
// Only a peer that provokes alerts and never reads them gets this far.
constexpr std::size_t kMostUnsentBytes = 4 * kBatchBytes;

}  // namespace

const BIO_METHOD* TlsStream::socket_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "flywheel");
    // The end of input looks like a wait to OpenSSL, which so goes on sending to a client that has half closed.
    BIO_meth_set_read_ex(made, [](BIO* bio, char* data, std::size_t size, std::size_t* got) {
      *got = static_cast<TlsStream*>(BIO_get_data(bio))->read_socket({data, size});
      BIO_clear_retry_flags(bio);
      if (*got == 0) BIO_set_retry_read(bio);
      return *got > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* data, std::size_t size, std::size_t* taken) {
      static_cast<TlsStream*>(BIO_get_data(bio))->unsent_.append(data, size);
      *taken = size;
      return 1;
    });
    BIO_meth_set_ctrl(made, [](BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
      return command == BIO_CTRL_FLUSH ? 1L : 0L;
    });
    return made;
  }();
  return method;
}

std::unique_ptr<TlsStream> TlsStream::open(SSL_CTX& context, int socket, bool is_caller) {
  std::unique_ptr<TlsStream> stream(new TlsStream(socket));
  SSL* ssl = stream->ssl_ = SSL_new(&context);
  BIO* bio = ssl != nullptr ? BIO_new(socket_method()) : nullptr;
  if (bio == nullptr) return nullptr;
  BIO_set_data(bio, stream.get());
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl, bio, bio);
  SSL_set_options(ssl, SSL_OP_NO_RENEGOTIATION);
  SSL_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS);
  SSL_set_read_ahead(ssl, 1);
  (is_caller ? SSL_set_connect_state : SSL_set_accept_state)(ssl);
  return stream;
}

TlsStream::~TlsStream() {
  if (established_ && failure_ == nullptr) {
    SSL_shutdown(ssl_);
    write_socket();
  }
  SSL_free(ssl_);
}

void TlsStream::notice(std::uint32_t epoll_events) {
  if ((epoll_events & (EPOLLRDHUP | EPOLLERR | EPOLLHUP)) != 0) peer_closed_ = true;
  if ((epoll_events & EPOLLOUT) != 0) write_socket();
}

std::size_t TlsStream::read_socket(std::span<char> room) {
  if (input_ != State::kReady || reads_left_ == 0) return 0;
  --reads_left_;
  const ssize_t got = ::recv(socket_, room.data(), room.size(), 0);
  if (got <= 0) {
    input_ = got < 0 && errno == EAGAIN ? State::kWaiting : State::kEnded;
    return 0;
  }
  if (std::cmp_less(got, room.size()) && !peer_closed_) input_ = State::kWaiting;
  return static_cast<std::size_t>(got);
}

// Ready means that nothing is left unsent.
TlsStream::State TlsStream::write_socket() {
  if (unsent_.empty()) return State::kReady;
  const ssize_t sent = ::send(socket_, unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) return State::kEnded;
  if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  if (!unsent_.empty()) return State::kWaiting;
  unsent_.shrink_to_fit();
  return State::kReady;
}

void TlsStream::begin_call() {
  if (ERR_peek_error() != 0) ERR_clear_error();  // Clearing is slow even when there is nothing to clear.
  input_ = State::kReady;
  reads_left_ = kMostReadsPerCall;
}

// For a call of OpenSSL that did not succeed.
TlsStream::State TlsStream::state_after(int result) {
  const int error = SSL_get_error(ssl_, result);
  if (error == SSL_ERROR_WANT_READ) return input_;
  if (error == SSL_ERROR_ZERO_RETURN) return State::kEnded;
  const long verdict = SSL_get_verify_result(ssl_);
  failure_ = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : ERR_reason_error_string(ERR_peek_error());
  if (failure_ == nullptr) failure_ = "OpenSSL gave no reason";
  return State::kEnded;
}

TlsStream::State TlsStream::shake_hands() {
  begin_call();
  const int result = SSL_do_handshake(ssl_);
  established_ = result == 1;
  const State state = established_ ? State::kReady : state_after(result);
  write_socket();
  return state;
}

TlsStream::Progress TlsStream::receive(std::span<char> room) {
  if (failure_ != nullptr) return {.state = State::kEnded};
  begin_call();
  const std::size_t unsent_before = unsent_.size();
  Progress progress;
  while (progress.bytes < room.size()) {
    std::size_t got = 0;
    if (SSL_read_ex(ssl_, &room[progress.bytes], room.size() - progress.bytes, &got) != 1) {
      progress.state = state_after(0);
      break;
    }
    progress.bytes += got;
    // Another call would only take a buffer, and find nothing.
    if (input_ == State::kWaiting && SSL_has_pending(ssl_) == 0) {
      progress.state = State::kWaiting;
      break;
    }
  }
  if (unsent_.size() > unsent_before) write_socket();
  if (unsent_.size() > kMostUnsentBytes) {
    failure_ = "the other side does not read its alerts";
    progress.state = State::kEnded;
  }
  if (progress.bytes > 0 && progress.state == State::kEnded) progress.state = State::kReady;
  return progress;
}

// Makes records of the start of `output`. A piece that fills a record is taken from where it is; others are gathered.
TlsStream::State TlsStream::seal(const OutputBuffer& output) {
  std::array<std::string_view, kMostPieces> pieces;
  std::span<std::string_view> left(pieces.data(), output.peek(pieces));
  std::array<char, kRecordBytes> gathered;
  while (!left.empty() && sealed_bytes_ < kBatchBytes) {
    std::string_view record = left.front().substr(0, kRecordBytes);
    const bool gathers = record.size() < kRecordBytes && left.size() > 1;
    std::size_t size = 0;
    while (!left.empty() && size < kRecordBytes) {
      const std::string_view part = left.front().substr(0, kRecordBytes - size);
      if (gathers) std::ranges::copy(part, &gathered[size]);
      size += part.size();
      left.front().remove_prefix(part.size());
      if (left.front().empty()) left = left.subspan(1);
    }
    if (gathers) record = {gathered.data(), size};
    std::size_t taken = 0;
    if (SSL_write_ex(ssl_, record.data(), record.size(), &taken) != 1) return state_after(0);
    sealed_bytes_ += taken;
  }
  return State::kReady;
}

TlsStream::Progress TlsStream::send(OutputBuffer& output) {
  if (failure_ != nullptr) return {.state = State::kEnded};
  begin_call();
  Progress progress;
  while (progress.state == State::kReady && !output.empty() && progress.bytes < kMostSentPerCall) {
    // OpenSSL may have to read the rest of a message of the peer's before it can write.
    if (sealed_bytes_ == 0) progress.state = seal(output);
    if (sealed_bytes_ == 0) break;
    progress.state = write_socket();
    if (progress.state != State::kReady) break;
    output.consume(sealed_bytes_);
    progress.bytes += std::exchange(sealed_bytes_, 0);
  }
  return progress;
}

void TlsStream::send(std::string_view text) {
  std::size_t taken = 0;
  SSL_write_ex(ssl_, text.data(), text.size(), &taken);
  write_socket();
}

}  // namespace flywheel
