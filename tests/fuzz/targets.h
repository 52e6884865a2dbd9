// One fuzz target for each kind of input that Gangway parses. A target takes any bytes, and throws if one of its
// properties does not hold. Seeds are read from the working directory, which is the project's root.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*check)(std::string_view input);
  Seeds (*seeds)();
};

extern const Target kReviews, kRuns, kCompressed, kNames, kQuantities, kWatch, kSettings, kConfig;
inline constexpr std::array kTargets{&kReviews,    &kRuns,  &kCompressed, &kNames,
                                     &kQuantities, &kWatch, &kSettings,   &kConfig};

inline void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("does not hold: " + std::string(property));
}

// One random change. JSON stays JSON, since few changes to its bytes would get past the parser.
std::string mutate(std::string_view input, std::uint32_t seed);

}  // namespace gangway::fuzz
