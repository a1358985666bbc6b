// A phrase's weighted trigrams, for comparing its spelling with that of a few rows.
#pragma once

#include "runtime/torch.h"

namespace bertmcn {

// A trigram's term in a row's cosine with the phrase, before the row's norm divides it. `oov` is the same, or
// 0 if the trigram is in no out-of-vocabulary word.
struct TrigramTerm {
  int32_t id;
  float spelling, oov;
};

class PhraseTrigrams {
 public:
  // The hash table grows until it has no collisions.
  explicit PhraseTrigrams(std::span<const TrigramTerm> terms) {
    const auto fits = [&](const TrigramTerm& term) {
      Slot& slot = slots_[term.id & (slots_.size() - 1)];
      if (slot.id >= 0 && slot.id != term.id) return false;
      slot = {term.id,
              static_cast<uint64_t>(term.spelling / kStep) << 32 | static_cast<uint32_t>(term.oov / kStep)};
      return true;
    };
    for (size_t size = 512; slots_.assign(size, {}), !std::ranges::all_of(terms, fits);) size *= 2;
  }

  // Writes both cosines of consecutive rows. Their sets lie end to end in `grams`, which starts at
  // `bounds[0]`.
  void compare(std::span<const int32_t> grams, std::span<const int32_t> bounds, const float* inverseNorms,
               float* spelling, float* oov) const {
    thread_local std::vector<uint64_t> room;
    room.resize(std::max(room.size(), grams.size() + 1));
    uint64_t* totals = room.data();  // running sums of the terms
    const Slot* slots = slots_.data();
    const size_t mask = slots_.size() - 1;
    uint64_t total = 0, *next = totals;
    for (const int32_t id : grams) {
      const Slot& slot = slots[id & mask];
      *++next = total +=
          slot.terms & -static_cast<uint64_t>(slot.id == id);  // a branch would be mispredicted
    }
    for (size_t row = 0; row + 1 < bounds.size(); ++row) {
      const uint64_t sums = totals[bounds[row + 1] - bounds[0]] - totals[bounds[row] - bounds[0]];
      spelling[row] = static_cast<uint32_t>(sums >> 32) * kStep * inverseNorms[row];
      oov[row] = static_cast<uint32_t>(sums) * kStep * inverseNorms[row];
    }
  }

 private:
  // Both terms are fixed-point halves of one integer. A phrase's add up to its norm, which is far below 1024.
  static constexpr float kStep = 1.0f / (1 << 22);
  struct Slot {
    int64_t id = -1;
    uint64_t terms = 0;
  };

  std::vector<Slot> slots_;
};

}  // namespace bertmcn
