#include "core/coordinator/line/notice_publisher.h"

#include <algorithm>

namespace gangway::line {
namespace {

// Every step waits for a moment, which is not worth two writes to its run.
constexpr Duration kBriefWait = std::chrono::seconds(3);
constexpr Duration kLeastAge = std::chrono::seconds(10);

bool still_holds(const std::optional<TimeRange>& old, const std::optional<TimeRange>& fresh, Time now) {
  if (!old || !fresh) return old == fresh;
  const Time middle = fresh->earliest + (fresh->latest - fresh->earliest) / 2;
  const Duration left = old->latest - std::max(now, old->earliest);
  return is_narrow(*old, now) && old->earliest <= middle && middle <= old->latest &&
         left <= 2 * (fresh->latest - fresh->earliest);
}

}  // namespace

int rounded_position(std::size_t position) {
  std::size_t unit = 1;
  while (position > kExactPositions * unit) unit *= 10;
  return static_cast<int>((position + unit / 2) / unit * unit);
}

bool WriteAllowance::take(Time now) {
  // The upper bound is for a clock that was set back.
  repaid_ = std::clamp(repaid_, now, now + kBurst * kInterval);
  if (repaid_ + kInterval > now + kBurst * kInterval) return false;
  repaid_ += kInterval;
  return true;
}

std::vector<RunKey> NoticePublisher::publish(const Line& line, std::span<const Prospect> prospects, Time asked,
                                             WriteAllowance& allowance) {
  struct News {
    // The head of the line is kept fresher, but the tail has its turn too.
    Time due;
    const Prospect* prospect;
    Notice notice;
  };
  std::vector<News> news;
  for (std::size_t index = 0; index < prospects.size(); ++index) {
    const Prospect& prospect = prospects[index];
    const Standing* standing = line.find(prospect.run);
    const auto since = standing != nullptr ? waiting_since(*standing) : std::nullopt;
    if (!since || asked < *since + kBriefWait) continue;
    Notice fresh{std::chrono::floor<std::chrono::seconds>(asked), rounded_position(index + 1), std::nullopt,
                 prospect.held_back};
    if (prospect.wait) fresh.start = calibration_.range(*prospect.wait, asked);

    if (fresh.start && !is_narrow(*fresh.start, asked)) fresh.start.reset();
    if (!fresh.start) fresh.after = prospect.after;
    const Notice* own = notice_of(prospect.run);
    const std::optional<Notice> old = own != nullptr ? *own : standing->notice;
    const bool holds = old && old->position == fresh.position && old->held_back == fresh.held_back &&
                       old->after == fresh.after && still_holds(old->start, fresh.start, asked);
    if (holds || (old && asked < old->written + kLeastAge)) continue;
    news.push_back({(old ? old->written : *since) + std::chrono::seconds(index), &prospect, fresh});
  }

  std::ranges::stable_sort(news, {}, &News::due);
  std::vector<RunKey> told;
  for (const auto& [due, prospect, notice] : news) {
    if (!allowance.take(asked)) break;
    Entry& entry = entries_[prospect->run];
    entry.notice = notice;
    if (!entry.first && prospect->wait) entry.first = {*prospect->wait, asked};
    told.push_back(prospect->run);
  }
  return told;
}

void NoticePublisher::observe(const RunKey& run, const Standing* standing) {
  const auto entry = entries_.find(run);
  if (entry == entries_.end()) return;
  const auto& [notice, first] = entry->second;
  const bool is_served = standing != nullptr && standing->served >= notice.written;
  if (is_served && first) calibration_.learn(first->first, std::max(Duration(0), standing->served - first->second));
  if (is_served || standing == nullptr || !waiting_since(*standing)) entries_.erase(entry);
}

const Notice* NoticePublisher::notice_of(const RunKey& run) const {
  const auto entry = entries_.find(run);
  return entry == entries_.end() ? nullptr : &entry->second.notice;
}

}  // namespace gangway::line
