#include "core/base/text.h"

#include <random>

#include "core/base/json_view.h"
#include "core/base/log.h"
#include "tests/catch.h"

namespace gangway {
namespace {

std::string random_bytes(std::mt19937& random) {
  std::string bytes(random() % 40, '\0');
  for (char& each : bytes) each = static_cast<char>(random());
  return bytes;
}

TEST_CASE("an integer is the whole text or nothing") {
  CHECK(parse_integer("-42") == -42);
  for (const auto* text : {"", " 1", "1 ", "1.0", "0x1", "9223372036854775808"}) CHECK_FALSE(parse_integer(text));
}

TEST_CASE("trim takes space from the ends only") {
  CHECK(trim(" \t a b\r\n") == "a b");
  CHECK(trim(" \n").empty());
}

TEST_CASE("printable escapes what a terminal would obey") {
  CHECK(printable("a\nb\x1b[2J") == "a\\nb\\u001b[2J");
  CHECK(printable("caf\xc3\xa9 \xff\xc3") == "caf\xc3\xa9 \\xff\\xc3");
}

TEST_CASE("printable cuts between characters") {
  CHECK(printable("abcdef", 6) == "abcdef");
  CHECK(printable("abcdefg", 6) == "abc...");
  CHECK(printable("ab\xc3\xa9xyz", 6) == "ab...");
  std::mt19937 random(seed_of_tests());
  for (std::size_t limit = 0; limit < 200; ++limit) CHECK(printable(random_bytes(random), limit).size() <= limit);
}

TEST_CASE("fingerprints never change, because stored names are made of them") {
  CHECK(fingerprint("gangway") == "45a915196133da7e");
}

TEST_CASE("base64 carries any bytes") {
  CHECK(base64_encode("gang") == "Z2FuZw==");
  CHECK(base64_decode("Z2Fu\r\nZw==\n") == "gang");
  std::mt19937 random(seed_of_tests());
  for (int i = 0; i < 200; ++i) {
    const auto bytes = random_bytes(random);
    CHECK(base64_decode(base64_encode(bytes)) == bytes);
  }
  for (const auto* text : {"Z2F", "Z=Fu", "====", "Z2F!", " Z2F"}) CHECK_FALSE(base64_decode(text));
}

TEST_CASE("a log line is one line of JSON whatever its values hold") {
  CHECK(log::format("hi", {{"run", "a\"b"}, {"size", 5}}) == R"("message":"hi","run":"a\"b","size":5)");
  std::mt19937 random(seed_of_tests());
  JsonParser parser;
  for (int i = 0; i < 200; ++i) {
    const auto bytes = random_bytes(random);
    const auto line = "{" + log::format(bytes, {{"value", bytes}}) + "}";
    CHECK(line.find('\n') == std::string::npos);
    CHECK(parser.parse(line)["value"].str() == printable(bytes));
  }
}

}  // namespace
}  // namespace gangway
