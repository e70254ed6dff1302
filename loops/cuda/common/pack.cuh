// Neighbouring elements that move in one access and stay packed in registers.
#ifndef DOP_LOOPS_CUDA_COMMON_PACK_CUH
#define DOP_LOOPS_CUDA_COMMON_PACK_CUH

#include "loops/cuda/common/launch.cuh"

namespace dop {

template <class Element>
constexpr int per_vector = 16 / sizeof(Element);

// For work that keeps some registers for each element, whatever its width.
template <class Element>
constexpr int per_pack = sizeof(Element) == 8 ? 2 : 4;

template <class Element, int Length>
struct pack {
  static constexpr int bytes = sizeof(Element) * Length;
  using word = std::conditional_t<(sizeof(Element) < 4), unit<(bytes < 4 ? bytes : 4)>, Element>;
  static constexpr int per_word = sizeof(word) / sizeof(Element);

  word words[Length / per_word];

  static __device__ pack load(const void *address) {
    const unit<bytes> bits = *static_cast<const unit<bytes> *>(address);
    pack loaded;
    memcpy(&loaded, &bits, bytes);
    return loaded;
  }

  __device__ void store(void *address) const {
    unit<bytes> bits;
    memcpy(&bits, this, bytes);
    *static_cast<unit<bytes> *>(address) = bits;
  }

  __device__ Element get(int i) const {
    if constexpr (per_word == 1) {
      return words[i];
    } else {
      return static_cast<Element>(words[i / per_word] >> i % per_word * 8 * sizeof(Element));
    }
  }

  // For a pack that started zeroed.
  __device__ void put(int i, Element element) {
    if constexpr (per_word == 1) {
      words[i] = element;
    } else {
      words[i / per_word] |= static_cast<word>(element) << i % per_word * 8 * sizeof(Element);
    }
  }
};

}  // namespace dop

#endif
