/* The candidate search of one mention. An entity that is not allowed takes up no room in any list. */
#pragma once

#include "common.h"

#pragma GCC visibility push(hidden)

/* More than all sources together can find. */
enum { MOST_FOUND = 8192 };

/* Numbers the rows in the order in which they are first met. */
typedef struct {
    i64 count;
    i32 rows[MOST_FOUND];
    u16 slots[MOST_FOUND], numbers[2 * MOST_FOUND]; /* by slot, from 1 */
} RowSet;

/* The row's number, which is `count` - 1 if it is new; or -1 if the set is full. */
static inline i64 number_in(RowSet *set, i32 row) {
    u32 slot = (u32)row * 2654435761u >> 18;
    for (; set->numbers[slot]; slot = (slot + 1) % (2 * MOST_FOUND))
        if (set->rows[set->numbers[slot] - 1] == row) return set->numbers[slot] - 1;
    if (set->count == MOST_FOUND) return -1;
    set->rows[set->count] = row;
    set->slots[set->count] = (u16)slot;
    set->numbers[slot] = (u16)++set->count;
    return set->count - 1;
}

static inline void empty_set(RowSet *set) {
    while (set->count) set->numbers[set->slots[--set->count]] = 0;
}

typedef struct {
    float evidence[SOURCE_COUNT];
    float standing, turn;
} Candidate;

typedef struct {
    const Setting *setting;
    const Group *group;
    i64 mention;
    Query query;
    u8 in_passage[SLOTS];
    RowSet found;
    Candidate candidates[MOST_FOUND];
    struct {
        i64 rows[MOST_FOUND];
        bool matches_name[MOST_FOUND], stays[MOST_FOUND];
    } class_rule;
} Search;

/* Keeps the highest value of each source. */
void note(Search *search, i32 row, int source, float value);
/* How well the entity's vector, description and fame suit the mention. */
float fit_of(const Search *search, i32 row);
void prefetch_entity(const Search *search, i32 row);

void search_tables(Search *search);
void search_spellings(Search *search);

#pragma GCC visibility pop
