#pragma once

#include <memory>

#include "flywheel/base/result.h"
#include "tls_settings.h"
#include "tls_stream.h"

namespace asio::ssl {
class context;
}

namespace flywheel {

// The certificates and options that new TLS connections get. OpenSSL is not called until `tls-port` is set.
class TlsContext {
 public:
  explicit TlsContext(const TlsSettings& settings);
  ~TlsContext();

  // Reads the files again and takes up the settings, if `tls-port` is set. A failure changes nothing, and streams that
  // are open keep what they began with.
  Status load();
  // Requires that something was loaded. Null if memory is short.
  std::unique_ptr<TlsStream> open_stream(int socket) const;

 private:
  const TlsSettings& settings_;
  std::unique_ptr<asio::ssl::context> context_;
};

}  // namespace flywheel
