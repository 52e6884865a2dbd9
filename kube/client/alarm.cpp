#include "kube/client/alarm.h"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace gangway::kube {

Task<> Alarm::sleep(Duration duration) {
  timer_.expires_after(rung_ ? Duration::zero() : duration);
  boost::system::error_code cut_short;
  co_await timer_.async_wait(boost::asio::redirect_error(boost::asio::use_awaitable, cut_short));
  rung_ = false;
}

void Alarm::ring() {
  rung_ = true;
  timer_.cancel();
}

}  // namespace gangway::kube
