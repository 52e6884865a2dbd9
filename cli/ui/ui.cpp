// `gangway ui`: serves the page. The caller's credentials stay in this process, which answers only with its own JSON.
#include <fmt/format.h>
#include <boost/asio/post.hpp>

#include "cli/status/queue.h"
#include "cli/status/status.h"
#include "cli/ui/page_data.h"
#include "core/base/json_patch.h"
#include "server/http/listener.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;
using server::HttpResponse;

constexpr std::string_view kPageHeaders =
    "\r\nContent-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
    "data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    "\r\nX-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\nCache-Control: no-store";

HttpResponse page_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files{
#include "page_files.inc"
  };
  const auto file = files.find(name.empty() ? "index.html" : name);
  if (file == files.end()) return {.status = 404, .body = "not found\n"};
  const std::string_view type = name.ends_with(".js")    ? "text/javascript; charset=utf-8"
                                : name.ends_with(".css") ? "text/css; charset=utf-8"
                                                         : "text/html; charset=utf-8";
  return {200, type, std::string(file->second), kPageHeaders};
}

// All but route() is for the thread that runs the session.
class Page {
 public:
  explicit Page(const Flags& flags) : flags_(flags), session_(flags) {
    flags_.watch = true;
    view_cluster(session_, flags_, cluster_);
    view_jobs(session_, flags_, cluster_);
  }

  std::variant<HttpResponse, server::Later> route(const server::HttpRequest& request) {
    if (!is_own_host(request.host, flags_.listen))
      return HttpResponse{.status = 403, .body = "open this page as localhost, or by its address\n"};
    if (request.method != "GET" && request.method != "HEAD")
      return HttpResponse{.status = 405, .body = "this page only reads\n"};
    constexpr std::string_view kData = "/api/";
    if (!request.path.starts_with(kData))
      return page_file(request.path.substr(std::min<std::size_t>(1, request.path.size())));
    return [this, path = std::string(request.path.substr(kData.size()))](server::Reply reply) {
      boost::asio::post(session_.client().executor(), [this, path, reply = std::move(reply)] { reply(answer(path)); });
    };
  }

  // A watch is silent both when nothing changes and when the connection is lost, so the API server is asked.
  [[noreturn]] void serve() {
    kube::Request probe = kube::get("/version");
    probe.timeout = 3s;
    for (;; session_.pass(2s)) {
      const kube::Response response = session_.send(probe);
      lost_ = response.ok() ? "" : response.message();
      if (response.ok() && !session_.ns().empty()) get_own_namespace(session_, cluster_);
      if (std::string trouble = cluster_.take_trouble(); !trouble.empty())
        trouble_ = {std::move(trouble), wall_clock()};
    }
  }

 private:
  HttpResponse answer(const std::string& path) {
    const Time now = wall_clock();
    refresh(now);
    std::vector<std::string> problems = gaps_in_queues(cluster_);
    if (!lost_.empty()) {
      problems.insert(problems.begin(), "The connection to the cluster is lost, so this may be out of date: " + lost_);
    } else if (now < trouble_.second + 10s) {
      problems.push_back("Some changes may not be shown yet: " + trouble_.first);
    }
    const nlohmann::json body{{"namespace", session_.ns()},
                              {"problems", problems},
                              {"isCutOff", !lost_.empty()},
                              {"data", page_data(cluster_, session_.ns(), runs_, path, now)}};
    return {200, "application/json", to_text(body), kPageHeaders};
  }

  // Planning every run gets at most a quarter of the time. Some reasons also change with time alone.
  void refresh(Time now) {
    const bool has_changed = cluster_.changes != seen_changes_;
    if (now < (has_changed ? next_refresh_ : next_refresh_ + 10s)) return;
    for (const RunKey& key : cluster_.cache.run_keys()) cluster_.cache.refresh(key);
    runs_ = status_of(cluster_, "", now);
    seen_changes_ = cluster_.changes;
    next_refresh_ = now + (wall_clock() - now) * 4;
  }

  Flags flags_;
  Session session_;
  ClusterView cluster_;
  std::vector<RunStatus> runs_;
  std::uint64_t seen_changes_ = 0;
  Time next_refresh_;
  std::string lost_;
  std::pair<std::string, Time> trouble_;
};

server::Listener listen_for(Page& page, const std::string& address) {
  try {
    return server::Listener({.address = address, .handler = std::bind_front(&Page::route, &page)});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}; give another address with --listen", error.what()));
  }
}

}  // namespace

int ui_command(const Flags& flags) {
  Page page(flags);
  const server::Listener listener = listen_for(page, flags.listen);
  const std::string host = flags.listen.substr(0, flags.listen.rfind(':'));
  print(fmt::format("Open http://{}:{}/ in a browser. Ctrl-C stops it.\n", host.empty() ? "localhost" : host,
                    listener.port()));
  if (host != "localhost" && host != "[::1]" && !host.starts_with("127."))
    complain("Warning: whoever can reach this address sees what you may see, without logging in.");
  page.serve();
}

}  // namespace gangway::cli
