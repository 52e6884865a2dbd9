// What a seed has decided about a case: its queues, its runs and their settings.
//
// Each choice has a label, and depends only on that and on the seed. So one choice can be made simpler while all the
// others stay, which is how a failing case shrinks. The labels of the choices that are left then describe the case.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gangway::simulation {

class Choices {
 public:
  struct Made {
    // Zero is the simplest.
    std::size_t index = 0;
    std::string words;
  };

  // `limits` has the highest index that is allowed for some labels.
  Choices(std::uint32_t seed, std::map<std::string, std::size_t> limits) : seed_(seed), limits_(std::move(limits)) {}

  // One of `options` once in that many seeds, and otherwise empty.
  std::string maybe(const std::string& label, std::size_t one_in, const std::vector<std::string>& options);
  bool whether(const std::string& label, std::size_t one_in) { return !maybe(label, one_in, {"yes"}).empty(); }
  int number(const std::string& label, int least, int most);
  // The first option is the simplest.
  std::string one_of(const std::string& label, const std::vector<std::string>& options);

  // Those that were not the simplest, by label.
  [[nodiscard]] const std::map<std::string, Made>& made() const { return made_; }

 private:
  [[nodiscard]] std::size_t draw(const std::string& label, std::size_t bound) const;
  [[nodiscard]] std::size_t limited(const std::string& label, std::size_t index) const;
  std::string note(const std::string& label, std::size_t index, const std::string& words);

  std::uint32_t seed_;
  std::map<std::string, std::size_t> limits_;
  std::map<std::string, Made> made_;
};

}  // namespace gangway::simulation
