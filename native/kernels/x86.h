// The steps that need AVX2's or AVX-512's own instructions. kernels/lanes.h says what each does.
#pragma once

#include <immintrin.h>

#include "kernels/vectors.h"

namespace bertmcn::kernels {
namespace {

using PartialSums = int16_t __attribute__((vector_size(4 * kLanes)));

inline Narrow loadHalves(const uint16_t* from) {
  return _mm256_cvtph_ps(load<__m128i>(from));
}

#if BERTMCN_LANES == 8
inline Floats maxAbs(Floats most, Floats x) {
  return _mm256_max_ps(most, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), x));
}
inline ByteGroup roundGroup(const float* group, float steps) {
  const __m256i pairs =
      _mm256_permute4x64_epi64(_mm256_packs_epi32(_mm256_cvtps_epi32(load<__m256>(group) * steps),
                                                  _mm256_cvtps_epi32(load<__m256>(group + kLanes) * steps)),
                               0b11011000);
  return ByteGroup(_mm_packs_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1)));
}
inline Bytes lookUp(const uint8_t* table, Bytes places) {
  return Bytes(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)), __m256i(places)));
}
inline PartialSums multiplyPairs(Ints x, Ints weights) {
  return PartialSums(_mm256_maddubs_epi16(__m256i(x), __m256i(weights)));
}
inline Ints widen(PartialSums pairs) {
  return Ints(_mm256_madd_epi16(__m256i(pairs), _mm256_set1_epi16(1)));
}
#else
inline Floats maxAbs(Floats most, Floats x) {
  return _mm512_maskz_max_ps(0xffff, most, _mm512_abs_ps(x));
}
inline ByteGroup roundGroup(const float* group, float steps) {
  return ByteGroup(
      _mm512_maskz_cvtsepi32_epi8(0xffff, _mm512_maskz_cvtps_epi32(0xffff, load<__m512>(group) * steps)));
}
inline Bytes lookUp(const uint8_t* table, Bytes places) {
  return Bytes(
      _mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(0xffff, load<__m128i>(table)), __m512i(places)));
}
inline PartialSums multiplyPairs(Ints x, Ints weights) {
  return PartialSums(_mm512_maddubs_epi16(__m512i(x), __m512i(weights)));
}
inline Ints widen(PartialSums pairs) {
  return Ints(_mm512_madd_epi16(__m512i(pairs), _mm512_set1_epi16(1)));
}
#endif

#ifdef BERTMCN_BYTE_DOT
[[gnu::always_inline]] inline void addByteProducts(Ints& sums, PartialSums&, int, Ints x, Ints weights) {
  sums = Ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(x), __m512i(weights)));
}
#else
[[gnu::always_inline]] inline void addByteProducts(Ints& sums, PartialSums& partial, int at, Ints x,
                                                   Ints weights) {
  partial = at == 0 ? multiplyPairs(x, weights) : partial + multiplyPairs(x, weights);
  asm("" : "+v"(partial));  // or the compiler regroups the sums, and runs out of registers
  if (at + 4 == kByteGroup) sums += widen(partial);
}
#endif

}  // namespace
}  // namespace bertmcn::kernels
