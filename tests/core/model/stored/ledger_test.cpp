#include "core/model/stored/ledger.h"

#include <nlohmann/json.hpp>

#include "core/model/stored/names.h"
#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("what a later version has put into a ledger is kept") {
  using nlohmann::json;
  const std::string group = object_name("run", "uid", "gang");
  json stored{{"version", 2},
              {"run", "uid"},
              {"receipts", {1, {{"a", nullptr}}}},
              {"pause", {{"reason", "r"}, {"since", "1970-01-01T00:00:03.000000Z"}, {"now", false}, {"by", "me"}}},
              {"gangs", {{group, {{"group", group}, {"round", 1}, {"requeues", 7}}}}}};
  Ledger ledger = read_ledger(stored.dump(), "uid");
  CHECK(json::parse(write_ledger(ledger, "uid")) == stored);

  ledger.pause.reset();
  ledger.gangs.clear();
  stored.erase("pause");
  stored.erase("gangs");
  CHECK(json::parse(write_ledger(ledger, "uid")) == stored);
}

TEST_CASE("Services, flavors and past attempts read as they were written") {
  Ledger ledger;
  ledger.services[object_name("leader", "uid", "round")] = "gang";
  ledger.flavors["step"] = {{"spot", {{"one", "two"}, 1}}, {"steady", {{"one"}}}};
  const Time time{std::chrono::hours(1)};
  ledger.attempts = {{"pod", "/a", time, {}, time, "why"}, {"next", "/a", time, time, time, "why", "Workflow/w"}};
  CHECK(read_ledger(write_ledger(ledger, "uid"), "uid") == ledger);

  ledger.services = {{"kubernetes", "gang"}};
  CHECK(read_ledger(write_ledger(ledger, "uid"), "uid").services.empty());
}

}  // namespace
}  // namespace gangway
