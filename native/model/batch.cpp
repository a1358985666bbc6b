#include "model/batch.h"

namespace bertmcn {

Batch::Batch(Tensor tokenIds, Tensor phraseLengths, at::Device device, Tensor tokenSegments,
             Tensor tokenTypes)
    : ids(std::move(tokenIds)),
      lengths(std::move(phraseLengths)),
      segments(std::move(tokenSegments)),
      semanticTypes(std::move(tokenTypes)) {
  const auto counts = elements<int64_t>(lengths);
  TORCH_CHECK(!counts.empty() && std::ranges::min(counts) > 0,
              "a batch needs phrases, and each needs tokens");
  TORCH_CHECK(std::reduce(counts.begin(), counts.end()) == ids.numel(),
              "the lengths do not add up to the ids");
  for (const Tensor* marks : {&segments, &semanticTypes})
    TORCH_CHECK(!marks->defined() || marks->numel() == ids.numel(), "expected a value for each token");
  longest = std::ranges::max(counts);

  positions = emptyCpu({ids.numel()}, at::kLong);
  slots = emptyCpu({ids.numel()}, at::kLong);
  starts = emptyCpu({size()}, at::kLong);
  int64_t *position = positions.data_ptr<int64_t>(), *slot = slots.data_ptr<int64_t>(),
          *first = starts.data_ptr<int64_t>();
  for (int64_t phrase = 0, token = 0; phrase < size(); ++phrase) {
    first[phrase] = token;
    for (int64_t place = 0; place < counts[phrase]; ++place, ++token) {
      position[token] = place;
      slot[token] = phrase * longest + place;
    }
  }
  for (Tensor* places : {&positions, &slots, &starts}) *places = upload(*places, device);
}

Tensor Batch::pad(const Tensor& packed) const {
  auto shape = packed.sizes().vec();
  shape[0] = size() * longest;
  return packed.new_zeros(shape).index_copy_(0, slots, packed).unflatten(0, {size(), longest});
}

Tensor Batch::unpad(const Tensor& padded) const {
  return padded.flatten(0, 1).index_select(0, slots);
}

std::vector<Batch> Batch::split(int64_t count) const {
  const auto counts = elements<int64_t>(lengths);
  std::vector<Batch> parts;
  for (int64_t first = 0, last = 0, start = 0, end = 0; last < size();) {
    end += counts[last++];
    const int64_t wanted = ids.numel() * (std::ssize(parts) + 1) / count;
    if (last < size() && end + counts[last] / 2 < wanted) continue;
    const auto cut = [&](const Tensor& all) { return all.defined() ? all.slice(0, start, end) : all; };
    parts.emplace_back(cut(ids), lengths.slice(0, first, last), positions.device(), cut(segments),
                       cut(semanticTypes));
    std::tie(first, start) = std::pair(last, end);
  }
  return parts;
}

Batch Batch::select(const Tensor& tokens, Tensor phraseLengths) const {
  const auto pick = [&](const Tensor& all) { return all.defined() ? all.index_select(0, tokens) : all; };
  return {pick(ids), std::move(phraseLengths), positions.device(), pick(segments), pick(semanticTypes)};
}

Tensor Batch::mask() const {
  return pad(at::ones_like(slots, at::kBool));
}

}  // namespace bertmcn
