// Where the webhook's serving certificate comes from. A source works on its executor until it is destroyed.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "certs/rotation.h"
#include "kube/client/client.h"

namespace gangway::certs {

struct CertificateStatus {
  bool ready = false;   // the API server can be expected to trust the certificate in use
  std::string problem;  // the latest fault, if it still stands. The last good certificate stays in use
  std::optional<Time> leaf_expiry;
  std::optional<Time> ca_expiry;
};

class CertificateSource {
 public:
  virtual ~CertificateSource() = default;
  // Safe from any thread.
  [[nodiscard]] virtual CertificateStatus status() const = 0;
};

// Puts a new certificate chain and its key to use. May throw InputError to refuse them.
using Install = std::function<void(const std::string& chain_pem, const std::string& key_pem)>;

// tls.crt and tls.key in `folder`, read again as they change. Installs the first pair before it returns, or throws
// InputError. The webhook configurations are not touched.
std::unique_ptr<CertificateSource> from_folder(const kube::Executor& executor, const std::filesystem::path& folder,
                                               Install install, Duration poll = std::chrono::seconds(1));

struct SelfManagedOptions {
  std::string name;  // of the Service
  std::string ns;
  Lifetimes lifetimes;
};

// Keeps a CA in the Secret NAME-ca, signs a leaf for this replica alone, and keeps the caBundle of the
// MutatingWebhookConfiguration 0-NAME and the ValidatingWebhookConfiguration NAME. Every replica runs it; none leads.
// Needs get, list and watch on all three by name, create and update on the Secret, and patch on the other two.
std::unique_ptr<CertificateSource> self_managed(const kube::Client& client, SelfManagedOptions options,
                                                Install install);

}  // namespace gangway::certs
