#include "kube/client/file_poller.h"

#include "core/base/file.h"
#include "kube/client/alarm.h"

namespace gangway::kube {

class FilePoller::Driver {
 public:
  Driver(const Executor& executor, FilePollerOptions options) : options_(std::move(options)), alarm_(executor) {
    look();
  }

  static Task<> run(std::shared_ptr<Driver> self) {
    while (true) {
      co_await self->alarm_.sleep(self->options_.interval);
      if (self->stopped_) co_return;
      try {
        self->look();
      } catch (const InputError& error) {
        if (std::exchange(self->problem_, error.what()) != error.what()) self->options_.on_problem(self->problem_);
      }
    }
  }

  void stop() {
    stopped_ = true;
    alarm_.ring();
  }

 private:
  void look() {
    // After a failure to read, whatever comes next is news, so that the reader learns that the problem is over.
    const auto before = std::exchange(contents_, {});
    std::vector<std::string> contents;
    contents.reserve(options_.files.size());
    for (const auto& file : options_.files) contents.push_back(read_file(file, options_.max_bytes));
    contents_ = std::move(contents);
    if (contents_ == before) return;
    problem_.clear();
    options_.on_change(contents_);
  }

  FilePollerOptions options_;
  Alarm alarm_;
  std::vector<std::string> contents_;
  std::string problem_;
  bool stopped_ = false;
};

FilePoller::FilePoller(const Executor& executor, FilePollerOptions options)
    : driver_(std::make_shared<Driver>(executor, std::move(options))) {
  spawn(executor, Driver::run(driver_));
}

FilePoller::~FilePoller() { driver_->stop(); }

}  // namespace gangway::kube
