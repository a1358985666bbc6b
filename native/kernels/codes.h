// Products of one query with many vectors of signs, by looking up four signs at a time in a table that sits
// in a register. native/search/shortlist_tables.cpp explains the estimate.
#pragma once

#include "kernels/lanes.h"

namespace bertmcn::kernels {
namespace {

using Words = uint16_t __attribute__((vector_size(sizeof(Bytes))));

// The sum of the terms of one byte of each code.
[[gnu::always_inline]] inline Bytes termsOf(const int8_t* codes, const uint8_t* tables) {
  const Bytes signs = load<Bytes>(codes);
  return lookUp(tables, signs & 15) + lookUp(tables + 16, Bytes(Words(signs) >> 4) & 15);
}

void scanCodes(const CodeScan& scan) {
  const CodeScan s = scan;  // a copy, which the stores cannot alias
  constexpr int kParts = kCodeBlock / sizeof(Bytes);
  const int8_t* codes = s.codes;
  for (int64_t block = 0; block < s.blocks; ++block) {
    // A word of `both` adds up two entries' bytes, and one of `odd` its upper one alone.
    Words both[kParts] = {}, odd[kParts] = {};
    for (const uint8_t* tables = s.tables; tables < s.tables + 4 * s.width; tables += 4 * kCodeGrain) {
      __builtin_prefetch(codes + 2048);
      __builtin_prefetch(codes + 2048 + kCodeBlock);
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) {
        const int8_t* from = codes + part * sizeof(Bytes);
        const Words terms = Words(termsOf(from, tables) + termsOf(from + kCodeBlock, tables + 32));
        both[part] += terms;
        odd[part] += terms >> 8;
      }
      codes += 2 * kCodeBlock;
    }
    Floats largest = Floats{} - __builtin_inff();
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part) {
      const Ints pairs[2] = {Ints(both[part] - (odd[part] << 8)), Ints(odd[part])};
#pragma GCC unroll 4
      for (int byte = 0; byte < 4; ++byte) {
        const int64_t entry = block * kCodeBlock + byte * (kCodeBlock / 4) + part * kLanes;
        const Floats total = __builtin_convertvector(pairs[byte % 2] >> 16 * (byte / 2) & 0xffff, Floats);
        const Floats estimate = load<Floats>(s.estimates + entry) + load<Floats>(s.bases + entry) +
                                (total * s.step + s.lowest) * load<Floats>(s.scales + entry);
        store(s.estimates + entry, estimate);
        largest = estimate > largest ? estimate : largest;
      }
    }
    s.maxima[block] = maxOf(largest);
  }
}

// A number's bits are nearly its logarithm, so each term is within 4%, which is enough for a sum of
// estimates.
float sumExponentials(const float* values, int64_t count, float top, float slope) {
  constexpr float kOne = (127 - 0.0573f) * (1 << 23), kPerUnit = 1.44269504f * (1 << 23);
  Floats sums[2] = {};
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
#pragma GCC unroll 2
    for (int chain = 0; chain < 2; ++chain) {
      const Floats x = (load<Floats>(values + i + chain * kLanes) - top) * slope;
      sums[chain] += Floats(__builtin_convertvector(x > -80.0f ? x * kPerUnit + kOne : 0, Ints));
    }
  }
  float total = 0;
  for (int lane = 0; lane < kLanes; ++lane) total += sums[0][lane] + sums[1][lane];
  return total;
}

}  // namespace
}  // namespace bertmcn::kernels
