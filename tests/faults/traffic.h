/* What the kinds of random traffic share. Every member of a round draws the same numbers, so each
 * knows what the others do, and what must arrive. MPI's errors are fatal. */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include "check.h"
#include <stdint.h>

enum { MOST_RANKS = 64 };

typedef struct {
    MPI_Comm comm;
    int rank, size;
    uint64_t state;
} Round;

void exchange_messages(Round *round);
void call_collective(Round *round);
void access_window(Round *round);
void access_file(Round *round);

/* Says in the ledger that this rank has received wrong data. */
void note_wrong_data(void);

#define EXPECT(condition, ...)                                                                 \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            note_wrong_data();                                                                 \
            FAIL("wrong data: " __VA_ARGS__);                                                  \
        }                                                                                      \
    } while (0)

static inline uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

static inline uint64_t draw(Round *round)
{
    return mix(round->state += 0x9e3779b97f4a7c15u);
}

static inline int below(Round *round, int limit)
{
    return draw(round) % limit;
}

/* From 0 to 2^bits + 1, with each order of magnitude equally likely. A third are at or beside a
 * power of two, where protocols change. */
static inline int draw_size(Round *round, int bits)
{
    int power = 1 << below(round, bits + 1);
    return below(round, 3) ? below(round, power) : power - 1 + below(round, 3);
}

/* Element `at` of what `rank` contributes under `key`. */
static inline unsigned word(uint64_t key, int rank, size_t at)
{
    return (key + rank * 0x9e3779b97f4a7c15u + at) * 0xbf58476d1ce4e5b9u >> 32;
}

/* The sum of those of the ranks before `end`. */
static inline unsigned sum_of_words(uint64_t key, int end, size_t at)
{
    unsigned sum = 0;
    for (int rank = 0; rank < end; rank++)
        sum += word(key, rank, at);
    return sum;
}

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    CHECK(memory);
    return memory;
}

static inline unsigned *words_of(uint64_t key, int rank, size_t count)
{
    unsigned *words = allocate(count, sizeof *words);
    for (size_t at = 0; at < count; at++)
        words[at] = word(key, rank, at);
    return words;
}

/* Each of `count` words equals `expected`, in which `at` is its index. */
#define EXPECT_WORDS(what, words, count, expected)                                             \
    for (size_t at = 0; at < (size_t)(count); at++)                                            \
    EXPECT((words)[at] == (expected), "%s: word %zu of %zu", what, at, (size_t)(count))

#endif
