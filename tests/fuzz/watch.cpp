// The target for what the API server sends: watch streams and pages of lists.
#include "kube/client/watch_machine.h"
#include "tests/fuzz/targets.h"

namespace gangway::fuzz {
namespace {

class Transcript final : public kube::Sink {
 public:
  void begin_list() override { text += "begin\n"; }
  void listed(JsonView object) override { text += "listed " + object.dump() + "\n"; }
  void end_list() override { text += "end\n"; }
  void changed(JsonView object) override { text += "changed " + object.dump() + "\n"; }
  void deleted(JsonView object) override { text += "deleted " + object.dump() + "\n"; }
  std::string text;
};

// What the cache is told, and what is asked next, when the stream arrives in pieces of that size.
std::string follow(std::string_view stream, std::size_t piece) {
  Transcript transcript;
  kube::WatchMachine machine(transcript, {}, 1);
  machine.on_page({200, R"({"metadata":{"resourceVersion":"1"}})"}, {});
  machine.start_watch({});
  std::size_t at = 0;
  while (at < stream.size() && machine.on_bytes(stream.substr(at, piece))) at += piece;
  machine.on_watch_end({200}, {});
  const kube::WatchStep& next = machine.next();
  require(next.verb == kube::WatchStep::Verb::kList || !next.position.empty(), "a watch resumes from a version");
  require(next.problem.empty() || next.delay > Duration::zero(), "trouble is followed by a pause");
  require(next.problem.find('\n') == std::string::npos, "a problem is one line");
  return transcript.text + next.position + next.problem;
}

void check_watch(std::string_view input) {
  const std::string stream = std::string(input) + "\n";
  require(follow(stream, stream.size()) == follow(stream, 1 + input.size() % 13),
          "where a stream is cut makes no difference");

  Transcript transcript;
  kube::WatchMachine machine(transcript, {}, 1);
  machine.on_page({200, std::string(input)}, {});
  require(machine.next().problem.empty() == transcript.text.starts_with("begin"), "a bad page leaves the cache alone");
}

Seeds watch_seeds() {
  const auto event = [](const std::string& type, const std::string& spec) {
    return R"({"type":")" + type + R"(","object":{"metadata":{"resourceVersion":"2"},"spec":)" + spec + "}}\n";
  };
  return {event("ADDED", "{}") + event("MODIFIED", R"("\n\u00e9")") + event("BOOKMARK", "0") + event("DELETED", "[]"),
          event("ADDED", "123456789012345678901234567890"),
          event("ADDED", std::string(JsonParser::kMaxDepth, '[') + std::string(JsonParser::kMaxDepth, ']')),
          R"({"type":"ERROR","object":{"kind":"Status","code":500,"message":"etcd is away"}})",
          R"({"metadata":{"resourceVersion":"3","continue":"next"},"items":[{"metadata":{"name":"a"}}]})"};
}

}  // namespace

const Target kWatch{"watch", check_watch, watch_seeds};

}  // namespace gangway::fuzz
