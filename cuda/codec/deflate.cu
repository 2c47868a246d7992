// A deflate encoder. A block of threads codes one segment, with Huffman codes of its own, and ends it on a byte, so
// that a stream is its segments one after another. In noise a search for longer matches gains nothing: the only ones
// are runs and, where floats are not shuffled, single samples seen shortly before.
#include "cuda/codec/huffman.cuh"
#include "cuda/runtime/operations.hpp"
#include "filters/codec/blocks.hpp"

namespace hst::gpu {
namespace {

constexpr int threads = 256, warps = threads / 32, segment_bytes = BlockGrid::segment_bytes;
constexpr int share_bytes = segment_bytes / threads;
static_assert(share_bytes == 64, "a thread keeps a bit for each of its bytes");
constexpr unsigned adler_base = 65521;

struct SegmentNote {
  unsigned coded_bytes, bytes;
  unsigned sum, weighted_sum;  // For Adler-32.
};
constexpr int room_bytes = segment_bytes + 32 - sizeof(SegmentNote);

// Some blocks of a job, and their scratch space.
struct Launch {
  DeflateJob job;
  Index first_block;
  int segments_a_block;
  SegmentNote* notes;
  std::uint8_t* rooms;
};

// A word between the threads' shares puts them in different banks.
struct Segment {
  unsigned words[threads][share_bytes / 4 + 1];

  __device__ std::uint8_t& byte(int i) {
    return reinterpret_cast<std::uint8_t*>(words[i / share_bytes])[i % share_bytes];
  }
  __device__ unsigned word(int i) const { return words[i / (share_bytes / 4)][i % (share_bytes / 4)]; }
};

// Gives its length.
__device__ int load_segment(const Launch& launch, Segment& segment) {
  const BlockGrid& grid = launch.job.grid;
  const Index number = launch.first_block + blockIdx.y, block = number % grid.count();
  const Range rows = grid.rows_of(block), columns = grid.columns_of(block);
  const int size = grid.sample_bytes;
  const auto* first = reinterpret_cast<const std::uint8_t*>(launch.job.planes) +
                      ((number / grid.count() * grid.rows + rows.begin) * grid.columns + columns.begin) * size;
  if (grid.form == BlockForm::strips) {
    const Range some = Range{0, grid.bytes_of_block(block)}.piece(blockIdx.x, segment_bytes);
    const int bytes = some.size();
#pragma unroll 8
    for (int i = threadIdx.x; i < bytes; i += threads) segment.byte(i) = __ldg(first + some.begin + i);
    return bytes;
  }
  const int parts = launch.segments_a_block / size, width = grid.block_columns, column = threadIdx.x;
  const Range some = Range{0, grid.block_rows}.piece(blockIdx.x % parts, grid.rows_a_segment());
  const int height = some.size(), present = column < columns.size() ? rows.size() - some.begin : 0;
  const Index stride = grid.columns * size;
  first += some.begin * stride + column * size + blockIdx.x / parts;
  static_assert(BlockGrid::tile_side <= threads);
  if (column < width) {
#pragma unroll 16
    for (int row = 0; row < height; ++row)
      segment.byte(row * width + column) = row < present ? __ldg(first + row * stride) : 0;
  }
  return height * width;
}

// A thread's bytes, as literals and as runs of the byte before.
class ByteRuns {
 public:
  __device__ ByteRuns(Segment& segment, int /*bytes*/, int own)
      : first_(&segment.byte(threadIdx.x * share_bytes)), own_(own) {
    unsigned long long same = 0;
    unsigned before = threadIdx.x == 0 ? ~segment.word(0) << 24 : segment.words[threadIdx.x - 1][share_bytes / 4 - 1];
#pragma unroll
    for (int i = 0; i < share_bytes / 4; ++i) {
      const unsigned word = segment.words[threadIdx.x][i];
      const unsigned long long four = (__vcmpeq4(word, word << 8 | before >> 24) & 0x08040201U) * 0x01010101U >> 24;
      same |= four << 4 * i;
      before = word;
    }
    if (own < share_bytes) same &= (1ULL << own) - 1;
    const unsigned long long threes = same & same >> 1 & same >> 2;
    in_runs_ = threes | threes << 1 | threes << 2;
  }

  template <class Literal, class Match>
  __device__ void visit(const Literal& literal, const Match& match) const {
    for (int i = 0; i < own_;) {
      const unsigned long long rest = in_runs_ >> i;
      const int end = rest == 0 ? own_ : i + __ffsll(rest) - 1;
      for (; i < end; ++i) literal(first_[i]);
      if (rest == 0) break;
      const unsigned long long others = ~(in_runs_ >> i);
      const int length = others == 0 ? share_bytes : __ffsll(others) - 1;
      match(length, 1);
      i += length;
    }
  }

 private:
  const std::uint8_t* first_;
  int own_;
  unsigned long long in_runs_;
};

// A thread's samples of four bytes, as literals and as copies of an equal one before. Rounded values are few.
class RepeatedWords {
 public:
  __device__ RepeatedWords(Segment& segment, int bytes, int own)
      : first_(&segment.byte(threadIdx.x * share_bytes)), own_(own / 4) {
    constexpr int warp_words = segment_bytes / 4 / warps, hash_bits = 9;
    __shared__ std::uint16_t distances[segment_bytes / 4], last_seen[warps][1 << hash_bits];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, begin = warp * warp_words;
    for (int i = lane; i < 1 << hash_bits; i += 32) last_seen[warp][i] = 0;
    // A warp looks through the words of the one before it too.
    for (int first = max(begin - warp_words, 0); first < min(begin + warp_words, bytes / 4); first += 32) {
      const int i = first + lane;
      const unsigned word = segment.word(i), hash = (word ^ word >> 15) * 0x9e3779b1U >> (32 - hash_bits);
      const unsigned alike = __match_any_sync(~0U, hash), earlier = alike & ((1U << lane) - 1);
      __syncwarp();
      const int seen = earlier != 0 ? first + 31 - __clz(earlier) : last_seen[warp][hash];
      if (first >= begin) distances[i] = segment.word(seen) == word ? i - seen : 0;
      __syncwarp();
      if (alike >> lane == 1) last_seen[warp][hash] = i;
    }
    __syncwarp();
    distances_ = distances + threadIdx.x * (share_bytes / 4);
  }

  template <class Literal, class Match>
  __device__ void visit(const Literal& literal, const Match& match) const {
    for (int i = 0, end = 1; i < own_; i = end++) {
      const int distance = distances_[i];
      while (distance > 0 && end < own_ && distances_[end] == distance) ++end;
      if (distance > 0) match(4 * (end - i), 4 * distance);
      for (int k = 0; k < 4 && distance == 0; ++k) literal(first_[4 * i + k]);
    }
  }

 private:
  const std::uint8_t* first_;
  const std::uint16_t* distances_;
  int own_;
};

// Into zeroed words, which it may share with other threads.
class BitWriter {
 public:
  __device__ BitWriter(std::uint8_t* room, int first_bit)
      : word_(reinterpret_cast<unsigned*>(room) + first_bit / 32), count_(first_bit % 32) {}

  __device__ void put(Bits bits) {
    waiting_ |= static_cast<unsigned long long>(bits.value) << count_;
    if ((count_ += bits.count) < 32) return;
    atomicOr(word_++, static_cast<unsigned>(waiting_));
    waiting_ >>= 32;
    count_ -= 32;
  }
  __device__ void flush() const {
    if (waiting_ != 0) atomicOr(word_, static_cast<unsigned>(waiting_));
  }

 private:
  unsigned* word_;
  unsigned long long waiting_ = 0;
  int count_;
};

struct Sums {
  unsigned before, all;  // Of the threads before this one, and of all.
};

__device__ Sums sums_of(unsigned value) {
  __shared__ unsigned of_warps[warps];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned running = value;
  for (int step = 1; step < 32; step *= 2)
    if (const unsigned other = __shfl_up_sync(~0U, running, step); lane >= step) running += other;
  __syncthreads();
  if (lane == 31) of_warps[warp] = running;
  __syncthreads();
  Sums sums{running - value, 0};
  for (int i = 0; i < warps; ++i) {
    sums.before += i < warp ? of_warps[i] : 0;
    sums.all += of_warps[i];
  }
  return sums;
}

__device__ SegmentNote checksums_of(const Segment& segment, int bytes, int own) {
  unsigned sum = 0, by_place = 0;
  for (int i = 0; 4 * i < own; ++i) {
    const unsigned word = segment.words[threadIdx.x][i] & ~0U >> 8 * max(4 * i + 4 - own, 0);
    sum = __dp4a(word, 0x01010101U, sum);
    by_place = __dp4a(word, 0x03020100U + i * 0x04040404U, by_place);
  }
  const unsigned weighted = own > 0 ? (sum * (bytes - threadIdx.x * share_bytes) - by_place) % adler_base : 0;
  return {0, static_cast<unsigned>(bytes), sums_of(sum).all % adler_base, sums_of(weighted).all % adler_base};
}

// The header of a stored block, after its first three bits.
__device__ void put_stored_length(std::uint8_t* to, unsigned bytes) {
  for (int i = 0; i < 4; ++i) to[i] = (bytes | ~bytes << 16) >> 8 * i;
}

template <class Tokens>
__global__ __launch_bounds__(threads) void code_segments(const __grid_constant__ Launch launch) {
  __shared__ Segment segment;
  __shared__ HuffmanCodes codes;
  const Index number = Index{blockIdx.y} * launch.segments_a_block + blockIdx.x;
  std::uint8_t* room = launch.rooms + number * room_bytes;
  // Each of the two codes needs two symbols.
  for (int i = threadIdx.x; i < HuffmanCodes::symbols; i += threads)
    codes.counts[i] = i == end_of_block || i == length_symbols || i == length_symbols + 3;
  const int bytes = load_segment(launch, segment),
            own = clamped<int>(bytes - threadIdx.x * share_bytes, 0, share_bytes);
  if (bytes == 0) {
    if (threadIdx.x == 0) launch.notes[number] = {};
    return;
  }
  __syncthreads();
  SegmentNote note = checksums_of(segment, bytes, own);
  const Tokens tokens(segment, bytes, own);
  tokens.visit([&](int byte) { atomicAdd(&codes.counts[byte], 1U); },
               [&](int length, int distance) {
                 atomicAdd(&codes.counts[Token::of_length(length).symbol], 1U);
                 atomicAdd(&codes.counts[Token::of_distance(distance).symbol], 1U);
               });
  codes.build(0, length_symbols);
  codes.build(length_symbols, distance_symbols);

  const auto put_header = [&](const auto& put) {
    constexpr int symbols_a_thread = 32;
    const int first = threadIdx.x * symbols_a_thread;
    if (first == 0) HuffmanCodes::put_heading(put);
    codes.put_lengths(first, min(first + symbols_a_thread, HuffmanCodes::symbols), put);
  };
  const auto put_tokens = [&](const auto& put) {
    const auto put_token = [&](const Token& token) {
      const Bits code = codes[token.symbol];
      put(Bits{code.value | token.extra.value << code.count, code.count + token.extra.count});
    };
    tokens.visit([&](int byte) { put(codes[byte]); },
                 [&](int length, int distance) {
                   put_token(Token::of_length(length));
                   put_token(Token::of_distance(distance));
                 });
    if (threadIdx.x == threads - 1) put(codes[end_of_block]);
  };
  const auto place = [](const auto& put_all) {
    unsigned count = 0;
    put_all([&](Bits bits) { count += bits.count; });
    return sums_of(count);
  };
  const auto write = [&](const auto& put_all, unsigned first_bit) {
    BitWriter writer(room, first_bit);
    put_all([&](Bits bits) { writer.put(bits); });
    writer.flush();
  };
  const Sums header = place(put_header), body = place(put_tokens);
  // An empty stored block leads to the end of a byte.
  const int before_length = ceil_div(header.all + body.all + 3, 8);
  note.coded_bytes = min(before_length + 4, bytes + 5);
  if (threadIdx.x == 0) launch.notes[number] = note;
  if (before_length + 4 >= bytes + 5) {
    if (threadIdx.x == 0) room[0] = 0, put_stored_length(room + 1, bytes);
    for (int i = threadIdx.x; i < bytes; i += threads) room[5 + i] = segment.byte(i);
    return;
  }
  for (int i = threadIdx.x; 4 * i < before_length; i += threads) reinterpret_cast<unsigned*>(room)[i] = 0;
  __syncthreads();
  write(put_header, header.before);
  write(put_tokens, header.all + body.before);
  __syncthreads();
  if (threadIdx.x == 0) put_stored_length(room + before_length, 0);
}

// A block of threads for each stream: zlib's header, the segments, an empty last block and the checksum.
__global__ __launch_bounds__(threads) void join_segments(const __grid_constant__ Launch launch) {
  constexpr int frame_bytes = 8;
  const int first = blockIdx.x * launch.segments_a_block;
  unsigned before = 0;
  for (int i = threadIdx.x; i < first; i += threads) before += launch.notes[i].coded_bytes;
  Index* starts = launch.job.starts + launch.first_block;
  auto* const streams = reinterpret_cast<std::uint8_t*>(launch.job.streams);
  std::uint8_t* to = streams + starts[0] + sums_of(before).all + blockIdx.x * frame_bytes;
  if (threadIdx.x == 0) to[0] = 0x78, to[1] = 0x01;
  to += 2;
  unsigned low = 1, high = 0;
  for (int number = first; number < first + launch.segments_a_block; ++number) {
    const SegmentNote note = launch.notes[number];
    const std::uint8_t* from = launch.rooms + Index{number} * room_bytes;
#pragma unroll 8
    for (unsigned i = threadIdx.x; i < note.coded_bytes; i += threads) to[i] = __ldg(from + i);
    to += note.coded_bytes;
    high = (high + low * note.bytes + note.weighted_sum) % adler_base;
    low = (low + note.sum) % adler_base;
  }
  if (threadIdx.x != 0) return;
  to[0] = 3, to[1] = 0, to[2] = high >> 8, to[3] = high, to[4] = low >> 8, to[5] = low;
  starts[blockIdx.x + 1] = to + frame_bytes - 2 - streams;
}

}  // namespace

void deflate(Stream& stream, const DeflateJob& job) {
  const BlockGrid& grid = job.grid;
  const Range blocks{0, job.plane_count * grid.count()};
  const int segments = narrow<int>(grid.segments_a_block());
  // Each stream sums the sizes of those before it in its launch.
  const Index together = std::min<Index>(job.scratch_bytes / grid.scratch_bytes_a_block(), ceil_div(16384, segments));
  if (together < 1) throw Error("internal error: the encoder has no room for a block");
  const bool has_words = grid.form == BlockForm::strips && grid.sample_bytes == 4;
  const auto code = has_words ? code_segments<RepeatedWords> : code_segments<ByteRuns>;
  auto* notes = reinterpret_cast<SegmentNote*>(job.scratch);
  for (Index i = 0; i < ceil_div(blocks.size(), together); ++i) {
    const Range some = blocks.piece(i, together);
    const Launch launch{job, some.begin, segments, notes, reinterpret_cast<std::uint8_t*>(notes + together * segments)};
    code<<<dim3(segments, some.size()), threads, 0, stream.get()>>>(launch);
    join_segments<<<some.size(), threads, 0, stream.get()>>>(launch);
    HST_LAUNCHED("the deflate encoder");
  }
}

}  // namespace hst::gpu
