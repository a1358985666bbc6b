#pragma once

namespace bertmcn {

// What is known about one phrase and one concept. lib/model/features.ts describes each, in this order.
// A scorer's weights have the same shape.
struct Features {
  float centroid = 0, nearest = 0, spelling = 0, learnt = 0, examples = 0, votes = 0, oov = 0;

  float dot(const Features& w) const {
    return centroid * w.centroid + nearest * w.nearest + spelling * w.spelling + learnt * w.learnt +
           examples * w.examples + votes * w.votes + oov * w.oov;
  }
  bool operator==(const Features&) const = default;
};

constexpr int kFeatureCount = sizeof(Features) / sizeof(float);
// From this cosine of trigrams up, an example is spelt like the phrase and gives its votes.
constexpr float kSameSpelling = 0.9999f;
// The least length that a sum of rows is divided by.
constexpr float kMinNorm = 1e-6f;

}  // namespace bertmcn
