/* What the benchmark's programs share: data patterns, their checks, and the timed loop.
 *
 * A program is run as `PROGRAM MODE BYTES SECONDS`, and one rank prints `result VALUE`. With a probe,
 * lines of `batch RELATIVE_TIME LINE_NANOSECONDS` follow. Wrong data ends the job with a message.
 * More such triples of arguments are measured in turn, in the same job.
 * The harness's own messages use the PMPI_ names, so a profiling shim sees only what is measured. */

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;
/* The length of one message, in 8-byte words. */
static int words;
/* How long to measure. */
static double budget;

static inline void fail(const char *problem)
{
    fprintf(stderr, "rank %d: %s\n", rank, problem);
    PMPI_Abort(WORLD, 1);
    exit(1);
}

static inline double seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#include "probe.h"

static inline void *allocate(size_t word_count)
{
    void *memory = NULL;
    if (posix_memalign(&memory, 4096, word_count * 8) != 0)
        fail("out of memory");
    return memset(memory, 0, word_count * 8);
}

/* A message's first word, different for every round, sender and place. */
static inline uint64_t seed(long round, int sender, int place)
{
    return (((uint64_t)round * 4099 + sender) * 16411 + place + 1) * 0x9e3779b97f4a7c15u;
}

/* Writes every word of a message if `whole`, else only the first and the last. */
static inline void fill(uint64_t *message, uint64_t first, bool whole)
{
    int count = words;
    if (whole)
        for (int i = 0; i < count; i++)
            message[i] = first + i;
    message[0] = first;
    message[count - 1] = first + count - 1;
}

static inline void check(const uint64_t *message, uint64_t first, bool whole)
{
    int count = words;
    uint64_t difference = (message[0] ^ first) | (message[count - 1] ^ (first + count - 1));
    if (whole)
        for (int i = 0; i < count; i++)
            difference |= message[i] ^ (first + i);
    if (difference)
        fail("wrong data");
}

/* One round of a mode. Timed rounds check the ends of each message, and `whole` ones all of it. */
typedef void Step(long round, bool whole);

/* Seconds that the slowest rank takes for `count` rounds. */
static inline double time_rounds(Step *step, long *round, long count)
{
    PMPI_Barrier(WORLD);
    double start = seconds(CLOCK_MONOTONIC), slowest;
    for (long end = *round + count; *round < end; ++*round)
        step(*round, false);
    double elapsed = seconds(CLOCK_MONOTONIC) - start;
    PMPI_Allreduce(&elapsed, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return slowest;
}

/* Timed batches during which a cache line's trip kept its time. */
static struct {
    double seconds_per_round, line_time;
} batches[256];
static unsigned batch_count;
static double mean_seconds_per_round;

static inline void note_batch(double seconds_per_round, double line_before, double line_after)
{
    bool is_steady = line_before < 1.5 * line_after && line_after < 1.5 * line_before;
    if (is_steady && batch_count < sizeof batches / sizeof *batches) {
        batches[batch_count].seconds_per_round = seconds_per_round;
        batches[batch_count++].line_time = line_after;
    }
}

/* Mean seconds per round, after a warm-up that also finds how many rounds to time at once. */
static inline double measure(Step *step)
{
    long round = 0, batch = 1, timed = 0;
    double elapsed = 0;
    batch_count = 0;
    step(round++, true);
    while (time_rounds(step, &round, batch) < budget / 16)
        batch *= 2;
    while (elapsed < budget) {
        double line_before = line_time(), taken = time_rounds(step, &round, batch);
        note_batch(taken / batch, line_before, line_time());
        elapsed += taken;
        timed += batch;
        /* A stall ended the warm-up early, and batches this short would measure the harness. */
        if (taken < budget / 128) {
            batch *= 8;
            elapsed = timed = batch_count = 0;
        }
    }
    step(round, true);
    return mean_seconds_per_round = elapsed / timed;
}

/* A mode returns its figure on rank 0. */
typedef struct {
    const char *name;
    double (*run)(void);
} Mode;

static inline void run_triple(char **triple, const Mode *mode)
{
    if ((words = atoi(triple[1]) / 8) < 1 || !((budget = atof(triple[2])) > 0))
        fail("BYTES must be at least 8, and SECONDS above 0");
    while (mode->name && strcmp(mode->name, triple[0]) != 0)
        mode++;
    if (!mode->name)
        fail("unknown mode");
    double result = mode->run();
    /* No figure is printed until every rank's checks have passed. */
    PMPI_Barrier(WORLD);
    if (rank == 0)
        printf("result %.9g\n", result);
    for (unsigned i = 0; rank == 0 && i < batch_count; i++)
        printf("batch %.6g %.4g\n", batches[i].seconds_per_round / mean_seconds_per_round,
               batches[i].line_time);
}

/* The whole of `main`. The list of modes ends with a null name. */
static inline int run_mode(int argc, char **argv, const Mode *modes)
{
#ifdef THREAD_LEVEL
    int provided;
    MPI_Init_thread(&argc, &argv, THREAD_LEVEL, &provided);
    if (provided < THREAD_LEVEL)
        fail("the thread level is not supported");
#else
    MPI_Init(&argc, &argv);
#endif
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (argc < 4 || argc % 3 != 1 || size < 2)
        fail("usage: PROGRAM MODE BYTES SECONDS..., with at least 2 ranks");
    open_probe();
    for (int first = 1; first < argc; first += 3)
        run_triple(argv + first, modes);
    return MPI_Finalize();
}
