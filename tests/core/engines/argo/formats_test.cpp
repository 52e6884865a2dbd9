// Node names and compressed status.

#include <zstd.h>

#include "core/base/json_view.h"
#include "core/base/text.h"
#include "core/engines/argo/compression.h"
#include "core/engines/argo/node_name.h"
#include "tests/catch.h"

namespace gangway::argo {
namespace {

TEST_CASE("a node name gives its step's path, whatever its items hold") {
  const auto [name, path, first_attempt] = GENERATE(table<std::string, std::string, bool>({
      {"w.f", "/", true},
      {"w.f(0)[1].train(2:x)(0)", "/[1].train(2)", true},
      {"w.f[0].a(3:b.c[4].d:5)(1)", "/[0].a(3)", false},
      {"w.f.a(0:).b(10:日本語)", "/.a(0).b(10)", true},
      {"w.f(2).a(0:7).onExit", "/.a(0).onExit", false},
      {"w.f.hooks.un(closed", "/.hooks.un(closed", true},
  }));
  const NodeName parsed = parse_node_name(name, "w.f");
  CHECK(parsed.path == path);
  CHECK(parsed.first_attempt == first_attempt);
}

std::string with_zstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return base64_encode(packed);
}

TEST_CASE("each of Argo's compressions is read, within a limit") {
  const std::string text(100'000, 'x');
  const std::string packed = GENERATE_COPY(pack(text), with_zstd(text), std::string("W5+GgV8CLx4LBLL8AgA="));
  CHECK(unpack(packed) == text);
  CHECK_THROWS_WITH(unpack(packed, text.size() - 1), Contains("too large"));
  CHECK_THROWS_WITH(unpack(packed.substr(0, packed.size() / 8 * 4)), Contains("damaged"));
}

}  // namespace
}  // namespace gangway::argo
