// The short form of fuzzing: each target on its seeds, on a fixed set of their mutations, and on the inputs with which
// it has found a fault, which are kept as seeds/<target>-*.

#include <filesystem>

#include "core/base/file.h"
#include "core/base/text.h"
#include "tests/catch.h"
#include "tests/fuzz/targets.h"

namespace gangway::fuzz {
namespace {

constexpr std::uint32_t kMutations = 400;
// Changes pile up this many times before the next seed is taken.
constexpr std::uint32_t kChain = 5;
constexpr std::size_t kLongestInput = 1 << 16;

void check(const Target& target, const std::string& input) {
  INFO(target.name << ": " << printable(input, kLongestInput));
  REQUIRE_NOTHROW(target.check(input));
}

TEST_CASE("every property holds for the seeds and their mutations") {
  const Target& target = *GENERATE(from_range(kTargets));
  const Seeds seeds = target.seeds();
  for (const auto& seed : seeds) check(target, seed);
  for (const auto& file : std::filesystem::directory_iterator("tests/fuzz/seeds")) {
    if (file.path().filename().string().starts_with(std::string(target.name) + "-"))
      check(target, read_file(file.path(), kLongestInput));
  }
  std::string input;
  for (std::uint32_t round = 0; round < kMutations; ++round) {
    input = mutate(round % kChain == 0 ? seeds.at(round / kChain % seeds.size()) : input, round);
    check(target, input);
  }
}

}  // namespace
}  // namespace gangway::fuzz
