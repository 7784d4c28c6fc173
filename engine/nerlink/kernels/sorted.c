/* Sorts and searches arrays of keys. */
#include "common.h"

/* Shell's sort. Most lists are short, and there qsort's calls cost several times as much. */
void sort_keys(u64 *keys, i64 count) {
    i64 gap = 1;
    while (gap * 9 / 4 + 2 < count / 2) gap = gap * 9 / 4 + 2;
    for (;; gap = MAX((gap - 1) * 4 / 9, 1)) {
        for (i64 next = gap; next < count; next++) {
            u64 key = keys[next];
            i64 place = next;
            for (; place >= gap && keys[place - gap] > key; place -= gap) keys[place] = keys[place - gap];
            keys[place] = key;
        }
        if (gap == 1) return;
    }
}

i64 sort_distinct(u64 *keys, i64 count) {
    sort_keys(keys, count);
    i64 kept = 0;
    for (i64 place = 0; place < count; place++)
        if (!kept || keys[place] != keys[kept - 1]) keys[kept++] = keys[place];
    return kept;
}

/* As `lower_bound`, in steps that double from `near`. */
static i64 gallop(const u64 *keys, i64 count, u64 key, i64 near) {
    i64 low = near, high = near;
    for (i64 step = 1; high < count && keys[high] < key; step *= 2) {
        low = high + 1;
        high = MIN(high + step, count);
    }
    for (i64 step = 1; low > 0 && keys[low - 1] >= key; step *= 2) {
        high = low - 1;
        low = MAX(low - 1 - step, 0);
    }
    while (low < high) {
        i64 middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Halving a large table misses the cache twenty times. A hash tells about where it stands. */
i64 lower_bound(const u64 *keys, i64 count, u64 key) {
    if (!count) return 0;
    double places_a_step = (double)count * 0x1p-63;
    i64 place = 0, at = 0;
    for (int guess = 0; guess < 4; guess++) {
        place += (i64)((double)((i64)(key >> 1) - at) * places_a_step);
        place = MIN(MAX(place, 0), count - 1);
        at = (i64)(keys[place] >> 1);
    }
    return gallop(keys, count, key, place);
}

Range keys_between(const u64 *keys, i64 count, u64 least, u64 most) {
    i64 first = lower_bound(keys, count, least);
    return (Range){first, most == UINT64_MAX ? count : gallop(keys, count, most + 1, first)};
}

/* For each key, the row with its highest count, or `none`. */
void find_first_rows(const Postings *table, i64 count, const u64 *keys, i64 none, i64 *rows) {
    for (i64 at = 0; at < count; at++) {
        Range entries = entries_of(table, keys[at]);
        rows[at] = size_of(entries) ? table->rows[entries.first] : none;
    }
}
