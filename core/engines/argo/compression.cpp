#include "core/engines/argo/compression.h"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cstdint>
#include <memory>

#include "core/base/json_view.h"
#include "core/base/text.h"

namespace gangway::argo {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;
using Chunk = std::array<std::uint8_t, 32768>;

struct Output {
  std::size_t size;
  bool last;
};

[[noreturn]] void damaged() { throw InputError("compressed node status is damaged"); }

std::uint8_t* bytes_of(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

// Calls `decode` for one chunk after another.
template <class Decode>
std::string drain(std::size_t most_bytes, const Decode& decode) {
  std::string text;
  Chunk chunk{};
  while (true) {
    const Output output = decode(chunk);
    if (text.size() + output.size > most_bytes) throw InputError("compressed node status is too large");
    text.append(reinterpret_cast<const char*>(chunk.data()), output.size);
    if (output.last) return text;
  }
}

std::string from_gzip(std::string& bytes, std::size_t most_bytes) {
  z_stream stream{.next_in = bytes_of(bytes), .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) damaged();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> guard(&stream, inflateEnd);
  return drain(most_bytes, [&](Chunk& chunk) {
    stream.next_out = chunk.data();
    stream.avail_out = chunk.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) damaged();
    return Output{chunk.size() - stream.avail_out, result == Z_STREAM_END};
  });
}

std::string from_zstd(std::string& bytes, std::size_t most_bytes) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  return drain(most_bytes, [&](Chunk& chunk) {
    ZSTD_outBuffer out{chunk.data(), chunk.size(), 0};
    const std::size_t left = ZSTD_decompressStream(context.get(), &out, &in);
    const bool cut_short = left != 0 && in.pos == in.size && out.pos < out.size;
    if (ZSTD_isError(left) != 0 || cut_short) damaged();
    return Output{out.pos, left == 0};
  });
}

std::string from_brotli(std::string& bytes, std::size_t most_bytes) {
  const std::unique_ptr<BrotliDecoderState, decltype(&BrotliDecoderDestroyInstance)> state(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  const std::uint8_t* in = bytes_of(bytes);
  std::size_t in_left = bytes.size();
  return drain(most_bytes, [&](Chunk& chunk) {
    std::uint8_t* out = chunk.data();
    std::size_t out_left = chunk.size();
    const auto result = BrotliDecoderDecompressStream(state.get(), &in_left, &in, &out_left, &out, nullptr);
    if (result != BROTLI_DECODER_RESULT_SUCCESS && result != BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT) damaged();
    return Output{chunk.size() - out_left, result == BROTLI_DECODER_RESULT_SUCCESS};
  });
}

}  // namespace

std::string unpack(std::string_view packed, std::size_t most_bytes) {
  auto bytes = base64_decode(packed);
  if (!bytes) damaged();
  if (bytes->starts_with("\x1f\x8b")) return from_gzip(*bytes, most_bytes);
  if (bytes->starts_with("\x28\xb5\x2f\xfd")) return from_zstd(*bytes, most_bytes);
  // Brotli has no signature.
  return from_brotli(*bytes, most_bytes);
}

std::string pack(std::string_view text) {
  std::string input(text);
  z_stream stream{.next_in = bytes_of(input), .avail_in = static_cast<uInt>(input.size())};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> guard(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, input.size()), '\0');
  stream.next_out = bytes_of(packed);
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  return base64_encode(std::string_view(packed).substr(0, stream.total_out));
}

}  // namespace gangway::argo
