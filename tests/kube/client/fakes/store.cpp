#include "tests/kube/client/fakes/store.h"

#include <nlohmann/json.hpp>

namespace gangway::testing {
namespace {

using nlohmann::json;

std::string after(const std::string& target, const std::string& key) {
  const auto start = target.find(key) + key.size();
  return target.substr(start, target.find('&', start) - start);
}

// As a strategic merge does it: webhooks are matched by name.
json patched(json object, const json& patch) {
  for (const json& change : patch.at("webhooks")) {
    for (json& webhook : object.at("webhooks")) {
      if (webhook.at("name") == change.at("name")) webhook.merge_patch(change);
    }
  }
  return object;
}

}  // namespace

FakeStore::FakeStore(FakeServer& server) {
  server.on_call = [this](const Call& call) { handle(call); };
}

std::string FakeStore::get(const std::string& path) const { return objects_.contains(path) ? objects_.at(path) : ""; }

void FakeStore::merge(const std::string& path, const std::string& patch) {
  json object = objects_.contains(path) ? json::parse(objects_.at(path)) : json::object();
  object.merge_patch(json::parse(patch));
  store(path, object.dump());
}

void FakeStore::erase(const std::string& path) { store(path, ""); }

void FakeStore::store(const std::string& path, const std::string& text) {
  json object = json::parse(text.empty() ? objects_.at(path) : text);
  object["metadata"]["resourceVersion"] = std::to_string(history_.size() + 1);
  objects_[path] = object.dump();
  if (text.empty()) objects_.erase(path);
  history_.push_back({path, json{{"type", text.empty() ? "DELETED" : "MODIFIED"}, {"object", object}}.dump() + '\n'});
  for (const auto& [watched, call] : watchers_) {
    if (watched == path) call.send_chunk(history_.back().event);
  }
}

void FakeStore::handle(const Call& call) {
  if (call.method == "GET" && call.has("?")) {
    list_or_watch(call);
  } else if (call.method == "GET") {
    call.answer(objects_.contains(call.target) ? 200 : 404, get(call.target));
  } else {
    write(call);
  }
}

void FakeStore::list_or_watch(const Call& call) {
  const std::string path = call.target.substr(0, call.target.find('?')) + '/' + after(call.target, "metadata.name%3D");
  if (!call.has("watch=true")) {
    json list{{"metadata", {{"resourceVersion", std::to_string(history_.size())}}}};
    if (objects_.contains(path)) list["items"].push_back(json::parse(get(path)));
    call.answer(200, list.dump());
    return;
  }
  call.begin_stream();
  for (auto i = std::stoul(after(call.target, "resourceVersion=")); i < history_.size(); ++i) {
    if (history_[i].path == path) call.send_chunk(history_[i].event);
  }
  watchers_.emplace(path, call);
}

void FakeStore::write(const Call& call) {
  json body = json::parse(call.body);
  const bool creates = call.method == "POST";
  const std::string target = call.target.substr(0, call.target.find('?'));
  const std::string path = creates ? target + '/' + body["metadata"]["name"].get<std::string>() : target;
  if (!creates && !objects_.contains(path)) {
    call.answer(404, "");
  } else if (creates ? objects_.contains(path)
                     : json::parse(get(path))["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]) {
    call.answer(409, "");
  } else {
    store(path, (call.method == "PATCH" ? patched(json::parse(get(path)), body) : body).dump());
    call.answer(creates ? 201 : 200, get(path));
  }
}

}  // namespace gangway::testing
