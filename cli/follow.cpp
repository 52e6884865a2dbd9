#include "cli/follow.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <sstream>

#include "cli/terminal.h"

namespace gangway::cli {
namespace {

// Draws over the last view, and cuts what would scroll.
std::string as_screen(const std::string& view, const std::string& fault) {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  std::istringstream lines((fault.empty() ? "" : Style::of_stdout().paint(Tone::kBad, fault) + "\n") + view);
  // Long lines are cut by the terminal, and wrapping is switched back on afterwards.
  std::string screen = "\x1b[H\x1b[?7l";
  int row = 0;
  for (std::string line; std::getline(lines, line);) {
    const bool last = ++row == size.ws_row - 1;
    screen += "\x1b[2K" + (last && lines.peek() != EOF ? "..." : line) + "\n";
    if (last) break;
  }
  return screen + "\x1b[?7h\x1b[J";
}

}  // namespace

void follow(Session& session, ClusterView& cluster, const Flags& flags, const Followed& followed) {
  using namespace std::chrono_literals;
  const bool live = isatty(STDOUT_FILENO) == 1 && flags.format == Format::kText;
  for (std::string last = "nothing yet";; session.pass(live ? 500ms : 200ms)) {
    for (const RunKey& each : cluster.cache.run_keys()) cluster.cache.refresh(each);
    const std::string fault = cluster.take_trouble();
    if (live) {
      const std::string view = followed.show(wall_clock());
      print(as_screen(view.empty() ? followed.empty : view, fault));
    } else if (auto view = followed.show(Time()); view != last) {
      // Into a pipe, only changes are printed, and time passing is none.
      print(followed.show(wall_clock()) + (flags.format == Format::kText ? "\n" : ""));
      last = std::move(view);
    }
    if (!live && !fault.empty()) complain(fault);
    if (followed.is_over()) return;
  }
}

}  // namespace gangway::cli
