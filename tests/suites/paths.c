/* Calls aimed at branches that random samples seldom take: the far side of a threshold on the CPU,
 * and what a GPU chooses by the data. Each must run the path that it names, so that a change of
 * tuning cannot turn it aside unnoticed. Each runs again with a bad index at its end. */
#include <stdlib.h>
#include <string.h>

#include "samples/crowds.h"
#include "suites/suites.h"
#include "support/internals.h"
#include "support/pool.h"
#include "support/report.h"
#include "support/scene.h"

typedef enum filling {
  AS_WRITTEN,
  UNIFORM,
  POWERS, /* see crowds.h for these */
  PHASES,
  ONE_HASH,
  IN_ORDER,
  STRAYS, /* in order, but for some */
  SPREAD,
  SPREAD_STRAYS,
  SPREAD_LOW, /* over the first quarter of the slots */
  OFFSETS_AS_WRITTEN
} filling;

typedef struct aimed_call {
  const char *path; /* or, after a "!", one that it must not run */
  const char *op;
  const char *call;
  int64_t index_limit; /* 0 if it has no index */
  filling filling;
} aimed_call;

static const aimed_call for_the_cpu[] = {
    /* The table is saved and put back, or just short of that, the index is checked first. */
    {"backup", "scatter_add", "f32[1000] i64[32768] f32[32768] -> @0", 1000, UNIFORM},
    {"backup", "scatter", "f32[999] i64[32768] f32[32768] reduce=max include_self=false -> @0", 999,
     UNIFORM},
    {"check_indices", "scatter_add", "f32[1000] i64[32767] f32[32767] -> @0", 1000, UNIFORM},
    {"backup", "scatter_fill", "u8[65536] i64[32768] value=7 -> @0", 65536, UNIFORM},
    {"check_indices", "scatter_fill", "u8[65537] i64[32768] value=7 -> @0", 65537, UNIFORM},
    /* A table for each thread, unless merging those would change a NaN that got no update. */
    {"partials", "scatter", "f32[90] i32[40000] f32[40000] reduce=max -> @0", 90, UNIFORM},
    {"partials", "scatter", "f64[90] i32[40000] f64[40000] reduce=min -> @0", 90, UNIFORM},
    {"fold_elements", "scatter",
     "f32[3]={1,2,#ffc00123} i32[40000]={1,0} f32[40000]={0.5,-3,7} reduce=max -> @0", 3,
     AS_WRITTEN},
    {"fold_elements", "scatter",
     "f64[3]={1,2,#fff8000000000123} i32[40000]={1,0} f64[40000]={0.5,-3,7} reduce=min -> @0", 3,
     AS_WRITTEN},
    {"fold_elements", "scatter",
     "f16[3]={1,2,#fd01} i32[40000]={1,0} f16[40000]={0.5,-3,7} reduce=max -> @0", 3, AS_WRITTEN},
    {"fold_elements", "scatter",
     "bf16[3]={1,2,#ff81} i32[40000]={1,0} bf16[40000]={0.5,-3,7} reduce=min -> @0", 3, AS_WRITTEN},
    /* A stretch of sums is tested for NaNs at once, and opposite infinities look like one. */
    {"fold_elements", "scatter_add",
     "f32[5]={1,2,3,4,#ffc00123} i32[16]={0,1,2,3} f32[16]={1,#ffc00456,2,3} -> @0", 5, AS_WRITTEN},
    {"fold_elements", "scatter_add",
     "f64[3]={1,2,#fff8000000000123} i64[16]={0,1} f64[16]={#7ff0000000000000,#fff0000000000000} "
     "-> @0",
     3, AS_WRITTEN},
    /* Wide rows are grouped on their way into a far table, if they are many. */
    {"grouped", "push_rows", "f32[4200,128] i32[4097] f32[4097,128] reduce=add -> @0", 4200,
     POWERS},
    {"grouped", "push_rows", "f32[4200,128] i32[4097] f32[4097,128] reduce=sub -> @0", 4200,
     POWERS},
    {"grouped", "push_rows", "u64[4200,64] i64[4097] u64[4097,64] reduce=sub -> @0", 4200, UNIFORM},
    {"grouped", "push_rows",
     "f64[4200,65] i32[4097] f64[4097,65] reduce=min include_self=false -> f64[4200,65]", 4200,
     UNIFORM},
    {"fold_rows", "push_rows", "f64[4200,64] i32[4096] f64[4096,64] reduce=add -> @0", 4200,
     UNIFORM},
    /* Tiles of lanes that are not worth packing, or cannot be packed; and a far tally. */
    {"lane_tiles", "gather", "f32[1024,256] i32[256,256] -> f32[256,256]", 1024, UNIFORM},
    {"lane_tiles", "gather", "f32[512,256]/[512,2] i32[512,256] -> f32[512,256]", 512, UNIFORM},
    {"tally", "scatter_add", "f16[270000] i32[70000] f16[70000] -> @0", 270000, UNIFORM},
    /* Outputs that go past the caches: rows packed and not, a write, a thin transpose, a weave. */
    {"stream", "pull_rows", "complex128[99,3] i32[349526] -> complex128[349526,3]", 99, UNIFORM},
    {"stream", "pull_rows", "f64[99,33] i32[63551] -> f64[63551,33]", 99, UNIFORM},
    {"stream", "push_rows", "complex128[3100,255] i32[3100] complex128[3100,255] -> @0", 3100,
     UNIFORM},
    {"stream", "copy", "u64[230001,7]/[1,230001] -> u64[230001,7]", 0, UNIFORM},
    {"stream", "copy", "u64[530001,3]/[1,530001] -> u64[530001,3]", 0, UNIFORM},
    /* Pooled rows do too, where much is read: in whole blocks, and in blocks that overlap. */
    {"stream", "pool_rows", "f32[25000,128] i64[25000] i64[301] -> f32[300,128]", 25000, POWERS},
    {"stream", "pool_rows",
     "f32[90000,36] i32[90000] i32[301] reduce=mean index_mode=skip -> f32[300,36]", 90000, POWERS},
    {"stream", "pool_rows", "bf16[25000,264] i32[25000] i32[301] f32[25000] -> bf16[300,264]",
     25000, POWERS},
    /* Terms from a large source are looked up twice on the way, and never past the index's end. */
    {"prefetch_twice", "pool_rows", "f32[24576,128] i64[700] i64[21] -> f32[20,128]", 24576,
     POWERS},
    {"prefetch_twice", "pool_rows",
     "f16[98304,64] i32[700]/[-3] i32[21] f16[700] index_mode=skip -> f16[20,64]", 98304, POWERS},
    {"prefetch_twice", "push_rows", "f32[4200,128] i32[24576] f32[24576,128] reduce=sub -> @0",
     4200, POWERS},
    /* Owners take narrower rows of a far table than of a near one. */
    {"owners", "push_rows", "f32[22000,24] i32[9000] f32[9000,24] reduce=add -> @0", 22000,
     SPREAD_LOW},
    /* Scattered ids are sifted by ranges: for long rows if they are spread, and enough to sample.
     */
    {"sifted_ranges", "push_rows", "f32[900,63] i64[3072] f32[3072,63] reduce=sub -> @0", 900,
     SPREAD},
    {"owners", "push_rows", "f32[900,63] i64[3071] f32[3071,63] reduce=sub -> @0", 900, SPREAD},
    {"sifted_ranges", "push_rows",
     "f32[900,63] i32[3077]/[-2] f32[3077,63] index_mode=signed -> @0", 900, SPREAD_STRAYS},
    /* For short rows, held in each way, however they crowd; but they must be much work, and each
     * range large. A saved table is put back by ranges too. */
    {"sifted_ranges", "push_rows", "f32[13000,2] i64[32768] f32[32768,2] reduce=add -> @0", 13000,
     SPREAD},
    {"!sifted_ranges", "push_rows", "f32[13000,2] i64[32767] f32[32767,2] reduce=add -> @0", 13000,
     SPREAD},
    {"!sifted_ranges", "push_rows", "f32[12000,2] i64[32768] f32[32768,2] reduce=add -> @0", 12000,
     SPREAD},
    {"sifted_ranges", "push_rows", "f32[9000,3] i64[54339] f32[54339,3] reduce=sub -> @0", 9000,
     SPREAD},
    {"sifted_ranges", "push_rows",
     "f16[9000,8] i64[73731] f16[73731,8] reduce=min include_self=false -> @0", 9000, SPREAD},
    {"sifted_ranges", "push_rows",
     "u8[90000,31] i32[15363] u8[15363,31] reduce=add index_mode=padded -> @0", 90000,
     SPREAD_STRAYS},
    {"sifted_ranges", "push_rows", "f64[20000,4] i64[15363] f64[15363,4]/[-5,1] reduce=max -> @0",
     20000, SPREAD_LOW},
    {"sifted_ranges", "push_rows",
     "u16[9000,25] i64[9603] u16[9603,25] reduce=add index_mode=clamp -> @0", 9000, SPREAD_STRAYS},
    {"sifted_ranges", "push_rows", "f32[9000,5] i32[19203] f32[19203,5] reduce=mul -> @0", 9000,
     SPREAD},
    /* For elements of a far table: carried, repeated, or fetched by their places. */
    {"sifted_ranges", "scatter_add", "f32[524290] i64[46083] f32[46083] index_mode=signed -> @0",
     524290, SPREAD_STRAYS},
    {"!sifted_ranges", "scatter_add", "f32[524289] i64[46083] f32[46083] -> @0", 524289, SPREAD},
    {"sifted_ranges", "scatter", "f32[524290] i32[46083] f32[46083] -> @0", 524290, SPREAD_LOW},
    {"sifted_ranges", "scatter", "f32[524290] i32[46083] f32[46083]/[2] reduce=max -> @0", 524290,
     SPREAD},
    {"sifted_ranges", "scatter_fill", "f64[262146] i64[46083] value=7 -> @0", 262146, SPREAD},
    {"sifted_ranges", "scatter", "complex128[131074] i64[23043] complex128[23043] -> @0", 131074,
     SPREAD},
    {"!sifted_ranges", "scatter", "u16[1048580] i32[57603] u16[57603] -> @0", 1048580, SPREAD},
    /* The same with terms that are widened. */
    {"sifted_ranges", "scatter_add", "f64[262146] i64[46083] f32[46083] -> @0", 262146, SPREAD},
    {"ranges", "scatter_add", "f32[9000] i64[36864] bf16[36864] -> @0", 9000, STRAYS},
    {"sifted_ranges", "push_rows", "f32[900,63] i64[3072] f16[3072,63] reduce=add -> @0", 900,
     SPREAD},
    /* Ranges of ids that ascend take turns, if their rows are too many for the caches. */
    {"ranges_in_turns", "push_rows", "f64[900,64] i32[49152] f64[49152,64] reduce=add -> @0", 900,
     STRAYS},
    {"!ranges_in_turns", "push_rows", "f64[900,64] i32[49151] f64[49151,64] reduce=add -> @0", 900,
     IN_ORDER},
    /* Lone terms among longer segments, in rows of under a vector and of several. */
    {"lone_terms", "push_rows", "bf16[9000,9] i32[9000] bf16[9000,9] reduce=add -> @0", 9000,
     POWERS},
    {"lone_terms", "push_rows", "f16[900,77] i64[900] f16[900,77] reduce=sub -> @0", 900, POWERS},
    /* A long index is checked in several places at once. */
    {"check_indices", "scatter_fill", "u8[90000] i64[16384] value=7 -> @0", 90000, UNIFORM},
    {"check_indices", "scatter_fill", "u8[90000] i64[16383] value=7 -> @0", 90000, UNIFORM},
    /* Short rows, held in each way, into a cached table and a larger one; indices that are not
     * plain slots among them; and the sizes just outside. */
    {"fold_short_rows", "push_rows", "f32[900,2] i64[32] f32[32,2] reduce=add -> @0", 900, UNIFORM},
    {"fold_short_rows", "push_rows", "f32[30000,3] i32[3001] f32[3001,3] reduce=sub -> @0", 30000,
     POWERS},
    {"fold_short_rows", "push_rows", "f16[99,8] i64[3001]/[-2] f16[3001,8] reduce=min -> @0", 99,
     POWERS},
    {"fold_short_rows", "push_rows",
     "u8[99,31] i32[3072] u8[3072,31] reduce=add index_mode=signed -> @0", 99, STRAYS},
    {"fold_short_rows", "push_rows",
     "f64[9000,4] i64[3001] f64[3001,4] reduce=max index_mode=skip -> @0", 9000, POWERS},
    {"fold_short_rows", "push_rows",
     "u16[99,17] i64[3001] u16[3001,17]/[20,1] reduce=max include_self=false -> @0", 99, UNIFORM},
    {"fold_short_rows", "push_rows", "f32[5000,16] i64[3001] f32[3001,16] reduce=add -> @0", 5000,
     POWERS},
    {"fold_rows", "push_rows", "f32[900,2] i64[31] f32[31,2] reduce=add -> @0", 900, UNIFORM},
    {"fold_rows", "push_rows", "u8[99,7] i64[3001] u8[3001,7] reduce=add -> @0", 99, UNIFORM},
    {"fold_rows", "push_rows", "u8[99,65] i64[3001] u8[3001,65] reduce=add -> @0", 99, IN_ORDER},
    /* An index that ascends is shared by ranges: for elements, short rows and long ones, and for
     * rows that would be grouped. Strays fall in other ranges, wrap around, or are ignored. */
    {"ranges", "scatter_add", "f32[9000] i64[36864] f32[36864] -> @0", 9000, IN_ORDER},
    {"ranges", "scatter_add", "f32[9000] i32[36864] f32[36864] index_mode=signed -> @0", 9000,
     STRAYS},
    {"ranges", "scatter", "u16[9000] i64[36864] u16[36864] -> @0", 9000, STRAYS},
    {"ranges", "scatter_fill", "f64[90000] i32[36864] value=7 -> @0", 90000, STRAYS},
    {"ranges", "push_rows", "f32[900,3] i32[36864] f32[36864,3] reduce=add -> @0", 900, IN_ORDER},
    {"ranges", "push_rows", "f32[900,3] i64[36864] f32[36864,3] reduce=add index_mode=padded -> @0",
     900, STRAYS},
    {"ranges", "push_rows",
     "bf16[99,77] i64[3840] bf16[3840,77] reduce=min include_self=false -> @0", 99, STRAYS},
    {"ranges", "push_rows", "f32[99,37] i32[3840] f32[3840,37] -> f32[99,37]", 99, STRAYS},
    {"ranges", "push_rows", "f32[4200,128] i32[23040] f32[23040,128] reduce=sub -> @0", 4200,
     STRAYS},
    /* Not if a few slots have it all, or the table runs backwards. */
    {"owners", "push_rows", "f32[4,64] i32[3840] f32[3840,64] reduce=add -> @0", 4, IN_ORDER},
    {"owners", "push_rows", "f32[99,64]/[-64,1] i32[3840] f32[3840,64] reduce=add -> @0", 99,
     IN_ORDER},
    /* Long rows are assigned by one thread up to twice the usual size. */
    {"owners", "push_rows", "f32[999,256] i32[256] f32[256,256] -> @0", 999, UNIFORM},
    {"write_rows", "push_rows", "f32[999,256] i32[255] f32[255,256] -> @0", 999, UNIFORM},
    /* An index, and offsets, of stride 0. */
    {"pool", "pool_rows", "f32[3,2]={1,2,3,4,5,6} i64[5]/[0]={2} i64[3]={0,2,5} -> f32[2,2]", 3,
     AS_WRITTEN},
    {"pool", "pool_rows", "f32[3,2]={1,2,3,4,5,6} i64[5]={2} i64[3]/[0]={4} -> f32[2,2]", 3,
     AS_WRITTEN},
    {0}};

/* One lane is grouped if its entries are many, and so are the threads: 6, or for single elements
 * up to 24, by the size of the table. */
static const aimed_call for_five_threads[] = {
    {"fold_short_rows", "push_rows", "f32[900,3] i32[32768] f32[32768,3] reduce=add -> @0", 900,
     POWERS},
    {"sifted_ranges", "push_rows", "f32[900,63] i32[32768] f32[32768,63] reduce=add -> @0", 900,
     SPREAD},
    {0}};

static const aimed_call for_six_threads[] = {
    {"partitioned_rows", "push_rows", "f32[900,3] i32[32768] f32[32768,3] reduce=add -> @0", 900,
     POWERS},
    {"fold_short_rows", "push_rows", "f32[900,3] i32[32767] f32[32767,3] reduce=add -> @0", 900,
     POWERS},
    {"partitioned_rows", "push_rows",
     "f32[900,63]/[-63,1] i64[32768] f32[32768,63]/[-64,1] reduce=sub index_mode=skip -> @0", 900,
     POWERS},
    {"partitioned_rows", "scatter_nd",
     "u16[30,30,5] i64[32768,2] u16[32768,5] reduce=min include_self=false -> @0", 30, UNIFORM},
    {"grouped", "push_rows", "f32[900,64] i32[32768] f32[32768,64] reduce=sub -> @0", 900, UNIFORM},
    {"grouped", "scatter_nd",
     "u16[30,30,128] i64[32768,2] u16[32768,128] reduce=min include_self=false -> @0", 30, UNIFORM},
    {"partitioned", "scatter_add", "f32[524290] i64[40000] f32[40000] -> @0", 524290, UNIFORM},
    {"fold_elements", "scatter_add", "f32[524289] i64[40000] f32[40000] -> @0", 524289, UNIFORM},
    {"ranges", "scatter_add", "f32[600000] i64[36000] f32[36000] -> @0", 600000, STRAYS},
    {0}};

static const aimed_call for_twelve_threads[] = {
    {"partitioned", "scatter_add", "f32[8193] i32[40000] f32[40000] index_mode=signed -> @0", 8193,
     PHASES},
    {"fold_elements", "scatter_add", "f32[8192] i32[40000] f32[40000] -> @0", 8192, PHASES},
    {0}};

static const aimed_call for_segments[] = {
    /* Bags on both sides of the most that a list holds, and that a tile holds of a wide row, after
     * more empty ones than a list has room for. The rows have strips of every kind. */
    {"extremes", "segment_arg", "f32[99,21] i64[601] i64[3100] -> f32[600,21] i64[600,21]", 99,
     POWERS},
    {"extremes", "segment_arg",
     "u8[99,169] i32[41] i32[3100] reduce=min index_mode=skip -> u8[40,169] i64[40,169]", 99,
     POWERS},
    {"extremes", "segment_arg", "f64[3100,12] i64[601] -> f64[600,12] i64[600,12]", 0, POWERS},
    {"logsumexp", "segment_reduce",
     "f32[99,141] i32[601] i32[3100] reduce=logsumexp index_mode=skip -> f32[600,141]", 99, POWERS},
    {"softmax_ungrouped", "segment_softmax", "f32[3500,21] i64[3500] size=900 -> f32[3500,21]", 900,
     POWERS},
    {"softmax_ungrouped", "segment_softmax",
     "f64[3500,136] i32[3500] size=99 log=true -> f64[3500,136]", 99, POWERS},
    {"matches", "pool_matches",
     "f32[2,141]={1,2,3} i32[3100]={0,1,1} i32[4]={0,256,513,3100} f32[3,141]={1,2} "
     "f32[2,141]={0.1,0.7,3} -> f32[3,141]",
     2, AS_WRITTEN},
    /* Threads share a bag from the least size on, and if it has over half of one's work. */
    {"shared_bag", "segment_arg", "f32[32768] i64[2] -> f32[1] i64[1]", 0, UNIFORM},
    {"!shared_bag", "segment_arg", "f32[32767] i64[2] -> f32[1] i64[1]", 0, UNIFORM},
    {"shared_bag", "segment_arg",
     "u8[29993,8] i64[8]={0,5001,9200,13400,17600,21800,26000,29993} -> u8[7,8] i64[7,8]", 0,
     OFFSETS_AS_WRITTEN},
    {"!shared_bag", "segment_arg",
     "u8[29993,8] i64[8]={0,5000,9200,13400,17600,21800,26000,29993} -> u8[7,8] i64[7,8]", 0,
     OFFSETS_AS_WRITTEN},
    {"shared_bag", "segment_arg",
     "f16[9,133] i32[5]={0,3,3,9,266} i32[266] -> f16[4,133] i64[4,133]", 9, OFFSETS_AS_WRITTEN},
    {"!shared_bag", "segment_arg",
     "f16[9,133] i32[5]={0,3,3,9,265} i32[265] -> f16[4,133] i64[4,133]", 9, OFFSETS_AS_WRITTEN},
    /* The first NaN wins among the parts too, and a part that is all skipped has no say. */
    {"shared_bag", "segment_arg",
     "f32[9000,4]={1,#ffc00001,2,3,nan} i64[2]={0,9000} -> f32[1,4] i64[1,4]", 0, AS_WRITTEN},
    {"shared_bag", "segment_arg",
     "f32[2,4]={-inf} i64[2]={0,9000} i64[9000]={-1} index_mode=skip -> f32[1,4] i64[1,4]", 2,
     AS_WRITTEN},
    /* Their weights go in one round, in one term more, and in several; some are skipped. */
    {"shared_bag", "segment_softmax", "f32[32768,4] i64[32768] size=1 -> f32[32768,4]", 1, UNIFORM},
    {"shared_bag", "segment_softmax", "f32[32769,4] i32[32769] size=1 log=true -> f32[32769,4]", 1,
     UNIFORM},
    {"shared_bag", "segment_softmax", "bf16[9000,53] i32[9000] size=2 -> bf16[9000,53]", 2,
     UNIFORM},
    {"shared_bag", "segment_reduce",
     "f64[99,13] i64[2] i64[20000] reduce=logsumexp index_mode=skip -> f64[1,13]", 99, UNIFORM},
    /* A few bags have their rows cut instead, if those are wide enough. */
    {"strips_of_cut_rows", "segment_softmax", "f32[700,129] i64[700] size=1 -> f32[700,129]", 1,
     UNIFORM},
    {"shared_bag", "segment_softmax", "f32[700,128] i64[700] size=1 -> f32[700,128]", 1, UNIFORM},
    {"!strips_of_cut_rows", "segment_softmax", "f32[700,64] i64[700] size=1 -> f32[700,64]", 1,
     UNIFORM},
    /* The terms of a min or max are shared, unless they may be skipped or the row can be cut. */
    {"shared_bag", "segment_reduce", "f16[40000] i32[4]={0,9,32777,40000} reduce=min -> f16[3]", 0,
     OFFSETS_AS_WRITTEN},
    {"!shared_bag", "segment_reduce", "f16[40000] i32[4]={0,9,32776,40000} reduce=min -> f16[3]", 0,
     OFFSETS_AS_WRITTEN},
    {"shared_bag", "segment_reduce",
     "u8[999,255] i64[3]={0,9,900} i64[900] reduce=max -> u8[2,255]", 999, OFFSETS_AS_WRITTEN},
    {"heavy_bag", "segment_reduce", "u8[999,256] i64[3]={0,9,900} i64[900] reduce=max -> u8[2,256]",
     999, OFFSETS_AS_WRITTEN},
    {"heavy_bag", "segment_reduce",
     "f32[2,4]={-1} i64[2]={0,9000} i64[9000]={-1} reduce=max index_mode=skip -> f32[1,4]", 2,
     AS_WRITTEN},
    {"heavy_bag", "segment_reduce", "f32[70000] i64[4]={0,33000,33001,70000} reduce=mean -> f32[3]",
     0, OFFSETS_AS_WRITTEN},
    {"heavy_bag", "pool_rows",
     "f32[99,5,24] i64[900] i64[5]={0,9,9,99,900} f32[900,5] -> f32[4,5,24]", 99,
     OFFSETS_AS_WRITTEN},
    /* Heads are joined if they are whole vectors and short: in each size of block, in blocks that
     * overlap, and in a row that takes two passes. */
    {"pool_heads", "pool_rows", "f32[99,3,8] i32[700] i32[41] f32[700,3] -> f32[40,3,8]", 99,
     POWERS},
    {"pool_heads", "pool_rows",
     "f32[99,4,32] i64[700] i64[41] f32[700,4]/[1,700] index_mode=skip -> f32[40,4,32]", 99,
     POWERS},
    {"pool_heads", "pool_rows", "f64[99,19,60] i64[200] i64[41] f64[200,19] -> f64[40,19,60]", 99,
     POWERS},
    {"!pool_heads", "pool_rows", "f64[99,3,64] i64[200] i64[41] f64[200,3] -> f64[40,3,64]", 99,
     POWERS},
    {"!pool_heads", "pool_rows", "f32[99,3,12] i64[200] i64[41] f32[200,3] -> f32[40,3,12]", 99,
     POWERS},
    /* Offsets that threads check, and one fewer. */
    {"pool_runs", "segment_reduce", "f32[999] i32[32769] -> f32[32768]", 0, UNIFORM},
    {"pool_runs", "segment_reduce", "f32[999] i32[32768] -> f32[32767]", 0, UNIFORM},
    /* One chain short of a full list, and a full one. The least terms that take vectors. */
    {"chains_by_vectors", "dot_rows", "f32[99,4] i64[319] f32[99,4] i32[319] -> f32[319]", 99,
     UNIFORM},
    {"chains_by_vectors", "dot_rows", "f16[99,7] i64[320] f16[99,7] i32[320] -> f16[320]", 99,
     UNIFORM},
    {"chains_by_elements", "dot_rows", "f32[99,7,3] i64[320] f32[99,7,3] i32[320] -> f32[320,7]",
     99, UNIFORM},
    /* A cast goes past the caches from the least size on, and in runs of the least length. */
    {"stream", "cast", "u8[1572864] dtype=f64 -> f64[1572864]", 0, UNIFORM},
    {"!stream", "cast", "u8[1572863] dtype=f64 -> f64[1572863]", 0, UNIFORM},
    {"stream", "cast", "f16[49152,32]/[0,2] dtype=u64 -> u64[49152,32]/[33,1]", 0, UNIFORM},
    {"!stream", "cast", "f16[51000,31]/[0,2] dtype=u64 -> u64[51000,31]/[33,1]", 0, UNIFORM},
    {"mark_dense", "nonzero", "bool[64] -> i64[64] i64[]", 0, UNIFORM},
    {"mark_strided", "nonzero", "bool[63] -> i64[63] i64[]", 0, UNIFORM},
    {0}};

static const aimed_call for_a_gpu[] = {
    /* A hot key is peeled off, kept for the next tile and dropped. Crowded keys outlast the rounds
     * and are scanned for, and over enough tiles the rounds restart. */
    {"lane_buckets", "scatter_add", "f32[64,1000] i32[64,8192] f32[64,8192] axis=1 -> @0", 1000,
     PHASES},
    /* A warp's duplicates take turns. The rounds restart there too, and where the last one wins. */
    {"warp_buckets", "scatter_add", "f32[2048,520] i32[2048,132] f32[2048,132] axis=1 -> @0", 520,
     PHASES},
    {"warp_buckets", "scatter_add",
     "f32[1536,64] i32[1536,8448]/[0,1] f32[1536,8448]/[0,1] axis=1 -> @0", 64, PHASES},
    {"lane_buckets", "scatter", "u8[64,1000] i32[64,270000]/[0,1] u8[64,270000]/[0,1] axis=1 -> @0",
     1000, PHASES},
    /* Segments and bags on both sides of each class's bound, and a long bag that is all skipped. */
    {"fold_by_owners", "push_rows", "f32[99,40] i32[12500] f32[12500,40] reduce=add -> @0", 99,
     POWERS},
    {"fold_by_owners", "push_rows", "f16[99,37] i64[12500] f16[12500,37] reduce=mean -> @0", 99,
     POWERS},
    {"fold_chunks_by_owners", "push_rows", "f64[99,2] i32[30000] f64[30000,2] reduce=add -> @0", 99,
     POWERS},
    {"group_in_chunks", "push_rows", "bf16[99,40] i32[30000] bf16[30000,40] reduce=mean -> @0", 99,
     POWERS},
    {"fold_vectors", "pool_rows", "bf16[99,40] i32[12285] i32[41] f32[12285] -> bf16[40,40]", 99,
     POWERS},
    {"fold_scalars", "pool_rows",
     "f32[99,37] i64[12285] i64[41] reduce=mean index_mode=skip -> f32[40,37]", 99, POWERS},
    {"team_packs", "segment_arg", "f32[99,44] i64[41] i64[12285] -> f32[40,44] i64[40,44]", 99,
     POWERS},
    {"team_packs", "segment_arg",
     "u8[99,3,96] i32[41] i32[12285] reduce=min index_mode=skip -> u8[40,3,96] i64[40,3,96]", 99,
     POWERS},
    {"team_columns", "segment_arg", "f64[99,3] i64[41] i64[12285] -> f64[40,3] i64[40,3]", 99,
     POWERS},
    {"team_columns", "segment_softmax", "f32[12285,3] i64[12285] size=40 -> f32[12285,3]", 40,
     POWERS},
    {"team_packs", "segment_softmax", "f32[12285,4] i64[12285] size=40 -> f32[12285,4]", 40,
     POWERS},
    {"team_packs", "pool_matches",
     "f16[2,44]={1,2,3} i32[3100]={0,1,1} i32[7]={0,32,65,321,578,578,3100} f16[6,44]={1,2} "
     "f16[2,44]={0.1,0.7,3} -> f16[6,44]",
     2, AS_WRITTEN},
    /* The fewest terms among which bags are cut, and one fewer. The longest bag that stays whole,
     * and one with a last piece of one term. */
    {"cut_bags", "segment_reduce",
     "f32[65536,3] i32[5]={0,8192,16385,16385,65536} reduce=min -> f32[4,3]", 0,
     OFFSETS_AS_WRITTEN},
    {"!cut_bags", "segment_reduce", "f32[65535,3] i32[3]={0,9,65535} reduce=min -> f32[2,3]", 0,
     OFFSETS_AS_WRITTEN},
    {"cut_bags", "pool_rows", "u8[99,37] i64[70000] i64[41] index_mode=skip -> u8[40,37]", 99,
     POWERS},
    {"cut_bags", "pool_rows",
     "bf16[9999,5] i32[70000] i32[3]={7,30000,70000} reduce=max -> bf16[2,5]", 9999,
     OFFSETS_AS_WRITTEN},
    {"cut_bags", "segment_arg",
     "f16[9999,44] i32[4]={0,8193,8200,70000} i32[70000] -> f16[3,44] i64[3,44]", 9999,
     OFFSETS_AS_WRITTEN},
    {"cut_bags", "segment_arg",
     "u8[99,3] i64[3]={5,9000,70000} i64[70000] reduce=min index_mode=skip -> u8[2,3] i64[2,3]", 99,
     OFFSETS_AS_WRITTEN},
    /* Their softmax: with more pieces than a block has threads, and with several strips. */
    {"cut_bags", "segment_softmax", "f32[600000,1] i32[600000] size=2 -> f32[600000,1]", 2,
     UNIFORM},
    {"cut_bags", "segment_softmax", "f64[70000,3] i64[70000] size=5 log=true -> f64[70000,3]", 5,
     UNIFORM},
    {"cut_bags", "segment_reduce",
     "bf16[99,36] i32[3]={0,30000,70000} i32[70000] reduce=logsumexp index_mode=skip -> bf16[2,36]",
     99, OFFSETS_AS_WRITTEN},
    /* Its sum meets ties under each exponent from 2^12 on, or stays 0. */
    {"cut_bags", "segment_softmax",
     "f64[200000,2]={0,-inf,-0x1p-36,-inf,-0x1p-38,-inf,-0x1p-37,-inf,-0x3p-38,-inf,-0x1p-39,-inf,"
     "-0x1p-41,-inf,-0x1p-40,-inf,-0x3p-36,-inf} i32[200000]={0} size=1 -> f64[200000,2]",
     1, AS_WRITTEN},
    /* The fewest bags that are first written as empty, one fewer, and one term too many. */
    {"sparse_bags", "pool_rows", "f32[99,4] i32[32768] i32[65537] -> f32[65536,4]", 99, POWERS},
    {"!sparse_bags", "pool_rows", "f32[99,4] i32[9000] i32[65536] -> f32[65535,4]", 99, POWERS},
    {"!sparse_bags", "pool_rows", "f32[99,4] i32[32769] i32[65537] -> f32[65536,4]", 99, POWERS},
    {"sparse_bags", "segment_arg", "f32[99,3] i64[70001] i64[9000] -> f32[70000,3] i64[70000,3]",
     99, POWERS},
    {"sparse_bags", "segment_reduce",
     "f32[99,4] i64[70001] i64[9000] reduce=logsumexp -> f32[70000,4]", 99, POWERS},
    /* Among such bags, some are cut. */
    {"sparse_bags", "pool_rows", "f32[99,4] i32[65536] i32[131073] reduce=max -> f32[131072,4]", 99,
     POWERS},
    {"sparse_bags", "segment_arg",
     "f32[99,4] i32[131073] i32[65536] -> f32[131072,4] i64[131072,4]", 99, POWERS},
    {"sparse_bags", "segment_reduce",
     "f64[99,3] i32[131073] i32[65536] reduce=logsumexp -> f64[131072,3]", 99, POWERS},
    /* Bands, of which the last is narrower: with the fewest reads and the most rows, and past them.
     */
    {"cached_bands", "pool_rows",
     "f32[140000,72] i32[560000] i32[50001] f32[560000] -> f32[50000,72]", 140000, UNIFORM},
    {"!cached_bands", "pool_rows", "f32[140000,72] i32[559999] i32[50001] -> f32[50000,72]", 140000,
     UNIFORM},
    {"cached_bands", "pool_rows",
     "f64[262144,33] i32[1048576] i32[90001] reduce=max -> f64[90000,33]", 262144, UNIFORM},
    {"!cached_bands", "pool_rows", "f64[262145,32] i32[1048580] i32[90001] -> f64[90000,32]",
     262145, UNIFORM},
    /* The most entries for one launch, and one more; all with one owner, or each with its own. */
    {"fold_by_owners", "push_rows", "bf16[1,120] i64[16384] bf16[16384,120] reduce=add -> @0", 1,
     UNIFORM},
    {"fold_by_owners", "push_rows",
     "f32[900000,2] i64[16384] f32[16384,2] reduce=add -> f32[900000,2]", 900000, PHASES},
    {"fold_by_owners", "push_rows",
     "f32[3000,768] i32[1300] f32[1300,768] reduce=max include_self=false -> @0", 3000, PHASES},
    {"assign_by_owners", "scatter", "f32[32,9000] i64[32,512] f32[32,512] axis=1 -> @0", 9000,
     PHASES},
    {"fill_by_owners", "scatter_fill", "f32[32,9000] i64[32,512] axis=1 value=7 -> @0", 9000,
     UNIFORM},
    {"group_in_chunks", "push_rows", "bf16[1,300] i64[16385] bf16[16385,300] reduce=add -> @0", 1,
     UNIFORM},
    {"claim_hashed", "scatter", "f32[32,9000] i64[32,513] f32[32,513] axis=1 -> @0", 9000, PHASES},
    /* Groups of lanes, of which the last is smaller; and the most entries that have none. */
    {"fold_by_owners", "scatter",
     "bf16[37,9000] i32[37,56] bf16[37,56] axis=1 reduce=add index_mode=signed -> @0", 9000,
     STRAYS},
    {"assign_by_owners", "scatter",
     "u8[37,9000] i64[37,56] u8[37,56] axis=1 index_mode=padded -> @0", 9000, STRAYS},
    {"fold_by_owners", "scatter_add", "f32[37,9000] i64[37,56] f32[37,56] axis=1 -> @0", 9000,
     PHASES},
    {"fold_by_owners", "scatter_add", "f32[23,9000] i64[23,89] f32[23,89] axis=1 -> @0", 9000,
     PHASES},
    /* So many keys have one owner that its table overflows. */
    {"fold_by_owners", "push_rows", "f32[900000,4] i64[9000] f32[9000,4] reduce=add -> @0", 900000,
     ONE_HASH},
    {"assign_by_owners", "scatter", "u16[900000] i32[9000] u16[9000] -> @0", 900000, ONE_HASH},
    /* The owners of chunks have several tiles: of values that are carried, and of rows in each unit
     * up to the longest. */
    {"fold_chunks_by_owners", "scatter_add",
     "f32[3000] i32[200000] f32[200000] index_mode=skip -> @0", 3000, PHASES},
    {"fold_chunks_by_owners", "scatter", "f32[300000] i64[200000] f32[200000] reduce=sub -> @0",
     300000, PHASES},
    {"fold_chunks_by_owners", "scatter", "f16[9000] i32[90000] f16[90000] reduce=mean -> @0", 9000,
     IN_ORDER},
    {"fold_chunks_by_owners", "push_rows", "f32[9000,8] i64[90000] f32[90000,8] reduce=sub -> @0",
     9000, PHASES},
    {"fold_chunks_by_owners", "push_rows",
     "u8[9000,7] i64[90000] u8[90000,7] reduce=min include_self=false -> @0", 9000, PHASES},
    {"fold_chunks_by_owners", "push_rows",
     "bf16[9000,16] i64[90000] bf16[90000,16] reduce=add -> @0", 9000, PHASES},
    {"group_in_chunks", "push_rows", "f32[9000,9] i64[90000] f32[90000,9] reduce=sub -> @0", 9000,
     PHASES},
    {"assign_chunks_by_owners", "scatter", "u16[300000] i32[200000] u16[200000] -> @0", 300000,
     PHASES},
    /* Their slices come in more than one window. */
    {"fold_chunks_by_owners", "scatter_add", "f32[9000] i32[17000000] f32[17000000] -> @0", 9000,
     UNIFORM},
    /* The most keys for each entry that a table is kept for, and one more. Those owners sort: more
     * entries than their shared memory holds, and the most that they take. */
    {"fold_chunks_by_owners", "scatter_add", "f32[320000] i32[20000] f32[20000] -> @0", 320000,
     UNIFORM},
    {"sort_in_chunks", "scatter_add", "f32[320001] i32[20000] f32[20000] -> @0", 320001, PHASES},
    {"sort_in_chunks", "scatter_add", "f16[9000000] i32[262144] f16[262144] -> @0", 9000000,
     PHASES},
    {"sort_keys", "scatter_add", "f16[9000000] i32[262145] f16[262145] -> @0", 9000000, UNIFORM},
    /* Owners of ranges: with one key and with many tiles, and at the most keys and entries. */
    {"order_in_chunks", "group_index", "i32[90000] size=1 -> i32[90000] i32[2]", 1, UNIFORM},
    {"order_in_chunks", "group_index", "i64[90000] size=4096 -> i64[90000] i64[4097]", 4096,
     PHASES},
    {"order_in_chunks", "group_index", "i32[9000] size=4194304 -> i32[9000] i32[4194305]", 4194304,
     UNIFORM},
    {"write_groups", "group_index", "i32[9000] size=4194305 -> i32[9000] i32[4194306]", 4194305,
     UNIFORM},
    {"order_in_chunks", "group_index", "i32[4194304] size=9000 -> i32[4194304] i32[9001]", 9000,
     IN_ORDER},
    {"write_groups", "group_index", "i32[4194305] size=9000 -> i32[4194305] i32[9001]", 9000,
     UNIFORM},
    /* Helpers share crowded owners: among the fewest entries, with parts that are empty, and with
     * several keys of one owner. */
    {"order_in_chunks", "group_index", "i32[300000] size=7 -> i32[300000] i32[8]", 7, UNIFORM},
    {"order_in_chunks", "group_index", "i32[32768] size=50000 -> i32[32768] i32[50001]", 50000,
     PHASES},
    {"order_in_chunks", "group_index",
     "i64[900000]={1999999,5,1500000,1999999,700001,1999998,5} size=2000000 -> i64[900000] "
     "i64[2000001]",
     2000000, AS_WRITTEN},
    {"order_in_chunks", "group_index", "i32[900000] size=70000 -> i32[900000] i32[70001]", 70000,
     POWERS},
    {"group_in_chunks", "push_rows", "f32[70000,9] i32[900000] f32[900000,9] reduce=add -> @0",
     70000, PHASES},
    /* Products have no owners that fold. */
    {"group_in_chunks", "push_rows", "f32[99,4] i32[900] f32[900,4] reduce=mul -> @0", 99, POWERS},
    /* A float's extremes are swapped in, while many terms contend for a slot. */
    {"swap_vectors", "push_rows", "f32[9000,8] i64[200000] f32[200000,8] reduce=min -> @0", 9000,
     PHASES},
    {"swap_scalars", "scatter",
     "f64[90000] i32[200000] f64[200000] reduce=max include_self=false -> @0", 90000, PHASES},
    /* The most units that have a thread each, and one more. */
    {"move_units", "pull_rows", "u8[99,16] i32[131072] -> u8[131072,16]", 99, UNIFORM},
    {"move_elements", "pull_rows", "u8[99,16] i32[131073] -> u8[131073,16]", 99, UNIFORM},
    {"move_rows", "pull_rows", "u8[99,3] i32[43691] -> u8[43691,3]", 99, UNIFORM},
    /* More long segments, and more short ones, than there are blocks for. */
    {"fold_scalars", "push_rows", "f32[1000,17] i32[300000] f32[300000,17] reduce=add -> @0", 1000,
     UNIFORM},
    {"fold_scalars", "push_rows", "f32[40000,37] i32[80000] f32[80000,37] reduce=add -> @0", 40000,
     UNIFORM},
    /* Long lanes are claimed in ranges: whole, and with a last range that is shorter. */
    {"claim_in_shared", "scatter", "u8[33,70001] i32[33,7500] u8[33,7500] axis=1 -> @0", 70001,
     PHASES},
    {"claim_table", "scatter", "u8[16,70001] i32[16,7500] u8[16,7500] axis=1 -> @0", 70001, PHASES},
    /* Buckets that fill a lesser GPU's shared memory. */
    {"lane_buckets", "scatter", "f32[40960,8] i32[40960,2] f32[40960,2] axis=1 reduce=add -> @0", 8,
     UNIFORM},
    {"lane_buckets", "scatter", "f64[40960,8] i32[40960,2] f64[40960,2] axis=1 reduce=mean -> @0",
     8, UNIFORM},
    /* Rows of odd length start and end at every place in a vector. */
    {"gather_lanes", "gather", "u8[128,2049] i32[128,1100] axis=1 -> u8[128,1100]", 2049, UNIFORM},
    {"gather_lanes", "gather", "f64[128,6145] i32[128,4200] axis=1 -> f64[128,4200]", 6145,
     UNIFORM},
    {"fill_lanes", "scatter_fill", "u8[128,2049] i32[128,1100] axis=1 value=7 -> @0", 2049,
     UNIFORM},
    {"fill_lanes", "scatter_fill", "f32[128,4099] i32[128,300] axis=1 value=7 -> @0", 4099,
     UNIFORM},
    {"copy_shifted", "copy", "u8[64,301]/[302,1] -> u8[64,301]", 0, UNIFORM},
    {"test_vectors", "scalar_bool", "u8[64,259]/[260,1] op=gt scalar=99 -> bool[64,259]", 0,
     UNIFORM},
    {"choose_vectors", "where", "bool[64,259]/[260,1] f16[64,259] f16[64,1] -> f16[64,259]", 0,
     UNIFORM},
    {0}};

/* These take a route that would not be the fastest at their size. */
static const aimed_call for_buckets_of_keys[] = {
    {"partition_buckets", "scatter_add", "f32[32768] i32[65536] f32[65536] -> @0", 32768, PHASES},
    {"partition_buckets", "scatter", "f64[32768] i64[65536] f64[65536] reduce=mean -> @0", 32768,
     PHASES},
    {"partition_buckets", "scatter_add", "bf16[32768] i32[65536] bf16[65536] index_mode=skip -> @0",
     32768, PHASES},
    /* Buckets of a few keys have no rounds. A lone key is hot, until a tile is mostly skipped. */
    {"partition_buckets", "scatter_add", "f32[2000] i32[65536] f32[65536] -> @0", 2000, PHASES},
    {"partition_buckets", "scatter_add", "f32[2] i32[65536] f32[65536] index_mode=skip -> @0", 2,
     PHASES},
    {0}};

static const aimed_call for_a_global_sort[] = {
    {"sort_keys", "push_rows", "f64[99,3] i32[30000] f64[30000,3] reduce=add -> @0", 99, POWERS},
    {0}};

static const aimed_call for_the_last_writer[] = {
    /* These keys all hash to the last cell, so their probes wrap around. */
    {"claim_hashed", "scatter", "u8[200] i32[4]={18,24,46,18} u8[4]={1,2,3,4} -> @0", 200,
     AS_WRITTEN},
    {0}};

static const struct {
  dop_device_type device;
  int32_t threads;
  const aimed_call *aims;
  const char *gpu_route;
} lists[] = {{DOP_DEVICE_CPU, 3, for_the_cpu, NULL},
             {DOP_DEVICE_CPU, 3, for_segments, NULL},
             {DOP_DEVICE_CPU, 5, for_five_threads, NULL},
             {DOP_DEVICE_CPU, 6, for_six_threads, NULL},
             {DOP_DEVICE_CPU, 12, for_twelve_threads, NULL},
             {DOP_DEVICE_CUDA, 1, for_a_gpu, NULL},
             {DOP_DEVICE_CUDA, 1, for_buckets_of_keys, "buckets_of_keys"},
             {DOP_DEVICE_CUDA, 1, for_a_global_sort, "sorted"},
             {DOP_DEVICE_CUDA, 1, for_the_last_writer, "last_writer"}};

/* NULL if the call has none. */
static const array *offsets_of(const call *c) {
  for (int i = 0; i < c->input_count; i++) {
    if (terms_under_offsets(c, i) >= 0) return &c->operands[i];
  }
  return NULL;
}

/* Anything if the call has none. */
static const array *index_of(const call *c) {
  if (c->input_count == 1) return &c->operands[0];
  return &c->operands[offsets_of(c) == &c->operands[1] ? 2 : 1];
}

static void fill(draw *d, const call *c, const aimed_call *aim) {
  const array *index = index_of(c);
  const array *offsets = offsets_of(c);
  unsigned char *written =
      aim->filling == OFFSETS_AS_WRITTEN && offsets ? pack_elements(offsets, offsets->span) : NULL;
  if (aim->filling != AS_WRITTEN) fill_plainly(d, c, aim->index_limit);
  if (written) memcpy(offsets->span, written, span_bytes(offsets));
  free(written);
  if (aim->filling == POWERS && offsets) {
    bag_by_powers(offsets, terms_under_offsets(c, (int)(offsets - c->operands)));
  }
  if (aim->filling == POWERS && !offsets) crowd_by_powers(d, index, aim->index_limit);
  if (aim->filling == PHASES) crowd_in_phases(d, index, aim->index_limit);
  if (aim->filling == ONE_HASH) crowd_one_hash(index, aim->index_limit);
  if (aim->filling == IN_ORDER || aim->filling == STRAYS)
    crowd_in_order(d, index, aim->index_limit);
  if (aim->filling == SPREAD || aim->filling == SPREAD_STRAYS)
    spread_evenly(index, aim->index_limit);
  if (aim->filling == SPREAD_LOW) spread_evenly(index, aim->index_limit / 4);
  if (aim->filling == STRAYS || aim->filling == SPREAD_STRAYS) {
    add_strays(d, index, index_mode_of(c) == STRICT ? 0 : -aim->index_limit, aim->index_limit);
  }
  if (index_mode_of(c) == SKIP) skip_stretches(index);
}

/* A GPU runs it both ways. The CPU runs it on each instruction set. */
static void check_call(report *tally, rig *r, const sample *what, const char *path, int sets) {
  stage s = open_stage(r, &what->call);
  for (int turn = 0; turn < (is_cuda(r) ? 2 : sets); turn++) {
    const calling way = (calling)((what->number + turn) % 2);
    if (!is_cuda(r)) set_instruction_set(r->queue, turn);
    place(&s, (placement){.separate = turn == 1, .poison = 0xff});
    begin_run(what, &s, "%s, %s", calling_name(way),
              is_cuda(r) ? "CUDA" : instruction_set_name(turn));
    bool passed = launch_and_judge(&s, way);
    const bool avoids = path && *path == '!';
    if (passed && path &&
        has_path(s.paths, (dop_device_type)r->device.type, path + avoids) == avoids)
      passed =
          complain(&s, avoids ? "it now reaches %s" : "it no longer reaches %s", path + avoids);
    end_run(tally, passed);
  }
  close_stage(&s);
}

static void check_aim(report *tally, rig *r, sample *what, const aimed_call *aim, int sets) {
  /* A GPU's checker would take minutes over more. */
  enum { MOST_CHECKED_ENTRIES = 1 << 20 };
  const array *index = index_of(&what->call);
  if (settings.per_path > 0 && element_count(index) > MOST_CHECKED_ENTRIES) return;
  fill(&(draw){.state = settings.seed}, &what->call, aim);
  what->record->reference(&what->call);
  /* A lesser GPU has other thresholds. */
  const bool is_lesser = is_cuda(r) && settings.gpu_shared_kb > 0;
  check_call(tally, r, what, is_lesser ? NULL : aim->path, sets);
  if (aim->index_limit == 0 || index_mode_of(&what->call) != STRICT) return;
  unsigned char *last = index->span + byte_of(index, element_count(index) - 1);
  store_bits(index->dtype, last, (uint64_t)aim->index_limit);
  what->record->reference(&what->call);
  check_call(tally, r, what, NULL, sets);
}

START_TEST(aimed_calls_reach_their_paths) {
  const record *op = record_of(_i);
  rig r = open_rig(device_of(_i), NULL);
  const int sets = instruction_set_count(&r);
  prefetch_twice_from_large_sources(r.queue);
  report tally = {0};
  int number = 0;
  for (int l = 0; l < LENGTH(lists); l++) {
    if ((int32_t)lists[l].device != r.device.type) continue;
    take_route(&r, lists[l].gpu_route);
    dop_engine_set_threads(r.engine, lists[l].threads);
    dop_queue_set_threads(r.queue, &pthread_pool, 0);
    for (const aimed_call *aim = lists[l].aims; aim->op; aim++, number++) {
      if (!is_case_selected(number) || strcmp(aim->op, op->op) != 0) continue;
      sample what = parse_sample(aim->op, aim->call, number);
      check_aim(&tally, &r, &what, aim, sets);
      free_call(&what.call);
    }
  }
  close_rig(&r);
  conclude(&tally);
}
END_TEST

static bool is_aimed_at(dop_device device, const record *op) {
  for (int l = 0; l < LENGTH(lists); l++) {
    for (const aimed_call *aim = lists[l].aims; aim->op; aim++) {
      if ((int32_t)lists[l].device == device.type && strcmp(aim->op, op->op) == 0) return true;
    }
  }
  return false;
}

/* An f32 total would stop at 2^24. */
START_TEST(the_mean_of_twenty_million_ones_is_one) {
  static const char *const calls[][2] = {
      {"scatter", "f32[1]={1} i32[20000000]/[0] f32[20000000]/[0]={1} reduce=mean -> @0={1}"},
      {"pool_rows", ("f32[1,2]={1} i32[20000000]/[0] i32[2]={0,20000000} reduce=mean -> "
                     "f32[1,2]={1}")}};
  if (settings.per_path > 0) {
    skip_test("a GPU's checker would take minutes");
    return;
  }
  for (int i = 0; i < LENGTH(calls); i++) {
    scene *s = open_scene(device_of(_i), NULL, calls[i][0], calls[i][1]);
    ASSERT_RUNS(s, ONE_SHOT);
    close_scene(s);
  }
}
END_TEST

void add_paths_tests(void) {
  add_op_test_where(aimed_calls_reach_their_paths, is_aimed_at);
  add_device_test(the_mean_of_twenty_million_ones_is_one, ON_BOTH);
}
