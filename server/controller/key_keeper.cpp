#include "server/controller/key_keeper.h"

#include "core/base/log.h"
#include "core/model/stored/names.h"
#include "kube/informer/informer.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

const kube::Resource kLeases{"coordination.k8s.io", "v1", "leases"};

constexpr Duration kPauseAfterTrouble = 1s;
// A run that the API server has listed may be deleted before a watch shows it. After this long, it is asked again.
constexpr Duration kNewcomerOverdue = 2s;

kube::Request list_whole(const kube::Resource& resource, const std::string& ns, std::string_view label,
                         bool metadata_only) {
  return kube::list_page(resource,
                         {.ns = ns, .labels = std::string(label), .metadata_only = metadata_only, .page_size = 0}, "");
}

}  // namespace

void KeyKeeper::lead(bool leading) {
  if (term_) {
    for (auto& entry : term_->hearings) entry.second.alarm.ring();
  }
  term_ = leading ? std::make_shared<Term>() : nullptr;
  observer_.keys_in_use(0);
  if (term_) kube::spawn(environment_.executor(), read_leases(term_));
}

void KeyKeeper::expect(const RunKey& run) {
  if (term_) term_->due.insert(run);
}

void KeyKeeper::record(const RunKey& run, keys::KeyReport report) {
  if (!term_) return;
  term_->board.record(run, std::move(report));
  pass_over(run);
  start_hearing(namespace_of(run));
}

void KeyKeeper::pass_over(const RunKey& run) {
  if (!term_) return;
  term_->due.erase(run);
  const auto hearing = term_->hearings.find(namespace_of(run));
  if (hearing == term_->hearings.end()) return;
  hearing->second.awaited.erase(run);
  if (hearing->second.awaited.empty()) hearing->second.alarm.ring();
}

keys::KeyStatuses KeyKeeper::statuses_of(const RunKey& run) const {
  if (!term_) return {};
  keys::KeyStatuses standings = term_->board.statuses_of(run);
  for (auto& entry : standings) {
    if (!term_->knows_holders) entry.second.trouble = term_->trouble;
  }
  return standings;
}

void KeyKeeper::withhold(std::vector<Action>& actions) const {
  const auto* write = actions.empty() ? nullptr : std::get_if<action::WriteRun>(&actions.front());
  std::vector<Action> kept;
  if (write != nullptr && write->waiting && term_ && !term_->trouble.empty())
    kept.emplace_back(action::WriteRun{.waiting = write->waiting});
  actions = std::move(kept);
}

void KeyKeeper::start_hearing(const std::string& ns) {
  if (term_->knows_holders && term_->board.has_news(ns) &&
      term_->hearings.try_emplace(ns, environment_.executor()).second)
    kube::spawn(environment_.executor(), keep(term_, ns));
}

void KeyKeeper::tell(const std::set<RunKey>& runs) const {
  for (const RunKey& run : runs) notice_(run);
}

kube::Task<> KeyKeeper::read_leases(TermPointer term) {
  kube::Alarm alarm(environment_.executor());
  const kube::Request list = list_whole(kLeases, environment_.own_namespace(), mark::kKeyOf, false);
  while (term == term_) {
    const kube::Response response = co_await environment_.send(list);
    if (term != term_) break;
    if (!response.ok()) {
      log::warning("cannot read the Leases of concurrency keys", {{"error", response.message()}});
      term->trouble = response.message();
      tell(term->board.runs());
      co_await alarm.sleep(5 * kPauseAfterTrouble);
      continue;
    }
    JsonParser parser;
    for (const JsonView lease : kube::parse_leniently(parser, response.body)["items"].items())
      tell(term->board.read(lease["metadata"]["name"].text(), keys::read_lease(lease)));
    term->knows_holders = true;
    tell(term->board.runs());
    for (const std::string& ns : term->board.namespaces()) start_hearing(ns);
    break;
  }
}

kube::Task<> KeyKeeper::keep(TermPointer term, std::string ns) {
  kube::Alarm pause(environment_.executor());
  while (term == term_ && term->board.has_news(ns)) {
    const Time horizon = term->board.horizon(ns);
    std::string unheard;
    if (term->board.has_newcomers(ns)) unheard = co_await await_newcomers(term, ns);
    if (unheard.empty()) term->board.note_reported(ns, horizon);
    co_await await_due_runs(term, ns);
    bool has_failed = false;
    for (const keys::KeyId& key : term->board.take_news(ns)) {
      std::string trouble = unheard;
      if (trouble.empty() && term == term_) trouble = co_await settle(term, key);
      if (trouble.empty() || term != term_) continue;
      log::warning("cannot give out a concurrency key", {{"lease", key}, {"error", trouble}});
      tell(term->board.fail(key, trouble));
      has_failed = true;
    }
    if (term == term_) observer_.keys_in_use(term->board.keys_in_use());
    if (has_failed) co_await pause.sleep(kPauseAfterTrouble);
  }
  term->hearings.erase(ns);
}

kube::Task<> KeyKeeper::await_due_runs(const TermPointer& term, const std::string& ns) {
  Hearing& hearing = term->hearings.at(ns);
  const auto due = in_namespace(term->due, ns);
  hearing.awaited = {due.begin(), due.end()};
  while (term == term_ && !hearing.awaited.empty()) co_await hearing.alarm.sleep(1min);
}

kube::Task<std::string> KeyKeeper::await_newcomers(const TermPointer& term, const std::string& ns) {
  for (const Source& source : sources()) {
    if (source.role != Source::Role::kRun) continue;
    const kube::Request list = list_whole(resource_of(source.api), ns, mark::kNewcomer, true);
    const kube::Response response = co_await environment_.send(list);
    // Its engine is not installed.
    if (response.status == kube::kNotFound) continue;
    if (!response.ok()) co_return response.message();
    const Instant overdue = environment_.steady_time() + kNewcomerOverdue;
    JsonParser parser;
    for (const JsonView run : kube::parse_leniently(parser, response.body)["items"].items()) {
      while (term == term_ && !cache_.has_read(source, run)) {
        if (environment_.steady_time() >= overdue)
          co_return "it has not seen run " + run["metadata"]["name"].text() + " yet";
        co_await term->hearings.at(ns).alarm.sleep(100ms);
      }
    }
  }
  co_return "";
}

kube::Task<std::string> KeyKeeper::read_again(const TermPointer& term, const keys::KeyId& key) {
  const kube::Request read = kube::get(kLeases.object(environment_.own_namespace(), key));
  const kube::Response response = co_await environment_.send(read);
  if (!response.ok() && response.status != kube::kNotFound) co_return response.message();
  JsonParser parser;
  const auto holders =
      term->board.read(key, response.ok() ? keys::read_lease(parser.try_parse(response.body)) : keys::Lease());
  if (term == term_) tell(holders);
  co_return "";
}

kube::Task<std::string> KeyKeeper::settle(const TermPointer& term, const keys::KeyId& key) {
  auto& in_doubt = term->hearings.at(keys::namespace_of_key(key)).in_doubt;
  if (in_doubt.contains(key)) {
    std::string trouble = co_await read_again(term, key);
    if (trouble.empty()) in_doubt.erase(key);
    // Its holders report first, and then it is decided.
    co_return trouble;
  }
  const auto change = term->board.decide(key);
  if (!change) {
    tell(term->board.settle(key, std::nullopt));
    co_return "";
  }
  const std::string& own = environment_.own_namespace();
  kube::Request write = kube::remove_at_version(kLeases.object(own, key), change->version);
  if (change->record) {
    std::string body = keys::write_lease(key, change->text, {*change->record, change->version});
    write = change->version.empty() ? kube::post(kLeases.collection(own), std::move(body))
                                    : kube::put(kLeases.object(own, key), std::move(body));
  }
  const kube::Response response = co_await environment_.send(write);
  if (term != term_) co_return "";
  if (!response.ok()) {
    in_doubt.insert(key);
    co_return response.message();
  }
  JsonParser parser;
  tell(term->board.settle(key,
                          change->record ? parser.try_parse(response.body)["metadata"]["resourceVersion"].text() : ""));
  co_return "";
}

}  // namespace gangway::controller
