/* Finds each mention's fuller name, and cuts a text's mentions into passages. */
#include "common.h"

enum { LONGEST_SHORT_NAME = 3, ROW_BITS = 24, NO_KEY = 1 /* matches nothing */ };
_Static_assert(SHORTENING_COUNT == 2 * LONGEST_SHORT_NAME + 1, "starts, ends and initials");

/* `shortenings` must be 0, and stay so where a name has no such form. */
void shorten_names(const Words *names, i64 count, u64 *keys, u64 *core_keys, u64 *shortenings) {
    const Word *words = names->records;
    for (i64 name = 0; name < count; name++, shortenings += SHORTENING_COUNT) {
        Range whole = members(names->bounds, name), core = core_of(words, whole);
        keys[name] = key_of(words, whole, WHOLE_KEY);
        core_keys[name] = key_of(words, core, WHOLE_KEY);
        for (i64 size = 1; size <= LONGEST_SHORT_NAME && size < size_of(core); size++) {
            Range start = {core.first, core.first + size}, end = {core.stop - size, core.stop};
            if (may_cut(names, start.stop)) shortenings[size - 1] = key_of(words, start, WHOLE_KEY);
            if (may_cut(names, end.first))
                shortenings[LONGEST_SHORT_NAME + size - 1] = key_of(words, end, WHOLE_KEY);
        }
        shortenings[SHORTENING_COUNT - 1] = key_of(words, core, INITIALS_KEY);
    }
}

static u64 entry_of(u64 key, i64 kind, i64 row) { return mixed(key + kind) >> ROW_BITS << ROW_BITS | row; }
static bool have_one_key(u64 one, u64 other) { return (one ^ other) >> ROW_BITS == 0; }

/* An abbreviation that the text defines is read as its long form, and has the short one's keys as fuller. */
static void adopt_fuller(
    const Mentions *mentions, i64 row, i64 class_count, bool is_defined, const u64 *keys, const u64 *core_keys
) {
    if (is_defined) {
        mentions->fuller[row] = -1;
        mentions->fuller_kinds[row] = DEFINED;
    }
    i64 fuller = mentions->fuller[row], source = is_defined ? row : fuller;
    mentions->fuller_keys[row] = source < 0 ? NO_KEY : keys[source];
    mentions->fuller_core_keys[row] = source < 0 ? NO_KEY : core_keys[source];
    mentions->fuller_class_fit[row] = fuller < 0 ? 0 : class_likeness(mentions, class_count, row, fuller);
}

/* For each name, the nearest earlier longer name that it shortens, or else the first later one.
 * `scratch` is as large as `shortenings`. */
void find_fuller(
    const Mentions *mentions, i64 class_count, const bool *is_defined, const u64 *keys, const u64 *core_keys,
    const u64 *shortenings, u64 *scratch
) {
    const i64 *documents = mentions->documents, *found_by = mentions->found_by;
    i64 count = mentions->count, *fuller = mentions->fuller, *kinds = mentions->fuller_kinds;
    for (i64 first = 0, stop; first < count; first = stop) {
        stop = run_stop(documents, first, count);
        i64 size = 0;
        for (i64 row = first; row < stop; row++)
            for (int form = 0; form < SHORTENING_COUNT && found_by[row] & (GIVEN | TAGGER | NAME); form++) {
                u64 key = shortenings[row * SHORTENING_COUNT + form];
                if (key)
                    scratch[size++] =
                        entry_of(key, FULLER_STARTS_SO + form / LONGEST_SHORT_NAME, row - first);
            }
        sort_keys(scratch, size);
        for (i64 row = first; row < stop; row++) {
            fuller[row] = -1;
            kinds[row] = NO_FULLER;
            for (i64 kind = FULLER_STARTS_SO; kind <= FULLER_HAS_INITIALS; kind++) { /* a later kind wins */
                u64 wanted = entry_of(core_keys[row], kind, row - first);
                i64 place = lower_bound(scratch, size, wanted);
                if (place > 0 && have_one_key(scratch[place - 1], wanted)) place--;
                if (place == size || !have_one_key(scratch[place], wanted)) continue;
                fuller[row] = first + (i64)(scratch[place] & ((1 << ROW_BITS) - 1));
                kinds[row] = kind;
            }
            adopt_fuller(mentions, row, class_count, is_defined[row], keys, core_keys);
        }
    }
}

/* Even parts of each text. A span that is probably no name takes half the room. */
void cut_passages(const Mentions *mentions) {
    const i64 *documents = mentions->documents, *found_by = mentions->found_by;
    i64 count = mentions->count, *passages = mentions->passages;
    for (i64 first = 0, stop, earlier = 0; first < count; first = stop) {
        stop = run_stop(documents, first, count);
        i64 total = 0, before = 0;
        for (i64 row = first; row < stop; row++) total += 1 + is_name(found_by[row]);
        i64 parts = (total + 2 * PASSAGE_MENTIONS - 1) / (2 * PASSAGE_MENTIONS);
        for (i64 row = first; row < stop; row++) {
            passages[row] = earlier + before * parts / total;
            before += 1 + is_name(found_by[row]);
        }
        earlier += parts;
    }
}
