// The steps that need NEON's own instructions. kernels/lanes.h says what each does.
#pragma once

#include <arm_neon.h>

#include "kernels/vectors.h"

namespace bertmcn::kernels {
namespace {

// One 16-bit sum for each byte of a vector.
struct PartialSums {
  int16x8_t low, high;
};

inline Narrow loadHalves(const uint16_t* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

inline Floats maxAbs(Floats most, Floats x) {
  return vmaxnmq_f32(most, vabsq_f32(x));
}

inline ByteGroup roundGroup(const float* group, float steps) {
  const auto four = [=](int i) { return vqmovn_s32(vcvtnq_s32_f32(load<Floats>(group + i) * steps)); };
  return vcombine_s8(vqmovn_s16(vcombine_s16(four(0), four(4))), vqmovn_s16(vcombine_s16(four(8), four(12))));
}

inline Bytes lookUp(const uint8_t* table, Bytes places) {
  return vqtbl1q_u8(vld1q_u8(table), places);
}

// Inputs have 7 bits, so the instructions for signed bytes read them correctly.
#ifdef BERTMCN_BYTE_DOT
[[gnu::always_inline]] inline void addByteProducts(Ints& sums, PartialSums&, int, Ints x, Ints weights) {
  sums = vdotq_s32(sums, int8x16_t(weights), int8x16_t(x));
}
#else
[[gnu::always_inline]] inline void addByteProducts(Ints& sums, PartialSums& partial, int at, Ints x,
                                                   Ints weights) {
  const int8x16_t a = int8x16_t(x), b = int8x16_t(weights);
  partial.low = at == 0 ? vmull_s8(vget_low_s8(a), vget_low_s8(b))
                        : vmlal_s8(partial.low, vget_low_s8(a), vget_low_s8(b));
  partial.high = at == 0 ? vmull_high_s8(a, b) : vmlal_high_s8(partial.high, a, b);
  // Adding neighbours gives the two halves that kMaxInHalf keeps within 16 bits.
  if (at + 4 == kByteGroup) sums = vpadalq_s16(sums, vpaddq_s16(partial.low, partial.high));
}
#endif

}  // namespace
}  // namespace bertmcn::kernels
