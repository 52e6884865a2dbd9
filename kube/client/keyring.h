// The credentials to use now. Token and CA files are read again each minute, because the kubelet rotates them; a
// plugin runs again when its answer has expired.
#pragma once

#include <string>

#include "core/base/time.h"
#include "kube/client/credentials.h"

namespace gangway::kube {

struct TlsKeys {
  std::string ca_pem;
  std::string certificate_pem;
  std::string key_pem;

  bool operator==(const TlsKeys&) const = default;
};

struct Keys {
  TlsKeys tls;
  std::string token;

  bool operator==(const Keys&) const = default;
};

class Keyring {
 public:
  // Throws InputError if a file cannot be read. Does not run the plugin yet.
  explicit Keyring(Credentials credentials);

  // Throws InputError if the plugin fails. A file that cannot be read keeps its last value.
  const Keys& keys(Time now);
  // The server answered 401 to `used`. True if there are other keys to try now.
  bool renew(const Keys& used, Time now);

  [[nodiscard]] const Credentials& credentials() const { return credentials_; }
  // The keys as they stand, without reading or running anything.
  [[nodiscard]] const Keys& last_keys() const { return keys_; }

 private:
  void read_files();

  Credentials credentials_;
  Keys keys_;
  Time good_until_ = Time::min();
};

}  // namespace gangway::kube
