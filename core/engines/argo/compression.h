// `status.compressedNodes`: base64 of gzip, zstd or brotli.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gangway::argo {

// etcd takes 1.5 MiB, and real node lists shrink about thirty times.
inline constexpr std::size_t kMostUnpackedBytes = std::size_t{96} << 20;

// Throws InputError if it is damaged, or larger than `most_bytes`.
std::string unpack(std::string_view packed, std::size_t most_bytes = kMostUnpackedBytes);
// With gzip, which every version of Argo reads.
std::string pack(std::string_view text);

}  // namespace gangway::argo
