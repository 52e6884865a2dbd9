#include "core/model/settings/table.h"

#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("each setting has a row of its own, and an example that is valid") {
  const auto key = static_cast<Key>(GENERATE(range(std::size_t{0}, kKeyCount)));
  CAPTURE(key_name(key));
  CHECK(find_key(key_name(key)) == key);
  Policy policy;
  CHECK_NOTHROW(apply(key, example_for(key), policy));
  // This asks every row of a run's or template's own settings, so it fails for one that does not say.
  CHECK(!holds_back_steps(Policy()));
}

TEST_CASE("a scope holds back its steps only for a slot, a reservation, a key or a kept place") {
  const auto [key, value, holds] = GENERATE(table<Key, std::string, bool>({
      {Key::kAdmit, "step", false},
      {Key::kAdmit, "run", true},
      {Key::kAdmit, "reserve", true},
      {Key::kSlots, "{door: 1}", true},
      {Key::kRequests, "{cpu: 1}", true},
      {Key::kKeepPlace, "true", false},
      {Key::kConcurrencyKey, "deploy", true},
      {Key::kOnConflict, "cancel", false},
      {Key::kMaxRunTime, "1h", false},
      {Key::kGang, "true", false},
  }));
  CAPTURE(key_name(key), value);
  Policy policy;
  apply(key, value, policy);
  CHECK(holds_back_steps(policy) == holds);
}

}  // namespace
}  // namespace gangway
