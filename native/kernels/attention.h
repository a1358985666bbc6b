// Attention over the few tokens of one phrase, and its gradients.
#pragma once

#include "kernels/lanes.h"

namespace bertmcn::kernels {
namespace {

inline float dot(const float* a, const float* b, int64_t width) {
  Narrow products = {};
  for (int64_t i = 0; i < width; i += kNarrowLanes) products += load<Narrow>(a + i) * load<Narrow>(b + i);
  return sum(products);
}

inline void addScaled(float* to, float factor, const float* from, int64_t width) {
  for (int64_t i = 0; i < width; i += kNarrowLanes)
    store(to + i, load<Narrow>(to + i) + factor * load<Narrow>(from + i));
}

// kKeys keys' scores, for the queries whose transposed rows are in `columns`.
template <int kKeys>
inline void scoreKeys(const Attention& a, const float* columns, int64_t firstKey, float* scores) {
  const float* keys = a.k + firstKey * a.stride;
  Floats sums[kKeys][2] = {};
  for (int64_t i = 0; i < a.width; i += 2) {
#pragma GCC unroll 8
    for (int sum = 0; sum < 2 * kKeys; ++sum) {
      sums[sum / 2][sum % 2] +=
          load<Floats>(columns + (i + sum % 2) * kLanes) * keys[sum / 2 * a.stride + i + sum % 2];
    }
  }
  const float scale = 1 / __builtin_sqrtf(a.width);
#pragma GCC unroll 4
  for (int key = 0; key < kKeys; ++key)
    store(scores + (firstKey + key) * kLanes, (sums[key][0] + sums[key][1]) * scale);
}

// Leaves in `a.scratch`, as [keys, kLanes], how much each of the next queries attends to each key. Returns
// how many queries that is. A query has a lane to itself, so nothing is summed across lanes.
inline int64_t attentionWeights(const Attention& a, int64_t first) {
  const int64_t count = a.queries - first < kLanes ? a.queries - first : kLanes;
  float *weights = a.scratch, *columns = a.scratch + a.keys * kLanes;
  for (int64_t lane = 0; lane < kLanes; lane += kNarrowLanes) {
    for (int64_t i = 0; i < a.width && lane < count; i += kNarrowLanes) {
      transposeSquare(a.q + (first + lane) * a.stride + i, a.stride, columns + i * kLanes + lane, kLanes,
                      count - lane);
    }
    for (int64_t i = 0; i < a.width && lane >= count; ++i) store(columns + i * kLanes + lane, Narrow{});
  }
  int64_t key = 0;
  for (; key + 4 <= a.keys; key += 4) scoreKeys<4>(a, columns, key, weights);
  if (key + 2 <= a.keys) scoreKeys<2>(a, columns, key, weights);
  if (a.keys % 2) scoreKeys<1>(a, columns, a.keys - 1, weights);
  for (int64_t lane = 0; a.bias && lane < count; ++lane) {
    for (key = 0; key < a.keys; ++key)
      weights[key * kLanes + lane] += a.bias[(first + lane) * a.longest + key];
  }

  Floats largest = load<Floats>(weights), total = {};
  for (key = 1; key < a.keys; ++key) {
    const Floats score = load<Floats>(weights + key * kLanes);
    largest = score > largest ? score : largest;
  }
  for (key = 0; key < a.keys; ++key) {
    const Floats weight = expNegative(load<Floats>(weights + key * kLanes) - largest);
    store(weights + key * kLanes, weight);
    total += weight;
  }
  const Floats share = 1.0f / total;
  for (key = 0; key < a.keys; ++key)
    store(weights + key * kLanes, load<Floats>(weights + key * kLanes) * share);
  return count;
}

template <typename Vector, int kVectors>
inline void sumValues(const Attention& a, const float* weights, const float* values, float* out) {
  constexpr int kSize = sizeof(Vector) / sizeof(float);
  Vector sums[kVectors] = {};
  for (int64_t key = 0; key < a.keys; ++key) {
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i)
      sums[i] += weights[key * kLanes] * load<Vector>(values + key * a.stride + i * kSize);
  }
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) store(out + i * kSize, sums[i]);
}

void attend(const Attention& attention, float* out) {
  constexpr int kWide = 4 * kNarrowLanes;
  const Attention a = attention;  // a copy, which the stores cannot alias
  for (int64_t query = 0; query < a.queries;) {
    const int64_t count = attentionWeights(a, query);
    for (float* weights = a.scratch; weights < a.scratch + count; ++weights, ++query, out += a.stride) {
      for (int64_t key = 0; a.dropout && key < a.keys; ++key)
        weights[key * kLanes] *= a.dropout[query * a.longest + key];
      int64_t i = 0;
      for (; i + kWide <= a.width; i += kWide)
        sumValues<Floats, kWide / kLanes>(a, weights, a.v + i, out + i);
      for (; i < a.width; i += kNarrowLanes) sumValues<Narrow, 1>(a, weights, a.v + i, out + i);
    }
  }
}

void attendBackward(const Attention& a, const AttentionGradients& d) {
  const float scale = 1 / __builtin_sqrtf(a.width);
  float* dWeights = a.scratch + (a.keys + a.width) * kLanes;
  for (int64_t query = 0; query < a.queries; ++query) {
    if (query % kLanes == 0) attentionWeights(a, query);
    const float* weights = a.scratch + query % kLanes;
    const float* dOut = d.out + query * a.stride;
    float expected = 0;
    for (int64_t key = 0; key < a.keys; ++key) {
      const float kept = a.dropout ? a.dropout[query * a.longest + key] : 1;
      addScaled(d.v + key * a.stride, weights[key * kLanes] * kept, dOut, a.width);
      dWeights[key] = kept * dot(dOut, a.v + key * a.stride, a.width);
      expected += weights[key * kLanes] * dWeights[key];
    }
    for (int64_t key = 0; key < a.keys; ++key) {
      const float dScore = weights[key * kLanes] * (dWeights[key] - expected) * scale;
      addScaled(d.q + query * a.stride, dScore, a.k + key * a.stride, a.width);
      addScaled(d.k + key * a.stride, dScore, a.q + query * a.stride, a.width);
    }
  }
}

}  // namespace
}  // namespace bertmcn::kernels
