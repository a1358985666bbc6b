// Phrases laid end to end, with no padding. Shapes: B phrases, T tokens in all, L in the longest, H hidden.
#pragma once

#include "runtime/torch.h"

namespace bertmcn {

struct Batch {
  // All are int64 on the CPU. The last two may be undefined, which stands for zeros.
  Batch(Tensor ids, Tensor lengths, at::Device device, Tensor segments = {}, Tensor semanticTypes = {});

  int64_t size() const { return lengths.size(0); }

  // [T, ...] to [B, L, ...], with zeros after each phrase's end, and back.
  Tensor pad(const Tensor& packed) const;
  Tensor unpad(const Tensor& padded) const;

  // Consecutive phrases in at most `count` batches of about the same number of tokens.
  std::vector<Batch> split(int64_t count) const;

  // A batch of the tokens at these indices, which must make up whole phrases of these lengths.
  Batch select(const Tensor& tokens, Tensor lengths) const;

  // [B, L], true at the real tokens.
  Tensor mask() const;

  Tensor ids;            // [T], CPU
  Tensor lengths;        // [B], CPU
  Tensor segments;       // [T], CPU: 1 in the second text of a pair
  Tensor semanticTypes;  // [T], CPU: rows of UmlsBERT's table, 0 for none
  Tensor tokenWeights;   // [T], CPU: the tf-idf weights that DNorm reads, else undefined
  int64_t longest;
  Tensor positions;  // [T], each token's place in its phrase
  Tensor slots;      // [T], each token's place among the B * L padded ones
  Tensor starts;     // [B], where each phrase starts
};

}  // namespace bertmcn
