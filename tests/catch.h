// Catch2 under one set of names, whether it is version 2, as in Debian 12, or version 3.
#pragma once

#include <string>

#if GANGWAY_CATCH_MAJOR >= 3
#include <catch2/catch_all.hpp>

using Catch::Approx;
inline auto Contains(const std::string& text) { return Catch::Matchers::ContainsSubstring(text); }
inline unsigned seed_of_tests() { return Catch::getSeed(); }
#else
#include <catch2/catch.hpp>

using Catch::Matchers::Contains;
inline unsigned seed_of_tests() { return Catch::rngSeed(); }
#endif

using Catch::Matchers::EndsWith;
using Catch::Matchers::Matches;
using Catch::Matchers::StartsWith;
