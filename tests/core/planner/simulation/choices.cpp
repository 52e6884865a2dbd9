#include "tests/core/planner/simulation/choices.h"

#include <algorithm>
#include <array>
#include <random>

namespace gangway::simulation {

// The standard fixes what a seed_seq gives, so a seed is the same case with every compiler.
std::size_t Choices::draw(const std::string& label, std::size_t bound) const {
  std::vector<std::uint32_t> words(label.begin(), label.end());
  words.push_back(seed_);
  std::array<std::uint32_t, 4> drawn{};
  std::seed_seq(words.begin(), words.end()).generate(drawn.begin(), drawn.end());
  return drawn.front() % bound;
}

std::size_t Choices::limited(const std::string& label, std::size_t index) const {
  return limits_.contains(label) ? std::min(index, limits_.at(label)) : index;
}

std::string Choices::note(const std::string& label, std::size_t index, const std::string& words) {
  if (index > 0) made_[label] = {index, words};
  return words;
}

std::string Choices::maybe(const std::string& label, std::size_t one_in, const std::vector<std::string>& options) {
  const std::size_t drawn = draw(label, one_in * options.size());
  const std::size_t index = limited(label, drawn < options.size() ? drawn + 1 : 0);
  return note(label, index, index > 0 ? options.at(index - 1) : "");
}

std::string Choices::one_of(const std::string& label, const std::vector<std::string>& options) {
  const std::size_t index = limited(label, draw(label, options.size()));
  return note(label, index, options.at(index));
}

int Choices::number(const std::string& label, int least, int most) {
  std::vector<std::string> options;
  for (int each = least; each <= most; ++each) options.push_back(std::to_string(each));
  return std::stoi(one_of(label, options));
}

}  // namespace gangway::simulation
