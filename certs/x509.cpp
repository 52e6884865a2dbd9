#include "certs/x509.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/base/json_view.h"

namespace gangway::certs {
namespace {

constexpr auto kBackdate = std::chrono::hours(1);

template <auto Free>
struct Deleter {
  void operator()(auto* pointer) const { Free(pointer); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;
using Bio = Owned<BIO, BIO_free_all>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Cert = Owned<X509, X509_free>;

// OpenSSL leaves its errors in a queue of the thread's, where the next TLS connection would find them.
struct ClearErrors {
  ~ClearErrors() { ERR_clear_error(); }
};

void check(bool succeeded, std::string_view what) {
  if (!succeeded) throw InputError(fmt::format("cannot make a certificate: OpenSSL refused {}", what));
}

Bio reader_of(std::string_view pem) {
  return Bio(BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())));
}

std::string written(const auto& write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  check(bio && write(bio.get()) == 1, "to write it");
  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

// Without this, an encrypted key makes OpenSSL ask the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<Cert> all_certificates(std::string_view pem) {
  std::vector<Cert> found;
  const Bio bio = reader_of(pem);
  while (X509* each = PEM_read_bio_X509(bio.get(), nullptr, no_password, nullptr)) found.emplace_back(each);
  return found;
}

Cert first_certificate(std::string_view pem) {
  auto found = all_certificates(pem);
  if (found.empty()) throw InputError("the certificate is not valid PEM");
  return std::move(found.front());
}

Key private_key(std::string_view pem) {
  Key key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr));
  if (!key) throw InputError("the key is not valid PEM, or is encrypted");
  return key;
}

std::time_t seconds_of(Time time) { return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count(); }

void add_extension(X509* cert, X509* issuer, int kind, const char* value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, cert, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value));
  check(extension && X509_add_ext(cert, extension.get(), -1) == 1, value);
}

bool is_address(const std::string& host) {
  return Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host.c_str())) != nullptr;
}

// One name at a time, so that a comma in a host cannot add another.
void add_hosts(X509* cert, const Hosts& hosts) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  for (const auto& host : hosts) {
    GENERAL_NAME* name =
        a2i_GENERAL_NAME(nullptr, nullptr, nullptr, is_address(host) ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
    check(name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0, "a host name");
  }
  check(X509_add1_ext_i2d(cert, NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT) == 1, "the host names");
}

struct Draft {
  Key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  Cert cert{X509_new()};

  // The serial number goes into the name too, so that two CAs in one bundle are told apart.
  Draft(std::string_view role, Time now, Time expiry) {
    const Owned<BIGNUM, BN_free> serial(BN_new());
    check(key && cert && serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1, "a new key");
    const std::string name = fmt::format("gangway-{}-{:08x}", role, BN_mod_word(serial.get(), 0xffffffff));
    check(X509_set_version(cert.get(), X509_VERSION_3) == 1 && X509_set_pubkey(cert.get(), key.get()) == 1 &&
              BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(cert.get())) != nullptr &&
              ASN1_TIME_set(X509_getm_notBefore(cert.get()), seconds_of(now - kBackdate)) != nullptr &&
              ASN1_TIME_set(X509_getm_notAfter(cert.get()), seconds_of(expiry)) != nullptr &&
              X509_NAME_add_entry_by_NID(X509_get_subject_name(cert.get()), NID_commonName, MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1,
          "its fields");
  }

  KeyPair sign(X509* issuer, EVP_PKEY* issuer_key) const {
    check(X509_set_issuer_name(cert.get(), X509_get_subject_name(issuer)) == 1, "its issuer");
    add_extension(cert.get(), issuer, NID_subject_key_identifier, "hash");
    add_extension(cert.get(), issuer, NID_authority_key_identifier, "keyid");
    check(X509_sign(cert.get(), issuer_key, EVP_sha256()) > 0, "to sign it");
    return {read_certificate(written([&](BIO* out) { return PEM_write_bio_X509(out, cert.get()); })),
            written([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
  }
};

}  // namespace

KeyPair make_ca(Time now, Duration lifetime) {
  const ClearErrors tidy;
  const Draft draft("ca", now, now + lifetime);
  X509* cert = draft.cert.get();
  add_extension(cert, cert, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(cert, cert, NID_key_usage, "critical,keyCertSign");
  return draft.sign(cert, draft.key.get());
}

KeyPair make_leaf(const KeyPair& ca, const Hosts& hosts, Time now, Duration lifetime) {
  const ClearErrors tidy;
  const Cert issuer = first_certificate(ca.certificate.pem);
  const Draft draft("webhook", now, std::min(now + lifetime, ca.certificate.expiry));
  X509* cert = draft.cert.get();
  add_extension(cert, issuer.get(), NID_basic_constraints, "critical,CA:FALSE");
  add_extension(cert, issuer.get(), NID_key_usage, "critical,digitalSignature");
  add_extension(cert, issuer.get(), NID_ext_key_usage, "serverAuth");
  add_hosts(cert, hosts);
  return draft.sign(issuer.get(), private_key(ca.key_pem).get());
}

Certificate read_certificate(std::string_view pem) {
  const ClearErrors tidy;
  std::tm parts{};
  if (ASN1_TIME_to_tm(X509_get0_notAfter(first_certificate(pem).get()), &parts) != 1) {
    throw InputError("the certificate's expiry cannot be read");
  }
  return {.pem = std::string(pem), .expiry = Time(std::chrono::seconds(timegm(&parts)))};
}

KeyPair read_key_pair(std::string_view certificate_pem, std::string_view key_pem) {
  const ClearErrors tidy;
  const Cert cert = first_certificate(certificate_pem);
  if (X509_check_private_key(cert.get(), private_key(key_pem).get()) != 1) {
    throw InputError("the key is not the certificate's");
  }
  return {read_certificate(certificate_pem), std::string(key_pem)};
}

bool verifies(const Certificate& leaf, std::string_view bundle_pem, const Hosts& hosts, Time now) {
  const ClearErrors tidy;
  const auto chain = all_certificates(leaf.pem);
  const Owned<X509_STORE, X509_STORE_free> roots(X509_STORE_new());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  if (chain.empty() || !roots || !context) return false;
  X509* cert = chain.front().get();
  for (const Cert& root : all_certificates(bundle_pem)) X509_STORE_add_cert(roots.get(), root.get());
  if (X509_STORE_CTX_init(context.get(), roots.get(), cert, nullptr) != 1) return false;
  X509_STORE_CTX_set_time(context.get(), 0, seconds_of(now));
  X509_STORE_CTX_set_purpose(context.get(), X509_PURPOSE_SSL_SERVER);
  return X509_verify_cert(context.get()) == 1 && std::ranges::all_of(hosts, [&](const std::string& host) {
           return 1 == (is_address(host) ? X509_check_ip_asc(cert, host.c_str(), 0)
                                         : X509_check_host(cert, host.data(), host.size(),
                                                           X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr));
         });
}

}  // namespace gangway::certs
