#include "core/base/json_view.h"

#include "tests/catch.h"

namespace gangway {
namespace {

TEST_CASE("what is missing or of another type reads as absent") {
  JsonParser parser;
  const JsonView root = parser.parse(R"({"text": "a", "nothing": null, "number": 1})");
  CHECK_FALSE(root["missing"]["deeper"]);
  CHECK_FALSE(root["nothing"]);
  CHECK_FALSE(root["text"]["key"]);
  CHECK_FALSE(root["text"].integer());
  CHECK_FALSE(root["number"].is_true());
  CHECK(root["number"].str().empty());
  CHECK(root["text"].items().begin() == root["text"].items().end());
  CHECK(root["missing"].dump() == "null");
}

TEST_CASE("values read as text and as integers") {
  JsonParser parser;
  const JsonView root = parser.parse(R"({"quoted": "7", "plain": 7, "list": [1, true]})");
  CHECK(root["quoted"].integer() == 7);
  CHECK(root["plain"].integer() == 7);
  CHECK(root["quoted"].text() == "7");
  CHECK(root["list"].text() == "[1,true]");
}

TEST_CASE("items and members keep their order") {
  JsonParser parser;
  std::string seen;
  for (const auto [key, value] : parser.parse(R"({"b": [2, 1], "a": [3]})").members()) {
    seen += key;
    for (const JsonView item : value.items()) seen += item.text();
  }
  CHECK(seen == "b21a3");
}

TEST_CASE("bad JSON is refused with its cause") {
  JsonParser parser;
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + "1" + std::string(depth, ']'); };
  CHECK(parser.parse(nested(JsonParser::kMaxDepth - 1)).is_array());
  CHECK_THROWS_WITH(parser.parse(nested(JsonParser::kMaxDepth + 1)), Contains("200 levels"));
  for (const auto* text : {"", "{", "{} x", "\"\xff\""}) {
    CHECK_THROWS_AS(parser.parse(text), InputError);
    CHECK_FALSE(parser.try_parse(text));
  }
}

}  // namespace
}  // namespace gangway
