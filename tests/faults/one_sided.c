/* A round in a window of its own: every rank writes to all, and then reads what all have written.
 *
 * A rank's part holds `count` words from each rank, `count` sums, and a counter of tickets. */
#include "traffic.h"

typedef enum { FENCE, POST_AND_START, LOCK_ALL, LOCK_EACH, EPOCHS } Epoch;

typedef struct {
    Round *round;
    MPI_Win win;
    uint64_t key;
    int count;
    size_t sums, counter, length;
    unsigned *own, *got, tickets[MOST_RANKS];
} Window;

static void write_to(Window *it, int target)
{
    static const unsigned one = 1;
    const MPI_Datatype type = MPI_UNSIGNED;
    int count = it->count;
    MPI_Aint slot = (MPI_Aint)it->round->rank * count;
    MPI_Put(it->own + (size_t)target * count, count, type, target, slot, count, type, it->win);
    MPI_Accumulate(it->own, count, type, target, it->sums, count, type, MPI_SUM, it->win);
    MPI_Fetch_and_op(&one, &it->tickets[target], type, target, it->counter, MPI_SUM, it->win);
}

static void read_from(Window *it, int target)
{
    MPI_Get(it->got + target * it->length, it->length, MPI_UNSIGNED, target, 0, it->length,
            MPI_UNSIGNED, it->win);
}

/* When it returns, every rank's accesses are complete. */
static void access_all(Window *it, void (*access)(Window *, int target))
{
    Round *round = it->round;
    Epoch epoch = below(round, EPOCHS);
    int lock = below(round, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
    MPI_Group group;
    MPI_Win_get_group(it->win, &group);
    if (epoch == FENCE)
        MPI_Win_fence(0, it->win);
    else if (epoch == POST_AND_START)
        MPI_Win_post(group, 0, it->win), MPI_Win_start(group, 0, it->win);
    else if (epoch == LOCK_ALL)
        MPI_Win_lock_all(0, it->win);
    for (int step = 0; step < round->size; step++) {
        int target = (round->rank + step) % round->size;
        if (epoch == LOCK_EACH)
            MPI_Win_lock(lock, target, 0, it->win);
        access(it, target);
        if (epoch == LOCK_EACH)
            MPI_Win_unlock(target, it->win);
    }
    if (epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, it->win);
    else if (epoch == POST_AND_START)
        MPI_Win_complete(it->win), MPI_Win_wait(it->win);
    else if (epoch == LOCK_ALL)
        MPI_Win_unlock_all(it->win);
    MPI_Group_free(&group);
    MPI_Barrier(round->comm);
}

static void check(const Window *it)
{
    int size = it->round->size, count = it->count;
    unsigned tickets[MOST_RANKS];
    for (int target = 0; target < size; target++) {
        const unsigned *part = it->got + target * it->length;
        size_t start = (size_t)target * count;
        EXPECT_WORDS("put", part, it->sums, word(it->key, at / count, start + at % count));
        EXPECT_WORDS("accumulate", part + it->sums, count, sum_of_words(it->key, size, at));
        EXPECT_WORDS("counter", part + it->counter, 1, (unsigned)size);
    }
    uint64_t seen = 0;
    MPI_Alltoall(it->tickets, 1, MPI_UNSIGNED, tickets, 1, MPI_UNSIGNED, it->round->comm);
    for (int i = 0; i < size; i++) {
        EXPECT(tickets[i] < (unsigned)size && !(seen >> tickets[i] & 1), "ticket %u", tickets[i]);
        seen |= 1ull << tickets[i];
    }
}

void access_window(Round *round)
{
    Window it = {.round = round, .key = draw(round)};
    it.count = draw_size(round, below(round, 16) ? 11 : 15);
    it.sums = (size_t)it.count * round->size;
    it.counter = it.sums + it.count;
    it.length = it.counter + 1;
    it.own = words_of(it.key, round->rank, it.sums);
    it.got = allocate(it.length * round->size, sizeof *it.got);
    MPI_Aint bytes = it.length * sizeof(unsigned);
    void *private = below(round, 2) ? allocate(bytes, 1) : NULL, *base = private;
    if (private)
        MPI_Win_create(base, bytes, sizeof(unsigned), MPI_INFO_NULL, round->comm, &it.win);
    else
        MPI_Win_allocate(bytes, sizeof(unsigned), MPI_INFO_NULL, round->comm, &base, &it.win);
    memset(base, 0, bytes);
    MPI_Barrier(round->comm);
    access_all(&it, write_to);
    access_all(&it, read_from);
    check(&it);
    MPI_Win_free(&it.win);
    free(private);
    free(it.own);
    free(it.got);
}
