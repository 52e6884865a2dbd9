#include "core/model/settings/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/base/yaml.h"
#include "core/model/settings/table.h"

namespace gangway {
namespace {

// A value and where it stands, for error messages.
struct ConfigField {
  JsonView value;
  std::string pointer;
  std::string path;
};
using Reader = std::function<void(const ConfigField&)>;

class ConfigReader {
 public:
  ConfigReader(const YamlDocument& document, std::string_view source) : document_(document), source_(source) {}

  Config read() {
    JsonParser parser;
    Config config;
    fields(
        {parser.parse(document_.json), "", ""},
        {{"defaults", [&](const ConfigField& f) { config.defaults = settings(f); }},
         {"rules",
          [&](const ConfigField& f) { items(f, [&](const ConfigField& i) { config.rules.push_back(rule(i)); }); }},
         {"allow",
          [&](const ConfigField& f) { items(f, [&](const ConfigField& i) { config.allow.insert(permission(i)); }); }},
         {"helperLimit", [&](const ConfigField& f) { config.helper_limit = check_resources(f.value); }},
         {"executorRequests", [&](const ConfigField& f) { config.executor_requests = check_resources(f.value); }},
         {"tektonDefaultTimeout", [&](const ConfigField& f) { config.tekton_default_timeout = duration(f); }},
         {"uncountedResources",
          [&](const ConfigField& f) {
            items(f, [&](const ConfigField& i) { config.uncounted_resources.push_back(word(i)); });
          }},
         {"jobs",
          [&](const ConfigField& f) { items(f, [&](const ConfigField& i) { config.jobs.push_back(job(i)); }); }},
         {"coschedulerName", [&](const ConfigField& f) { config.coscheduler_name = word(f); }},
         {"rendezvous", [&](const ConfigField& f) { config.rendezvous = flag(f); }},
         {"strict", [&](const ConfigField& f) { config.strict = flag(f); }}});
    if (errors_.empty()) return config;
    std::ranges::stable_sort(errors_, {}, &Error::first);
    std::string lines;
    for (const auto& [line, text] : errors_) lines += fmt::format("{}:{}: {}\n", source_, line, text);
    throw InputError(std::string(trim(lines)));
  }

 private:
  using Error = std::pair<int, std::string>;

  // An error in one field does not hide those in the next.
  void attempt(const ConfigField& field, const Reader& reader) {
    try {
      reader(field);
    } catch (const InputError& error) {
      const auto line = document_.lines.find(field.pointer);
      errors_.emplace_back(line == document_.lines.end() ? 1 : line->second,
                           (field.path.empty() ? "" : printable(field.path, 200) + ": ") + error.what());
    }
  }

  void members(const ConfigField& map, const std::function<void(std::string_view, const ConfigField&)>& reader) {
    attempt(map, [&](const ConfigField&) {
      if (!map.value.is_object()) throw InputError("must be a map");
      for (const auto member : map.value.members()) {
        const auto path = map.path.empty() ? std::string(member.key) : fmt::format("{}.{}", map.path, member.key);
        attempt({member.value, map.pointer + json_pointer({member.key}), path},
                [&](const ConfigField& field) { reader(member.key, field); });
      }
    });
  }

  void fields(const ConfigField& map, const std::map<std::string_view, Reader>& known) {
    // A value that Helm has left empty would have a rule match more than its writer meant.
    const bool needs_values = map.pointer.starts_with("/rules/");
    members(map, [&](std::string_view name, const ConfigField& field) {
      if (const auto reader = known.find(name); reader != known.end()) {
        if (!field.value && needs_values) throw InputError("is empty; give it a value, or remove it");
        if (field.value) reader->second(field);
        return;
      }
      std::string names;
      for (const auto& entry : known) names += fmt::format("{}{}", names.empty() ? "" : ", ", entry.first);
      throw InputError("unknown key; use one of " + names);
    });
  }

  void items(const ConfigField& list, const Reader& reader) {
    if (!list.value.is_array()) throw InputError("must be a list");
    int index = 0;
    for (const JsonView item : list.value.items()) {
      attempt({item, fmt::format("{}/{}", list.pointer, index), fmt::format("{}[{}]", list.path, index)}, reader);
      ++index;
    }
  }

  static std::string word(const ConfigField& field) {
    if (field.value.is_array() || field.value.is_object() || field.value.text().empty()) {
      throw InputError("must be a single value");
    }
    return field.value.text();
  }

  static bool flag(const ConfigField& field) {
    const auto text = field.value.text();
    if (text != "true" && text != "false") throw InputError("must be true or false");
    return text == "true";
  }

  static Duration duration(const ConfigField& field) {
    const auto value = field.value.text() == "0" ? Duration(0) : parse_duration(field.value.text());
    if (!value || *value < Duration(0)) throw InputError("must be a duration, such as 90m or 2h, or 0 for none");
    return *value;
  }

  static std::string permission(const ConfigField& field) {
    auto text = word(field);
    if (text != "skip" && text != "protect" && text != "keep-place")
      throw InputError("must be skip, protect or keep-place");
    return text;
  }

  Settings settings(const ConfigField& map) {
    Settings result;
    members(map, [&](std::string_view name, const ConfigField& field) {
      const auto key = find_key(name);
      if (!key) throw InputError("not a setting; settings start with gangway.dev/ or kueue.x-k8s.io/");
      Policy scratch;
      apply(*key, field.value.text(), scratch);
      result.set(*key, field.value.text());
    });
    return result;
  }

  Match match(const ConfigField& map) {
    Match result;
    const auto label = [&](std::string_view name, const ConfigField& f) { result.labels.emplace_back(name, word(f)); };
    fields(map, {{"namespace", [&](const ConfigField& f) { result.ns = word(f); }},
                 {"from", [&](const ConfigField& f) { result.from = word(f); }},
                 {"template", [&](const ConfigField& f) { result.template_name = word(f); }},
                 {"requests", [&](const ConfigField& f) { result.requests = word(f); }},
                 {"labels", [&](const ConfigField& f) { members(f, label); }},
                 {"exit", [&](const ConfigField& f) { result.exit = flag(f); }}});
    return result;
  }

  Rule rule(const ConfigField& map) {
    Rule result;
    fields(map, {{"match", [&](const ConfigField& f) { result.match = match(f); }},
                 {"set", [&](const ConfigField& f) { result.set = settings(f); }},
                 {"enforce", [&](const ConfigField& f) { result.enforce = flag(f); }}});
    if (map.value.is_object() && !map.value["set"]) throw InputError("a rule needs `set`");
    return result;
  }

  JobKind job(const ConfigField& map) {
    JobKind result;
    fields(map, {{"group", [&](const ConfigField& f) { result.group = word(f); }},
                 {"kind", [&](const ConfigField& f) { result.kind = word(f); }},
                 {"resource", [&](const ConfigField& f) { result.resource = word(f); }},
                 {"framework", [&](const ConfigField& f) { result.framework = word(f); }}});
    if (map.value.is_object() && (!map.value["group"] || !map.value["kind"] || !map.value["resource"])) {
      throw InputError("a job needs `group`, `kind` and `resource`");
    }
    return result;
  }

  const YamlDocument& document_;
  std::string_view source_;
  std::vector<Error> errors_;
};

}  // namespace

Config parse_config(std::string_view yaml, std::string_view source) {
  std::vector<YamlDocument> documents;
  try {
    documents = read_yaml(yaml);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
  if (documents.size() > 1) {
    throw InputError(fmt::format("{}: holds {} documents, and a config is one", source, documents.size()));
  }
  return documents.empty() ? Config() : ConfigReader(documents[0], source).read();
}

}  // namespace gangway
