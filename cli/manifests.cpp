#include "cli/manifests.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "cli/terminal.h"
#include "core/base/file.h"
#include "core/base/json_patch.h"
#include "core/base/text.h"
#include "core/base/yaml.h"

namespace gangway::cli {
namespace {

void add_objects(JsonView value, const std::string& pointer, const YamlDocument& document, const std::string& file,
                 std::vector<Manifest>& manifests) {
  const bool is_list = value["kind"].str().ends_with("List") && !value["metadata"]["name"];
  if (is_list || value.is_array()) {
    int index = 0;
    for (const JsonView item : (is_list ? value["items"] : value).items())
      add_objects(item, fmt::format("{}{}/{}", pointer, is_list ? "/items" : "", index++), document, file, manifests);
    return;
  }
  Manifest manifest{file};
  for (auto line = document.lines.lower_bound(pointer);
       line != document.lines.end() && line->first.starts_with(pointer); ++line) {
    if (const auto rest = line->first.substr(pointer.size()); rest.empty() || rest[0] == '/')
      manifest.lines.emplace(rest, line->second);
  }
  if (value["kind"].str().empty() || value["apiVersion"].str().empty()) {
    throw InputError(
        fmt::format("line {}: not a Kubernetes object, which has an apiVersion and a kind", manifest.line_of("")));
  }
  manifest.object = manifest.parser.parse(value.dump());
  manifests.push_back(std::move(manifest));
}

}  // namespace

int Manifest::line_of(std::string_view path) const {
  std::string pointer;
  const auto root = lines.find("");
  int line = root == lines.end() ? 1 : root->second;
  while (!path.empty()) {
    // A key in brackets may hold dots.
    const bool bracketed = path.front() == '[';
    if (bracketed || path.front() == '.') path.remove_prefix(1);
    const auto part = path.substr(0, bracketed ? path.find(']') : path.find_first_of(".["));
    path.remove_prefix(std::min(path.size(), part.size() + (bracketed ? 1 : 0)));
    pointer += json_pointer({part});
    if (const auto found = lines.find(pointer); found != lines.end()) line = found->second;
  }
  return line;
}

std::vector<Manifest> read_manifests(std::span<const std::string> files) {
  std::vector<Manifest> manifests;
  JsonParser parser;
  for (const auto& file : files) {
    const std::string text = read_file(file, kMaxYamlBytes);
    const std::string name = file == "-" ? "standard input" : file;
    std::set<std::string> repeats;
    try {
      for (const YamlDocument& document : read_yaml(text, &repeats))
        add_objects(parser.parse(document.json), "", document, name, manifests);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
    for (const auto& repeat : repeats) complain(fmt::format("warning: {}: {}; the last one counts", name, repeat));
  }
  return manifests;
}

void complete(std::span<Manifest> manifests, const std::string& ns, JsonView owner) {
  int index = 0;
  for (Manifest& manifest : manifests) {
    const JsonView object = manifest.object;
    const Source* source = find_source(object["apiVersion"].str(), object["kind"].str());
    if (object["metadata"] && !object["metadata"].is_object())
      throw InputError(fmt::format("{}: line {}: metadata must be a map", manifest.file, manifest.line_of("metadata")));
    auto changed = nlohmann::json::parse(object.dump());
    auto& metadata = changed["metadata"];
    const auto prefix = object["metadata"]["generateName"].str();
    const bool is_owner = owner["kind"].str() == object["kind"].str() &&
                          (prefix.empty() ? owner["name"].str() == object["metadata"]["name"].str()
                                          : owner["name"].str().starts_with(prefix));
    if (is_owner) metadata["name"] = owner["name"].str();
    if (!object["metadata"]["uid"])
      metadata["uid"] = is_owner ? owner["uid"].text() : fingerprint(std::to_string(index++));
    if (source != nullptr && !source->api.namespaced) {
      metadata.erase("namespace");
    } else if (object["metadata"]["namespace"].str().empty()) {
      metadata["namespace"] = ns;
    }
    manifest.object = manifest.parser.parse(to_text(changed));
  }
}

std::string first_namespace(std::span<const Manifest> manifests) {
  for (const Manifest& manifest : manifests) {
    const bool is_one = manifest.object["kind"].str() == "Namespace";
    if (const auto name = manifest.object["metadata"][is_one ? "name" : "namespace"].str(); !name.empty())
      return std::string(name);
  }
  return "default";
}

void take_in(std::span<const Manifest> manifests, Cache& cache) {
  for (const Manifest& manifest : manifests) {
    if (const Source* source = find_source(manifest.object["apiVersion"].str(), manifest.object["kind"].str()))
      cache.apply(*source, manifest.object);
  }
  for (const RunKey& key : cache.run_keys()) cache.refresh(key);
}

Config read_config_file(const std::string& file) {
  return file.empty() ? Config() : parse_config(read_file(file, kMaxYamlBytes), file);
}

}  // namespace gangway::cli
