/* Every reduction gives the bits of the binomial tree, whatever its form, length and root. */
#include "forms.h"

#define WORLD MPI_COMM_WORLD

static int rank, size;

/* A datatype with its operation, done by hand on elements of `extent` bytes. */
struct kind {
    MPI_Datatype type;
    MPI_Op op;
    int extent;
    void (*make)(void *element, int rank, int index);
    MPI_User_function *combine;
};

static unsigned scramble(int rank, int index)
{
    unsigned bits = (index * 64u + rank + 1) * 2654435761u;
    return (bits ^ bits >> 15) * 2246822519u;
}

/* Their magnitudes differ widely, so that sums in other orders round differently. */
static void make_double(void *element, int rank, int index)
{
    unsigned bits = scramble(rank, index);
    *(double *)element = (int)bits / 3.0 / (1u << bits % 31);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int index = 0; index < *count; index++)
        ((double *)inout)[index] += ((double *)in)[index];
}

struct located {
    double value;
    int rank;
};

static void make_located(void *element, int rank, int index)
{
    struct located *located = element;
    located->value = scramble(rank, index) % 5, located->rank = rank;
}

static void locate_maximum(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (struct located *left = in, *right = inout; left < (struct located *)in + *count;
         left++, right++)
        if (left->value >= right->value)
            right->value = left->value, right->rank = left->rank;
}

/* Three words, of which the datatype leaves out the first. */
static void make_words(void *element, int rank, int index)
{
    unsigned *words = element;
    words[1] = scramble(rank, index), words[2] = rank;
}

/* Neither commutative nor associative. */
static void mix(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    unsigned *left = in, *right = inout;
    for (int at = 0; at < 3 * *count; at += 3) {
        right[at + 1] = left[at + 1] * 31 + right[at + 1] * 17 + left[at + 2];
        right[at + 2] = left[at + 2] * 5 ^ right[at + 2];
    }
}

/* The reduction of the ranks from `first` to before `end`. */
static char *reduced(const struct kind *kind, int first, int end, int count)
{
    if (end - first == 1) {
        char *elements = calloc(count + 1, kind->extent);
        for (int index = 0; index < count; index++)
            kind->make(elements + index * kind->extent, first, index);
        return elements;
    }
    int half = 1;
    while (2 * half < end - first)
        half *= 2;
    char *left = reduced(kind, first, first + half, count);
    char *right = reduced(kind, first + half, end, count);
    kind->combine(left, right, &count, NULL);
    free(left);
    return right;
}

static void check_all(const struct kind *kind, int count)
{
    MPI_Datatype type = kind->type;
    MPI_Op op = kind->op;
    int extent = kind->extent, bytes = count * extent, each = count / size, counts[size];
    char *mine = reduced(kind, rank, rank + 1, count), *got = calloc(count + 1, extent);
    char *all = reduced(kind, 0, size, count), *prefix = reduced(kind, 0, rank + 1, count);
    char *before = reduced(kind, 0, rank ? rank : 1, count);
    /* The first rank gets nothing, and the last gets what is left. */
    for (int peer = 0; peer < size; peer++)
        counts[peer] = peer == size - 1 ? count - (size > 1) * (size - 2) * each : peer ? each : 0;
    int start = rank ? (rank - 1) * each : 0;

#define RESET() (in_place ? memcpy(got, mine, bytes) : memset(got, 0, bytes))
#define EXPECT(expected, elements) CHECK(memcmp(got, expected, (elements) * extent) == 0)
    for (form = 0; form < FORMS; form++) {
        for (int in_place = 0; in_place < 2; in_place++) {
            void *send = in_place ? MPI_IN_PLACE : mine;
            int root = (form + in_place) % size;
            RESET();
            COLLECTIVE(Allreduce, Iallreduce, WORLD, send, got, count, type, op);
            EXPECT(all, count);
            RESET();
            COLLECTIVE(Reduce, Ireduce, WORLD, rank == root ? send : mine,
                       rank == root ? got : NO_BUFFER, count, type, op, root);
            EXPECT(all, rank == root ? count : 0);
            RESET();
            COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, WORLD, send, got, each, type, op);
            EXPECT(all + rank * each * extent, each);
            RESET();
            COLLECTIVE(Reduce_scatter, Ireduce_scatter, WORLD, send, got, counts, type, op);
            EXPECT(all + start * extent, counts[rank]);
            RESET();
            COLLECTIVE(Scan, Iscan, WORLD, send, got, count, type, op);
            EXPECT(prefix, count);
            RESET();
            COLLECTIVE(Exscan, Iexscan, WORLD, send, rank || in_place ? got : NULL, count, type, op);
            EXPECT(before, rank || in_place ? count : 0);
        }
    }
    free(mine), free(got), free(all), free(prefix), free(before);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD), size = size_of(WORLD);
    open_board(WORLD);

    MPI_Datatype tail, words;
    MPI_Op user_sum, mixing;
    MPI_Type_create_indexed_block(1, 2, (int[]){1}, MPI_UNSIGNED, &tail);
    MPI_Type_create_resized(tail, 0, 3 * sizeof(unsigned), &words);
    MPI_Type_commit(&words);
    MPI_Op_create(add, 1, &user_sum);
    MPI_Op_create(mix, 0, &mixing);
    const struct kind kinds[] = {
        {MPI_DOUBLE, MPI_SUM, sizeof(double), make_double, add},
        {MPI_DOUBLE, user_sum, sizeof(double), make_double, add},
        {MPI_DOUBLE_INT, MPI_MAXLOC, sizeof(struct located), make_located, locate_maximum},
        {words, mixing, 3 * sizeof(unsigned), make_words, mix},
    };
    const int counts[] = {0, 1, 150, size < 8 ? 17001 : 6001};
    for (int kind = 0; kind < LENGTH(kinds); kind++)
        for (int count = 0; count < LENGTH(counts); count++)
            check_all(&kinds[kind], counts[count]);
    return MPI_Finalize();
}
