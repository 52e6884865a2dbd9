#include "kube/client/file_poller.h"

#include "tests/catch.h"
#include "tests/core/base/scratch.h"
#include "tests/kube/client/fakes/server.h"

namespace gangway::kube {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a mounted file is followed through link swaps, bad content and absence") {
  testing::FakeServer loop;
  testing::Scratch scratch;
  int version = 0;
  // As the kubelet does it.
  const auto mount = [&](const std::string& content) {
    const auto folder = scratch.write(std::to_string(++version) + "/config", content).parent_path();
    fs::create_directory_symlink(folder, scratch.path() / "..new");
    fs::rename(scratch.path() / "..new", scratch.path() / "..data");
  };
  std::vector<std::string> heard;
  const FilePollerOptions options{.files = {scratch.path() / "..data/config"},
                                  .interval = Duration(1),
                                  .on_change =
                                      [&](const auto& contents) {
                                        if (contents[0] == "bad") throw InputError("refused");
                                        heard.push_back(contents[0]);
                                      },
                                  .on_problem = [&](const std::string& problem) { heard.push_back(problem); }};
  const auto next = [&] {
    const auto before = heard.size();
    loop.run_until([&] { return heard.size() > before; });
    int polls = 0;
    loop.run_until([&] { return ++polls > 10; });
    REQUIRE(heard.size() == before + 1);
    return heard.back();
  };
  CHECK_THROWS_AS(FilePoller(loop.executor(), options), InputError);

  mount("one");
  const FilePoller poller(loop.executor(), options);
  CHECK(heard == std::vector<std::string>{"one"});
  mount("bad");
  CHECK(next() == "refused");
  mount("two");
  CHECK(next() == "two");
  fs::remove(scratch.path() / "..data");
  CHECK_THAT(next(), Contains("No such file"));
  mount("two");
  CHECK(next() == "two");
}

}  // namespace
}  // namespace gangway::kube
