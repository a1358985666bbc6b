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
};

constexpr int kFeatureCount = sizeof(Features) / sizeof(float);

}  // namespace bertmcn
