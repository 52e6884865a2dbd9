// libFuzzer's entry points. `fuzzer --list` names the targets, and `fuzzer --target=NAME CORPUS [FLAGS]` puts that
// one's seeds in the folder CORPUS and runs it. With a file in place of the folder, it runs that one input.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "tests/fuzz/targets.h"

namespace {

const gangway::fuzz::Target* chosen = nullptr;

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter, concurrency-mt-unsafe)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::span args(*argv, static_cast<std::size_t>(*argc));
  const std::string first = args.size() > 1 ? args[1] : "";
  for (const auto* target : gangway::fuzz::kTargets) {
    if (first == "--list") std::cout << target->name << '\n';
    if (first == "--target=" + std::string(target->name)) chosen = target;
  }
  if (first == "--list") std::exit(0);
  if (chosen == nullptr || args.size() < 3) {
    std::cerr << "usage: fuzzer --list | --target=NAME CORPUS|INPUT [libFuzzer's flags]\n";
    std::exit(2);
  }
  if (const std::filesystem::path corpus(args[2]); !is_regular_file(corpus)) {
    create_directories(corpus);
    int number = 0;
    for (const auto& seed : chosen->seeds()) std::ofstream(corpus / ("seed-" + std::to_string(++number))) << seed;
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->check(text_of(data, size));
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size, unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string changed = gangway::fuzz::mutate(text_of(data, size), seed);
  if (changed.size() > max_size) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter, concurrency-mt-unsafe)
