/* What a GPU chooses by the data, and its thresholds that lie beyond the samples' sizes. */
#include <stddef.h>

#include "aims/aims.h"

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
    /* A sum of floats: the longest bag that stays whole and one more, in short rows and in long. */
    {"cut_bags", "segment_reduce", "f32[65537,3] i32[3]={0,32768,65537} -> f32[2,3]", 0,
     OFFSETS_AS_WRITTEN},
    {"cut_bags", "pool_rows", "f16[999,120] i32[70001] i32[3]={0,35000,70001} -> f16[2,120]", 999,
     OFFSETS_AS_WRITTEN},
    {"cut_bags", "segment_reduce", "f32[270000,1] i32[2] -> f32[1,1]", 0, UNIFORM},
    {"cut_bags", "segment_reduce", "f32[140000,40] i32[2] -> f32[1,40]", 0, SWINGS},
    {"cut_bags", "segment_reduce", "f64[140000,16] i32[2] -> f64[1,16]", 0, SWINGS},
    {"cut_bags", "segment_reduce", "f32[270000,32] i32[2] -> f32[1,32]", 0, GRID_EDGES},
    {"cut_bags", "segment_reduce", "f64[270000,17] i64[2] -> f64[1,17]", 0, GRID_EDGES},
    /* The most columns, and what stays whole. */
    {"cut_bags", "pool_rows", "f32[99,247] i32[65536] i32[2] -> f32[1,247]", 99, UNIFORM},
    {"!cut_bags", "pool_rows", "f32[99,248] i32[65536] i32[2] -> f32[1,248]", 99, UNIFORM},
    {"!cut_bags", "pool_rows", "f32[99,2] i32[270000] i32[2] f32[270000] -> f32[1,2]", 99, UNIFORM},
    {"cut_bags", "pool_rows",
     "bf16[99,5] i32[600000] i32[3]={3,280000,600000} reduce=mean index_mode=skip -> bf16[2,5]", 99,
     OFFSETS_AS_WRITTEN},
    /* Its columns stay -0, tie, overflow, and meet infinities; and its terms are all skipped. */
    {"cut_bags", "pool_rows",
     "f32[2,5]={-0.0,1,2e33,inf,inf,-0.0,0x1p-8,1e30,1,-inf} i32[400000]={0,-1,1} "
     "i32[2]={0,400000} index_mode=skip -> f32[1,5]",
     2, AS_WRITTEN},
    /* A sum is infinite, and meets a NaN many pieces later. */
    {"cut_bags", "segment_reduce", "f64[270000,2] i32[2] -> f64[1,2]", 0, LATE_NAN},
    {"cut_bags", "segment_reduce", "f32[270000,2] i32[2] reduce=mean -> f32[1,2]", 0, LATE_NAN},
    {"cut_bags", "pool_rows",
     "f16[2,2]={1} i32[270000]={-1} i32[2]={0,270000} reduce=mean index_mode=skip -> f16[1,2]", 2,
     AS_WRITTEN},
    /* Their softmax: with more pieces than a block has threads, and with several strips. */
    {"cut_bags", "segment_softmax", "f32[600000,1] i32[600000] size=2 -> f32[600000,1]", 2,
     UNIFORM},
    {"cut_bags", "segment_softmax", "f64[70000,3] i64[70000] size=5 log=true -> f64[70000,3]", 5,
     UNIFORM},
    {"cut_bags", "segment_reduce",
     "bf16[99,36] i32[3]={0,30000,70000} i32[70000] reduce=logsumexp index_mode=skip -> bf16[2,36]",
     99, OFFSETS_AS_WRITTEN},
    /* The fewest rows and the most bags for which it writes in the rows' order, and past each. */
    {"softmax_in_order", "segment_softmax",
     "bf16[32768,8] i32[32768] size=4096 index_mode=skip -> bf16[32768,8]", 4096, POWERS},
    {"softmax_in_order", "segment_softmax",
     "f64[32768,6] i64[32768] size=99 log=true index_mode=signed -> f64[32768,6]", 99, STRAYS},
    {"!softmax_in_order", "segment_softmax", "f32[32767,4] i32[32767] size=99 -> f32[32767,4]", 99,
     POWERS},
    {"!softmax_in_order", "segment_softmax", "f32[32768,8] i32[32768] size=4097 -> f32[32768,8]",
     4097, POWERS},
    /* Otherwise its pieces write their own rows. */
    {"cut_bags", "segment_softmax", "f32[70000,3] i32[70000] size=30000 -> f32[70000,3]", 30000,
     PHASES},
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
    /* The most runs, bytes and steps that have a thread for each unit, and one more of each. */
    {"write_few", "scatter_fill", "f32[512,9] i64[512,2] axis=1 value=7 -> @0", 9, UNIFORM},
    {"fill_by_owners", "scatter_fill", "f32[205,9] i64[205,5] axis=1 value=7 -> @0", 9, UNIFORM},
    {"write_few", "push_rows", "u8[4,99,3] i32[256] u8[4,256,3] axis=1 -> @0", 99, UNIFORM},
    {"assign_by_owners", "push_rows", "u8[99,3] i32[257] u8[257,3] -> @0", 99, UNIFORM},
    {"write_few", "push_rows", "f64[99,512] i64[128] f64[128,512] index_mode=padded -> f64[99,512]",
     99, STRAYS},
    {"assign_by_owners", "push_rows", "f64[99,513] i64[128] f64[128,513] -> @0", 99, UNIFORM},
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

const aim_list cuda_aims[] = {{for_a_gpu, 1, NULL},
                              {for_buckets_of_keys, 1, "buckets_of_keys"},
                              {for_a_global_sort, 1, "sorted"},
                              {for_the_last_writer, 1, "last_writer"},
                              {0}};
