#include <mutex>

#include "certs/source.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "kube/client/file_poller.h"

namespace gangway::certs {
namespace {

class FolderSource : public CertificateSource {
 public:
  FolderSource(const kube::Executor& executor, const std::filesystem::path& folder, Install install, Duration poll)
      : folder_(folder),
        install_(std::move(install)),
        poller_(executor, {.files = {folder / "tls.crt", folder / "tls.key"},
                           .interval = poll,
                           .on_change = [this](const auto& contents) { load(contents[0], contents[1]); },
                           .on_problem = [this](const auto& problem) { report(problem); }}) {}

  [[nodiscard]] CertificateStatus status() const override {
    const std::scoped_lock lock(mutex_);
    if (wall_clock() < expiry_) return {.ready = true, .problem = problem_, .leaf_expiry = expiry_};
    return {.problem = "the certificate expired at " + format_time(expiry_), .leaf_expiry = expiry_};
  }

 private:
  void load(const std::string& chain, const std::string& key) {
    try {
      const Time expiry = read_key_pair(chain, key).certificate.expiry;
      if (expiry <= wall_clock()) throw InputError("the certificate expired at " + format_time(expiry));
      install_(chain, key);
      log::info("loaded a certificate", {{"folder", folder_.native()}, {"expiry", format_time(expiry)}});
      const std::scoped_lock lock(mutex_);
      expiry_ = expiry;
      problem_.clear();
    } catch (const InputError& error) {
      throw InputError("tls.crt and tls.key in " + printable(folder_.native()) + ": " + error.what());
    }
  }

  void report(const std::string& problem) {
    log::error("keeping the last good certificate", {{"problem", problem}});
    const std::scoped_lock lock(mutex_);
    problem_ = problem;
  }

  std::filesystem::path folder_;
  Install install_;
  mutable std::mutex mutex_;
  Time expiry_;
  std::string problem_;
  kube::FilePoller poller_;  // last, because its constructor calls load()
};

}  // namespace

std::unique_ptr<CertificateSource> from_folder(const kube::Executor& executor, const std::filesystem::path& folder,
                                               Install install, Duration poll) {
  return std::make_unique<FolderSource>(executor, folder, std::move(install), poll);
}

}  // namespace gangway::certs
