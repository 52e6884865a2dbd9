#include "core/engines/argo/templates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/text.h"
#include "core/engines/argo/pod_spec.h"

namespace gangway::argo {
namespace {

// Both run while the pod is pending.
constexpr std::array<const char*, 2> kTimeouts{"timeout", "pendingTimeout"};

// What Argo has copied from the podMetadata into a template is not the template's own.
void drop_run_wide(Settings& own, JsonView metadata, JsonView pod_metadata) {
  const Settings written = read_settings(metadata);
  for (const auto& setting : read_settings(pod_metadata)) {
    const bool kept =
        static_cast<bool>(metadata["annotations"][fmt::format("{}{}", kKeptPrefix, key_name(setting.key))]);
    if (!kept && std::ranges::count(written, setting) > 0) own.erase(setting.key);
  }
}

// Argo takes a bare number as seconds.
std::optional<Duration> read_timeout(std::string_view text) {
  return parse_duration(parse_integer(text) ? fmt::format("{}s", text) : std::string(text));
}

std::vector<std::string> read_locks(JsonView synchronization) {
  std::vector<std::string> locks;
  const auto add_lock = [&](std::string_view kind, JsonView lock) {
    for (const JsonView name : {lock["name"], lock["configMapKeyRef"]["key"], lock["database"]["key"]}) {
      if (name) locks.push_back(fmt::format("{} {}", kind, name.str()));
    }
  };
  for (const auto& [kind, list] : {std::pair("mutex", "mutexes"), std::pair("semaphore", "semaphores")}) {
    add_lock(kind, synchronization[kind]);
    for (const JsonView lock : synchronization[list].items()) add_lock(kind, lock);
  }
  return locks;
}

}  // namespace

Node::Kind kind_of(JsonView body) {
  if (body["steps"] || body["dag"]) return Node::Kind::kGraph;
  if (body["suspend"]) return Node::Kind::kWait;
  const bool makes_pod =
      body["container"] || body["script"] || body["containerSet"] || body["resource"] || body["data"];
  return makes_pod ? Node::Kind::kStep : Node::Kind::kOther;
}

std::vector<std::string> TemplateReader::variable_texts(const TemplateSource& source,
                                                        const TemplateSource& caller) const {
  std::vector<std::string> texts = pod_spec_texts(catalog_, source, caller);
  for (const JsonView metadata :
       {source.body["metadata"], source.written.value_or(JsonView()), catalog_.spec("templateDefaults")["metadata"]}) {
    for (const std::string_view map : {"labels", "annotations"}) {
      for (const auto [key, value] : metadata[map].members()) {
        texts.emplace_back(key);
        if (map == "labels" || has_variables(key) || find_key(key) || key.starts_with(kKeptPrefix))
          texts.push_back(value.text());
      }
    }
  }
  for (const char* field : kTimeouts) texts.push_back(catalog_.field(source, field).text());
  std::erase_if(texts, [](const std::string& text) { return !has_variables(text); });
  return texts;
}

Settings TemplateReader::settings(const TemplateSource& source, const Variables& variables, bool final) const {
  const bool has_pod = kind_of(source.body) == Node::Kind::kStep;
  Settings result;
  for (const JsonView metadata :
       {source.written.value_or(source.body["metadata"]), catalog_.spec("templateDefaults")["metadata"]}) {
    Settings own = read_settings(metadata, variables.substitute());
    refuse_stuck_key(own, metadata, std::bind_front(&Variables::is_undeclared_parameter, &variables));
    if (final) {
      // What only Argo can fill in is read from the pod. Anywhere else it is reported as not valid.
      for (const auto& setting : read_final_settings(metadata, variables.substitute())) {
        if (!has_pod || !is_inherited(setting.key)) own.set(setting.key, setting.value);
      }
    }
    if (catalog_.has_started() && !source.written) drop_run_wide(own, metadata, catalog_.spec("podMetadata"));
    result.inherit(own);
  }
  return result;
}

std::shared_ptr<const Template> TemplateReader::read(const TemplateSource& source, const TemplateSource& caller,
                                                     const Variables& variables, bool final) {
  std::string key = source.id + '\0' + caller.id;
  const auto [texts, fresh] = variable_texts_.try_emplace(key);
  if (fresh) texts->second = variable_texts(source, caller);
  for (const auto& text : texts->second) {
    const std::string filled = variables.fill_known(text);
    key.append(1, final && filled.find(kUnknownValue) != std::string::npos ? '\1' : '\0').append(filled);
  }
  bytes_filled_ += key.size();
  auto& made = made_[key];
  if (made) return made;

  const JsonView body = source.body;
  Template spec{.name = body["name"].text(), .settings = settings(source, variables, final), .pointer = source.pointer};
  for (const std::string_view map : {"labels", "annotations"}) {
    for (const auto [name, value] : body["metadata"][map].members()) {
      const auto filled = variables.fill(name);
      spec.open_keys |= !filled;
      if (filled && map == "labels") spec.labels.emplace_back(*filled, variables.fill(value.text()).value_or(""));
    }
  }
  spec.locks = read_locks(catalog_.field(source, "synchronization"));
  if (kind_of(body) == Node::Kind::kStep) {
    read_pod_spec(catalog_, source, caller, variables, spec);
    spec.executor = true;
    spec.daemon = body["daemon"].is_true();
    spec.launcher = static_cast<bool>(body["resource"]);
    spec.runs_once = body["resource"]["action"].str() == "create";
    spec.memoized = static_cast<bool>(body["memoize"]);
    for (const char* field : kTimeouts) {
      const auto timeout = read_timeout(variables.fill(catalog_.field(source, field).text()).value_or(""));
      if (timeout && (!spec.timeout || timeout < spec.timeout)) spec.timeout = timeout;
    }
  } else if (const auto limit = catalog_.field(source, "parallelism").integer(); limit > 0) {
    spec.parallelism = std::min<std::int64_t>(*limit, INT32_MAX);
  }
  spec.repeats = kind_of(body) == Node::Kind::kGraph &&
                 (catalog_.field(source, "retryStrategy") || catalog_.spec("retryStrategy"));
  made = std::make_shared<const Template>(std::move(spec));
  return made;
}

}  // namespace gangway::argo
