#include "loops/cpu/index/sieve.h"

#include "loops/cpu/common/targets.h"

/* No branch depends on whether an entry is kept. */
DOP_INLINE bool sift_each(const dop_sieve *given, int64_t begin, int64_t end, dop_sifted *kept,
                          int32_t width, bool carries) {
  const dop_sieve sieve = *given;
  const int64_t extent = sieve.lookup->extent;
  int64_t count = kept->count;
#pragma GCC unroll 4
  for (int64_t i = begin; i < end; i++) {
    int64_t slot = dop_load_index(sieve.index + i * sieve.index_step, width);
    if (DOP_UNLIKELY((uint64_t)slot >= (uint64_t)extent)) {
      slot = dop_resolve_index(slot, extent, sieve.lookup->mode);
      if (slot == DOP_SLOT_BAD) return false;
    }
    int32_t tag = (int32_t)i;
    if (carries) memcpy(&tag, sieve.carried + i * sizeof tag, sizeof tag);
    kept->slots[count] = (int32_t)slot;
    kept->tags[count] = tag;
    count += (uint64_t)(slot - sieve.first_slot) < (uint64_t)sieve.slots;
  }
  kept->count = count;
  return true;
}

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 8 };

/* For each mask of lanes, the numbers of those that are set, a byte each. */
#define WITH_LANE(rest, mask, lane) \
  ((rest) << 8 * ((mask) >> (lane)&1) | (lane) * ((mask) >> (lane)&1))
#define WITH_2_LANES(rest, mask, lane) WITH_LANE(WITH_LANE(rest, mask, (lane) + 1), mask, lane)
#define WITH_4_LANES(rest, mask, lane) \
  WITH_2_LANES(WITH_2_LANES(rest, mask, (lane) + 2), mask, lane)
#define ORDER(mask) WITH_4_LANES(WITH_4_LANES((uint64_t)0, mask, 4), mask, 0)
#define ORDERS_4(m) ORDER(m), ORDER((m) + 1), ORDER((m) + 2), ORDER((m) + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4((m) + 4), ORDERS_4((m) + 8), ORDERS_4((m) + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16((m) + 16), ORDERS_16((m) + 32), ORDERS_16((m) + 48)
static const uint64_t orders[1 << LANES] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128),
                                            ORDERS_64(192)};

DOP_WIDE_TARGET DOP_INLINE __m256i load_lanes(const void *from) {
  return _mm256_loadu_si256((const __m256i_u *)from);
}

/* The low halves of the indices, whose bits are all added to `seen`. */
DOP_WIDE_TARGET DOP_INLINE __m256i load_slots(const char *index, __m256i *seen, int32_t width) {
  __m256i slots = load_lanes(index);
  if (width == 8) {
    const __m256i rest = load_lanes(index + sizeof slots);
    *seen |= slots | rest;
    slots = _mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps((__m256)slots, (__m256)rest, 0x88),
                                     0xd8);
  }
  __asm__("" : "+x"(slots)); /* read once, as in dop_load_index */
  return slots;
}

/* Returns the entry that it came to: `begin`, unless all were plain slots. */
DOP_WIDE_TARGET DOP_INLINE int64_t sift_lanes(const dop_sieve *sieve, int64_t begin, int64_t end,
                                              dop_sifted *kept, int32_t width, bool carries) {
  /* Moved by half of their range, for a signed comparison. */
  const __m256i first = _mm256_set1_epi32((int32_t)(sieve->first_slot + INT32_MIN));
  const __m256i limit = _mm256_set1_epi32((int32_t)(sieve->slots + INT32_MIN));
  const __m256i last = _mm256_set1_epi32((int32_t)sieve->lookup->extent - 1);
  const char *index = sieve->index;
  const char *carried = sieve->carried;
  __m256i seen = _mm256_setzero_si256();
  __m256i highest = last;
  __m256i position = _mm256_set1_epi32((int32_t)begin);
  int64_t count = kept->count;
  int64_t i = begin;
#pragma GCC unroll 2
  for (; i + LANES <= end; i += LANES) {
    dop_prefetch(index, i * width + DOP_CPU_AHEAD_STREAM_BYTES);
    if (carries) dop_prefetch(carried, i * 4 + DOP_CPU_AHEAD_STREAM_BYTES);
    const __m256i slots = load_slots(index + i * width, &seen, width);
    highest = _mm256_max_epu32(highest, slots);
    const unsigned mask =
        _mm256_movemask_ps((__m256)_mm256_cmpgt_epi32(limit, _mm256_sub_epi32(slots, first)));
    const __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)&orders[mask]));
    const __m256i tags = carries ? _mm256_permutevar8x32_epi32(load_lanes(carried + i * 4), order)
                                 : _mm256_add_epi32(position, order);
    _mm256_storeu_si256((__m256i_u *)(kept->slots + count),
                        _mm256_permutevar8x32_epi32(slots, order));
    _mm256_storeu_si256((__m256i_u *)(kept->tags + count), tags);
    position = _mm256_add_epi32(position, _mm256_set1_epi32(LANES));
    count += __builtin_popcount(mask);
  }
  const __m256i outside = _mm256_srli_epi64(seen, 32) | (highest ^ last);
  if (!_mm256_testz_si256(outside, outside)) return begin;
  kept->count = count;
  return i;
}

DOP_WIDE_TARGET static int64_t sift_in_vectors(const dop_sieve *sieve, int64_t begin, int64_t end,
                                               dop_sifted *kept) {
  if (sieve->lookup->width == 8) {
    return sieve->carried ? sift_lanes(sieve, begin, end, kept, 8, true)
                          : sift_lanes(sieve, begin, end, kept, 8, false);
  }
  return sieve->carried ? sift_lanes(sieve, begin, end, kept, 4, true)
                        : sift_lanes(sieve, begin, end, kept, 4, false);
}
#endif

bool dop_sift(const dop_sieve *sieve, const dop_queue *queue, int64_t begin, int64_t end,
              dop_sifted *kept) {
  const int32_t width = sieve->lookup->width;
#ifdef __x86_64__
  if (sieve->index_step == width && dop_takes_wide_target(queue)) {
    begin = sift_in_vectors(sieve, begin, end, kept);
    if (begin == end) return true;
  }
#else
  (void)queue;
#endif
  if (width == 8) {
    return sieve->carried ? sift_each(sieve, begin, end, kept, 8, true)
                          : sift_each(sieve, begin, end, kept, 8, false);
  }
  return sieve->carried ? sift_each(sieve, begin, end, kept, 4, true)
                        : sift_each(sieve, begin, end, kept, 4, false);
}
