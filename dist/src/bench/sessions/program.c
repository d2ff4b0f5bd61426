/* One way of starting MPI, timed.
 *
 *     program GATE init|session|self|world|sparse [all-pairs]
 *
 * Each rank prints when it began and ended, and its CPU time, in nanoseconds. The ranks wait for
 * each other before and after, through the zeroed file GATE, so that neither the launch nor the
 * shutdown is measured. What waits for no other rank is done by one rank at a time. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static MPI_Session session = MPI_SESSION_NULL;
static MPI_Comm comms[2];
static int comm_count;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "%s\n", what);
        exit(1);
    }
}

static long long nanoseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void pass_gate(int *arrivals, int ranks)
{
    int seen = __atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST);
    if (seen == ranks)
        syscall(SYS_futex, arrivals, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    for (; seen < ranks; seen = __atomic_load_n(arrivals, __ATOMIC_SEQ_CST))
        syscall(SYS_futex, arrivals, FUTEX_WAIT, seen, NULL, NULL, 0);
}

/* Makes a communicator of a process set, and gives this rank's place in it. */
static int join(const char *set)
{
    MPI_Group group;
    int rank;
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, set, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[comm_count]);
    MPI_Group_free(&group);
    MPI_Comm_rank(comms[comm_count++], &rank);
    return rank;
}

static void start(const char *way)
{
    if (strcmp(way, "init") == 0) {
        MPI_Init(NULL, NULL);
        return;
    }
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (strcmp(way, "self") == 0)
        join("mpi://SELF");
    else if (strcmp(way, "world") == 0)
        join("mpi://WORLD");
    else if (strcmp(way, "sparse") == 0 && join("muster://node") == 0)
        join("muster://node-roots");
}

static void message_all_pairs(MPI_Comm comm)
{
    int rank, size, got;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int step = 1; step < size; step++) {
        int to = (rank + step) % size, from = (rank + size - step) % size;
        MPI_Sendrecv(&rank, 1, MPI_INT, to, 0, &got, 1, MPI_INT, from, 0, comm, MPI_STATUS_IGNORE);
        require(got == from, "a message arrived changed");
    }
}

int main(int argc, char **argv)
{
    require(argc >= 3 && getenv("PMI_SIZE"), "run this through `muster bench sessions`");
    int ranks = atoi(getenv("PMI_SIZE")), file = open(argv[1], O_RDWR);
    int *gates = mmap(NULL, 3 * sizeof *gates, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(gates != MAP_FAILED, "cannot map the gate");
    int is_local = strcmp(argv[2], "session") == 0 || strcmp(argv[2], "self") == 0;

    pass_gate(&gates[0], ranks);
    if (is_local)
        require(flock(file, LOCK_EX) == 0, "cannot lock the gate");
    long long began = nanoseconds(CLOCK_MONOTONIC), cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    start(argv[2]);
    cpu = nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    long long ended = nanoseconds(CLOCK_MONOTONIC);
    flock(file, LOCK_UN);
    pass_gate(&gates[1], ranks);

    for (int index = 0; index < comm_count; index++) {
        if (argc > 3)
            message_all_pairs(comms[index]);
        MPI_Comm_free(&comms[index]);
    }
    if (session == MPI_SESSION_NULL)
        MPI_Finalize();
    else
        MPI_Session_finalize(&session);
    /* A rank that exits gives its part of shared memory to those that have yet to report theirs. */
    pass_gate(&gates[2], ranks);
    printf("%lld %lld %lld\n", began, ended, cpu);
    return 0;
}
