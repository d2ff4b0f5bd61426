/* Collectives, in microseconds per call. Roots rotate. BYTES is what goes to or from each rank. */

#include "harness.h"

static void *out, *in;

static uint64_t *block(void *buffer, int index)
{
    return (uint64_t *)buffer + (size_t)index * words;
}

static double microseconds(Step *step, int blocks_out, int blocks_in)
{
    out = allocate((size_t)words * blocks_out);
    in = allocate((size_t)words * blocks_in);
    double each = measure(step);
    free(out);
    free(in);
    return each * 1e6;
}

/* A barrier moves no data. Its check is that nobody leaves before a late rank has entered. */
static void barrier_step(long round, bool whole)
{
    if (!whole) {
        MPI_Barrier(WORLD);
        return;
    }
    PMPI_Barrier(WORLD);
    if (rank == round % size)
        usleep(20000);
    double entered = seconds(CLOCK_MONOTONIC), last_entered;
    MPI_Barrier(WORLD);
    double left = seconds(CLOCK_MONOTONIC);
    PMPI_Allreduce(&entered, &last_entered, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    if (left < last_entered)
        fail("wrong order: left the barrier before all had entered");
}

static void bcast_step(long round, bool whole)
{
    int root = round % size;
    if (rank == root)
        fill(in, seed(round, root, 0), whole);
    MPI_Bcast(in, words, MPI_UINT64_T, root, WORLD);
    check(in, seed(round, root, 0), whole);
}

/* Rank r adds (r + 1) times this. Sums of such small integers are exact in any order. */
static double term(long round, int index)
{
    return 1 + round % 1021 + index;
}

static int stride(bool whole)
{
    return whole || words == 1 ? 1 : words - 1;
}

static void fill_terms(long round, bool whole)
{
    for (int i = 0; i < words; i += stride(whole))
        ((double *)out)[i] = (rank + 1) * term(round, i);
}

static void check_sums(long round, bool whole)
{
    for (int i = 0; i < words; i += stride(whole))
        if (((double *)in)[i] != size * (size + 1.0) / 2 * term(round, i))
            fail("wrong data");
}

static void reduce_step(long round, bool whole)
{
    int root = round % size;
    fill_terms(round, whole);
    MPI_Reduce(out, in, words, MPI_DOUBLE, MPI_SUM, root, WORLD);
    if (rank == root)
        check_sums(round, whole);
}

static void allreduce_step(long round, bool whole)
{
    fill_terms(round, whole);
    MPI_Allreduce(out, in, words, MPI_DOUBLE, MPI_SUM, WORLD);
    check_sums(round, whole);
}

static void allgather_step(long round, bool whole)
{
    fill(out, seed(round, rank, 0), whole);
    MPI_Allgather(out, words, MPI_UINT64_T, in, words, MPI_UINT64_T, WORLD);
    for (int peer = 0; peer < size; peer++)
        check(block(in, peer), seed(round, peer, 0), whole);
}

static void alltoall_step(long round, bool whole)
{
    for (int peer = 0; peer < size; peer++)
        fill(block(out, peer), seed(round, rank, peer), whole);
    MPI_Alltoall(out, words, MPI_UINT64_T, in, words, MPI_UINT64_T, WORLD);
    for (int peer = 0; peer < size; peer++)
        check(block(in, peer), seed(round, peer, rank), whole);
}

static double barrier(void) { return microseconds(barrier_step, 1, 1); }
static double bcast(void) { return microseconds(bcast_step, 1, 1); }
static double reduce(void) { return microseconds(reduce_step, 1, 1); }
static double allreduce(void) { return microseconds(allreduce_step, 1, 1); }
static double allgather(void) { return microseconds(allgather_step, 1, size); }
static double alltoall(void) { return microseconds(alltoall_step, size, size); }

int main(int argc, char **argv)
{
    Mode modes[] = {{"barrier", barrier},     {"bcast", bcast},         {"reduce", reduce},
                    {"allreduce", allreduce}, {"allgather", allgather}, {"alltoall", alltoall},
                    {NULL, NULL}};
    return run_mode(argc, argv, modes);
}
