#include "train/frozen_prefix.h"

namespace bertmcn {

// Once the cache holds this much, further phrases are computed each time.
constexpr int64_t kMaxKeptBytes = 1 << 30;

Tensor FrozenPrefix::compute(const Batch& batch) const {
  const Tensor x = network_.embed(batch, *operations_);
  return network_.transform(x, batch, *operations_, 0, layers_);
}

Tensor FrozenPrefix::operator()(const Batch& batch) {
  const at::NoGradGuard noGrad;
  if (layers_ == 0) return compute(batch);

  std::vector<Tensor> parts;
  std::vector<std::pair<size_t, std::vector<int64_t>>> missing;
  std::vector<int64_t> missingTokens, missingLengths;
  int64_t end = 0;
  for (const int64_t length : elements<int64_t>(batch.lengths)) {
    const int64_t start = std::exchange(end, end + length);
    std::vector<int64_t> key;
    for (const Tensor* part : {&batch.ids, &batch.segments, &batch.semanticTypes}) {
      key.push_back(-1);  // a separator, so that one phrase's segments cannot pass for another's ids
      if (part->defined())
        std::ranges::copy(elements<int64_t>(*part).subspan(start, length), std::back_inserter(key));
    }
    const auto found = outputs_.find(key);
    parts.push_back(found == outputs_.end() ? Tensor() : found->second);
    if (found != outputs_.end()) continue;
    for (int64_t token = start; token < end; ++token) missingTokens.push_back(token);
    missingLengths.push_back(length);
    missing.emplace_back(parts.size() - 1, std::move(key));
  }
  if (missing.empty()) return at::cat(parts);

  const Tensor computed = compute(batch.select(at::tensor(missingTokens), at::tensor(missingLengths)));
  const bool keep = bytes_ < kMaxKeptBytes;
  if (keep) bytes_ += computed.nbytes();
  const auto byPhrase = computed.split_with_sizes(missingLengths);
  for (size_t index = 0; index < missing.size(); ++index) {
    auto& [place, key] = missing[index];
    parts[place] = byPhrase[index];
    if (keep) outputs_.emplace(std::move(key), byPhrase[index]);
  }
  return at::cat(parts);
}

}  // namespace bertmcn
