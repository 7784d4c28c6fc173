/* Reads entities' vectors and tokens. */
#include "common.h"

/* With MAX_VECTOR_DIM, no sum can overflow. */
enum { LARGEST_CODE = 8191, FETCHED_AHEAD = 8, COMPARED_SCANS = 128 };
static const float SAME_QUERY = 0.96f;

void read_query(Query *query, const float *vector, i64 dim) {
    float largest = 1e-20f;
    for (i64 at = 0; at < dim; at++) RAISE(largest, fabsf(vector[at]));
    float factor = LARGEST_CODE / largest;
    for (i64 at = 0; at < dim; at++)
        query->codes[at] = (i16)(vector[at] * factor + copysignf(0.5f, vector[at]));
    query->scale = largest / LARGEST_CODE;
}

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((target_clones("avx2", "default")))
#endif
static i32 sum_of_products(const i16 *ours, const i8 *theirs, i64 count) {
    i32 sum = 0;
    for (i64 at = 0; at < count; at++) sum += ours[at] * (i16)theirs[at];
    return sum;
}

i32 dot(const i16 *ours, const i8 *theirs, i64 count) { return sum_of_products(ours, theirs, count); }

void multiply_vectors(
    const Setting *setting, const float *vectors, i64 count, const i64 *owners, const i64 *rows,
    float *products
) {
    Query query;
    i64 dim = setting->vector_dim, split = setting->name_dim;
    for (i64 pair = 0; pair < count; pair++) {
        if (!pair || owners[pair] != owners[pair - 1]) read_query(&query, vectors + owners[pair] * dim, dim);
        products[2 * pair] = product(&query, &setting->kb.vectors, dim, rows[pair], 0, split);
        products[2 * pair + 1] = product(&query, &setting->kb.vectors, dim, rows[pair], split, dim);
    }
}

static bool are_alike(const float *one, const float *other, i64 dim) {
    float product = 0, ours = 0, theirs = 0;
    for (i64 at = 0; at < dim; at++) {
        product += one[at] * other[at];
        ours += one[at] * one[at];
        theirs += other[at] * other[at];
    }
    return product > SAME_QUERY * sqrtf(ours * theirs);
}

/* A query shares the scan of the first one like it, among the last few scans of its group. */
i64 group_queries(i64 count, i64 dim, const float *queries, const i64 *groups, i64 *scanned, i64 *scan_of) {
    i64 scans = 0;
    for (i64 query = 0, first = 0; query < count; query++) {
        if (query && groups[query] != groups[query - 1]) first = scans;
        i64 scan = MAX(first, scans - COMPARED_SCANS);
        while (scan < scans && !are_alike(queries + query * dim, queries + scanned[scan] * dim, dim)) scan++;
        if (scan == scans) scanned[scans++] = query;
        scan_of[query] = scan;
    }
    return scans;
}

/* Each query's best hits by the stored vectors. Both kinds of list are filled out with -1. */
void rescore(
    const Vectors *vectors, i64 dim, i64 count, const float *queries, i64 hit_count, const i64 *hits,
    i64 kept_count, i64 *kept
) {
    Query query;
    for (i64 number = 0; number < count; number++, hits += hit_count, kept += kept_count) {
        read_query(&query, queries + number * dim, dim);
        u64 *best = (u64 *)kept;
        i64 found = 0;
        for (i64 hit = 0; hit < hit_count; hit++) {
            if (hit + FETCHED_AHEAD < hit_count && hits[hit + FETCHED_AHEAD] >= 0)
                prefetch_vector(vectors, dim, hits[hit + FETCHED_AHEAD]);
            if (hits[hit] < 0) continue;
            float score = product(&query, vectors, dim, hits[hit], 0, dim);
            found = keep_lowest(best, found, kept_count, falling(score, (u32)hit));
        }
        for (i64 place = 0; place < kept_count; place++)
            kept[place] = place < found ? hits[(u32)best[place]] : -1;
    }
}

static u32 token_at(const EntityTokens *tokens, i64 place) {
    if (tokens->value_bytes == 2) return ((const u16 *)tokens->values)[place];
    return tokens->value_bytes == 4 ? ((const u32 *)tokens->values)[place]
                                    : ((const u8 *)tokens->values)[place];
}

void read_tokens(const EntityTokens *tokens, i64 row, u32 ids[ENTITY_WIDTH]) {
    if (!tokens->masks) {
        for (int column = 0; column < ENTITY_WIDTH; column++)
            ids[column] = token_at(tokens, row * ENTITY_WIDTH + column);
        return;
    }
    const u8 *mask = tokens->masks + row * (ENTITY_WIDTH / 8);
    i64 place = tokens->starts[row];
    for (int column = 0; column < ENTITY_WIDTH; column++)
        ids[column] = mask[column / 8] << column % 8 & 128 ? token_at(tokens, place++) : 0;
}

void prefetch_tokens(const EntityTokens *tokens, i64 row) {
    i64 place = tokens->masks ? tokens->starts[row] : row * ENTITY_WIDTH;
    const char *start = (const char *)tokens->values + place * tokens->value_bytes;
    for (int at = 0; at <= 128; at += 64) __builtin_prefetch(start + at);
}
