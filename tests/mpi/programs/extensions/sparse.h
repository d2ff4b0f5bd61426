/* What the tests of the extensions share: seeded patterns, placements and types. */
#ifndef SPARSE_H
#define SPARSE_H

#include "modes.h"

static const char *const MODES[] = {"off", "2step", "3step", "auto"};

/* A number below `limit` that every rank can work out from the same keys. */
static inline int draw(int limit, int seed, int a, int b, int c)
{
    uint64_t x = 0x9e3779b97f4a7c15u;
    int keys[] = {seed, a, b, c};
    for (int i = 0; i < LENGTH(keys); i++) {
        x = (x + (uint64_t)keys[i]) * 0xbf58476d1ce4e5b9u;
        x ^= x >> 29;
    }
    return (int)(x % (uint64_t)limit);
}

/* The same processes in a seeded order, so that a node's ranks no longer follow each other. */
static inline MPI_Comm shuffled(int seed)
{
    MPI_Comm comm;
    int key = seed % 3 ? draw(1000, seed, rank_in(MPI_COMM_WORLD), -1, -1) : 0;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, key, &comm));
    return comm;
}

/* An element of `words` 64-bit integers, each followed by `gaps` unused ones. */
static inline MPI_Datatype spaced(int words, int gaps)
{
    MPI_Datatype vector, type;
    CHECK_OK(MPI_Type_vector(words, 1, 1 + gaps, MPI_INT64_T, &vector));
    CHECK_OK(MPI_Type_create_resized(vector, 0, 8 * words * (1 + gaps), &type));
    CHECK_OK(MPI_Type_commit(&type));
    CHECK_OK(MPI_Type_free(&vector));
    return type;
}

/* The call fails with this class on this rank. */
#define REFUSED(call, class) CHECK_CLASS(call, MPI_ERR_##class)

#endif
