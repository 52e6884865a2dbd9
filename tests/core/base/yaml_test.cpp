#include "core/base/yaml.h"

#include "tests/catch.h"

namespace gangway {
namespace {

using Pair = std::pair<std::string, std::string>;

std::string json_of(std::string_view yaml) {
  std::string all;
  for (const auto& document : read_yaml(yaml)) all += (all.empty() ? "" : " ") + document.json;
  return all;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string out;
  for (std::size_t i = 0; i < times; ++i) out += text;
  return out;
}

TEST_CASE("scalars mean what they mean to kubectl") {
  const std::vector<Pair> cases{
      {"yes", "true"},
      {"Off", "false"},
      {"n", "false"},
      {"yEs", R"("yEs")"},
      {"~", "null"},
      {"", "null"},
      {"'null'", R"("null")"},
      {"\"true\"", R"("true")"},
      {"'8'", R"("8")"},
      {"!!str 8", R"("8")"},
      {"!!int '8'", "8"},
      {"+8", "8"},
      {"-0x1F", "-31"},
      {"0644", "420"},
      {"08", "8"},
      {"1_000", "1000"},
      {"1.50", "1.5"},
      {"-.5", "-0.5"},
      {"1e3", "1000"},
      {"99999999999999999999", "1e+20"},
      {"1e999", R"("1e999")"},
      {"500m", R"("500m")"},
      {"1.2.3", R"("1.2.3")"},
      {"1:30", R"("1:30")"},
      {"-inf", R"("-inf")"},
      {"2026-01-02", R"("2026-01-02")"},
      {"|\n  8", R"("8")"},
      {"|+\n  8\n\n", R"("8\n\n")"},
      {"|\n", R"("")"},
      {"|\n  8\n", R"("8\n")"},
      {R"("\_\u00e9")", "\"\xc2\xa0\xc3\xa9\""},
  };
  for (const auto& [yaml, json] : cases) CHECK(json_of("a: " + yaml) == "{\"a\":" + json + "}");
}

TEST_CASE("empty documents are dropped") {
  CHECK(read_yaml("").empty());
  CHECK(json_of("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n...\n") == R"({"a":1} {"b":2})");
}

TEST_CASE("own keys beat merged ones, and earlier merges beat later ones") {
  CHECK(json_of("- &p {a: 1, b: 1}\n- &q {b: 2, c: 2}\n- {<<: [*p, *q], a: 3}\n- *p") ==
        R"([{"a":1,"b":1},{"b":2,"c":2},{"a":3,"b":1,"c":2},{"a":1,"b":1}])");
  CHECK(json_of("'<<': 1") == R"({"<<":1})");
}

TEST_CASE("line endings and encodings make no difference") {
  const std::string want = R"({"a":"x\ny\n","b":1})";
  CHECK(json_of("a: |\r\n  x\r\n  y\r\nb: 1\r\n") == want);
  const std::string text = "a: |\n  x\n  y\nb: 1\n";
  CHECK(json_of("\xef\xbb\xbf" + text) == want);
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char c : text) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  CHECK(json_of(little) == want);
  CHECK(json_of(big) == want);
  CHECK_THROWS_WITH(read_yaml("\xfe\xff\xdc\x01"), Contains("not valid UTF-16"));
}

TEST_CASE("JSON reads as itself") {
  CHECK(json_of("{\n\t\"a\":[1,\t\"\\/\"],\"b\":\"no\"\n}") == R"({"a":[1,"/"],"b":"no"})");
  CHECK(json_of(R"(["\ud83d\ude00", "\\ud83d", "\ud7ff"])") == "[\"\xf0\x9f\x98\x80\",\"\\\\ud83d\",\"\xed\x9f\xbf\"]");
}

TEST_CASE("each value has its line") {
  const auto lines = read_yaml("x: 1\n---\n# note\na/b:\n  - one\n  - k~: v\nempty:\nlast: 1\n").at(1).lines;
  CHECK(lines ==
        std::map<std::string, int>{
            {"", 4}, {"/a~1b", 4}, {"/a~1b/0", 5}, {"/a~1b/1", 6}, {"/a~1b/1/k~0", 6}, {"/empty", 7}, {"/last", 8}});
}

TEST_CASE("a fault is reported with its line") {
  const std::vector<Pair> cases{
      {"a: 1\nb: 2\na: 3", "line 3: the key \"a\" is already set on line 1"},
      {"a: 1\nb: *nowhere", "line 2: "},
      {"a: 1\nb: &b [*b]", "line 2: an alias refers to a value that contains it"},
      {"a: 1\nb: {{item}}", "line 2: a key cannot be a list or a map"},
      {"a: 1\n<<: 2", "line 2: << can only merge maps"},
      {"a: 1\nb: \xff", "line 2: the text is not valid UTF-8"},
      {"a: 1\n b: 2", "line 2: "},
      {"a: 1\nb: \"open\nc: 2\n", "line 4: the file ends inside a quoted string"},
      {"a: 1\nb: 'open\nc: 2\n", "line 4: the file ends inside a quoted string"},
      {",", "line 1: unexpected character"},
  };
  for (const auto& [yaml, message] : cases) {
    CAPTURE(yaml);
    CHECK_THROWS_WITH(read_yaml(yaml), StartsWith(message));
  }
}

TEST_CASE("files past the limits are refused") {
  CHECK_THROWS_WITH(read_yaml(std::string(kMaxYamlBytes + 1, ' ')), Contains("larger than 8 MiB"));

  const auto nested = [](std::size_t depth) { return repeated("[", depth) + "1" + repeated("]", depth); };
  CHECK(json_of(nested(kMaxYamlDepth)) == nested(kMaxYamlDepth));
  CHECK_THROWS_WITH(read_yaml(nested(kMaxYamlDepth + 1)), Contains("100 levels"));
  CHECK_THROWS_WITH(read_yaml(std::string(kMaxYamlBytes, '[')), Contains("100 levels"));
  CHECK_THROWS_WITH(read_yaml(repeated("- ", 5000) + "1"), Contains("100 levels"));
  CHECK_THROWS_WITH(read_yaml("- &a " + nested(60) + "\n- " + repeated("[", 60) + "*a" + repeated("]", 60)),
                    Contains("100 levels"));

  std::string laughs = "- &n0 [a]\n";
  for (int i = 0; i < 30; ++i) {
    laughs += "- &n" + std::to_string(i + 1) + " [" + repeated("*n" + std::to_string(i) + ", ", 9) + "]\n";
  }
  CHECK_THROWS_WITH(read_yaml(laughs), Contains("more than 100000 values"));
  const std::string long_aliases = "- &a " + std::string(20000, 'x') + "\n" + repeated("- *a\n", 5000);
  CHECK_THROWS_WITH(read_yaml(long_aliases), Contains("more than 64 MiB"));
}

TEST_CASE("what is written as YAML reads back the same") {
  const std::string text = GENERATE("batch", "true", "no", "y", "12", "1e3", "0x1f", "48Gi", "", "~", "null", "-",
                                    "a: b #c", "two\\nlines\\u001b", "\\u00e9\\ud83d\\ude00\\u0085");
  JsonParser parser;
  const JsonView value = parser.parse(R"({")" + text + R"(": [")" + text + R"(", 1, true, {}, []]})");
  const std::string written = write_yaml(value);
  CAPTURE(written);
  CHECK(JsonParser().parse(read_yaml(written).at(0).json).dump() == value.dump());
  CHECK(std::ranges::all_of(written, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
}

}  // namespace
}  // namespace gangway
