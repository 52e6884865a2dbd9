#include "kube/informer/informer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/cache/cache.h"
#include "tests/catch.h"
#include "tests/kube/client/fakes/server.h"

namespace gangway {
namespace {

using Versions = std::map<std::string, std::string>;

std::string pod(std::string_view name, int version) {
  return fmt::format(R"({{"metadata":{{"namespace":"a","name":"{}","resourceVersion":"{}"}}}})", name, version);
}

std::string list_of(const std::vector<std::string>& items) {
  return fmt::format(R"({{"metadata":{{"resourceVersion":"1"}},"items":[{}]}})", fmt::join(items, ","));
}

TEST_CASE("catching up on a namespace undoes nothing that the watch has brought meanwhile") {
  testing::FakeServer server;
  Versions stored;
  const Store store{[&](JsonView each) { stored[object_key(each)] = each["metadata"]["resourceVersion"].text(); },
                    [&](const std::string& key) { stored.erase(key); }, [] { return std::vector<std::string>(); }};
  Informer informer(server.client(), {"", "v1", "pods"}, {}, store, Follow::kAlways);
  server.call(1).answer(200, list_of({}));
  const testing::Call watch = server.call(2);
  watch.begin_stream();

  informer.catch_up("a");
  const testing::Call list = server.call(3);
  CHECK(list.has("/namespaces/a/pods"));
  watch.send_chunk(fmt::format("{{\"type\":\"DELETED\",\"object\":{}}}\n", pod("deleted", 8)));
  watch.send_chunk(fmt::format("{{\"type\":\"MODIFIED\",\"object\":{}}}\n", pod("changed", 9)));
  server.run_until([&] { return !stored.empty(); });
  CHECK(!informer.settled());
  list.answer(200, list_of({pod("changed", 2), pod("deleted", 3), pod("quiet", 4)}));
  server.run_until([&] { return informer.settled(); });
  CHECK(stored == Versions{{"a/changed", "9"}, {"a/quiet", "4"}});
}

}  // namespace
}  // namespace gangway
