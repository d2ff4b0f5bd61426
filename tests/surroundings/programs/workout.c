/* Checks messages of all sizes, collectives and windows. Then each rank says what it finds of its
 * surroundings, so that a test knows that they were in force.
 *
 * workout [BYTES [MODE]]   BYTES is the longest message, and each rank's part of a window.
 *                          With "hold", the job stays in MPI until its input ends, and checks again.
 *                          With "sparse", it leaves out what has each rank meet every other. */
#define _GNU_SOURCE
#include "transport/transport.h"
#include <poll.h>
#include <sys/resource.h>
#include <sys/uio.h>

#define WORLD MPI_COMM_WORLD

static int rank, size, next, previous, is_sparse;

static void pass_on(int bytes, int pauses)
{
    unsigned char *out = patterned(rank + bytes, bytes), *in = calloc(bytes + 1, 1);
    MPI_Request request;
    MPI_Isend(out, bytes, MPI_BYTE, next, 0, WORLD, &request);
    /* The receiver then tries to fetch the data itself. */
    if (pauses)
        usleep(20000);
    MPI_Recv(in, bytes, MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_pattern(in, previous + bytes, bytes);
    free(out), free(in);
}

static void check_messages(int longest)
{
    for (int bytes = 0; bytes < longest; bytes = 8 * bytes + 5)
        pass_on(bytes, 0);
    pass_on(longest, rank % 2 == 0);
}

static void check_collectives(int longest)
{
    /* Enough of them to move from messages to shared memory. */
    for (int round = 0; round < 12; round++) {
        int mine = rank + round, sum;
        MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK_EQ(sum, size * (size - 1) / 2 + size * round);
    }
    unsigned char *data = patterned(rank, longest);
    MPI_Bcast(data, longest, MPI_BYTE, size - 1, WORLD);
    check_pattern(data, size - 1, longest);
    free(data);
}

static void check_all_to_all(void)
{
    int *out = calloc(size, sizeof *out), *in = calloc(size, sizeof *in);
    for (int peer = 0; peer < size; peer++)
        out[peer] = rank * size + peer;
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < size; peer++)
        CHECK_EQ(in[peer], peer * size + rank);
    free(out), free(in);
}

/* Writes the next rank's part, and reads it back in a passive epoch. */
static void check_window(MPI_Win window, const unsigned char *own, int bytes)
{
    unsigned char *data = patterned(rank, bytes);
    MPI_Win_fence(0, window);
    MPI_Put(data, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    check_pattern(own, previous, bytes);
    memset(data, 0, bytes);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Get(data, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
    MPI_Win_unlock(next, window);
    check_pattern(data, rank, bytes);
    MPI_Win_free(&window);
    free(data);
}

static void check_all(int longest)
{
    check_messages(longest);
    check_collectives(longest);
    MPI_Win window;
    unsigned char *own;
    MPI_Win_allocate(longest, 1, MPI_INFO_NULL, WORLD, &own, &window);
    check_window(window, own, longest);
    if (is_sparse)
        return;
    check_all_to_all();
    own = malloc(longest);
    MPI_Win_create(own, longest, 1, MPI_INFO_NULL, WORLD, &window);
    check_window(window, own, longest);
    free(own);
}

static void describe_surroundings(void)
{
    struct rlimit files;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &files), 0);
    int copy;
    struct iovec from = {&rank, sizeof rank}, to = {&copy, sizeof copy};
    int failure = process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 ? errno : 0;
    printf("rank=%d user=%u pid=%d parent=%d soft=%llu hard=%llu readv_errno=%d\n", rank, getuid(),
           getpid(), getppid(), (unsigned long long)files.rlim_cur,
           (unsigned long long)files.rlim_max, failure);
    fflush(stdout);
}

static void await_end_of_input(void)
{
    int found;
    while (rank == 0 && poll(&(struct pollfd){0, POLLIN, 0}, 1, 5) == 0)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    int longest = argc > 1 ? atoi(argv[1]) : 3000001;
    const char *mode = argc > 2 ? argv[2] : "";
    is_sparse = strcmp(mode, "sparse") == 0;
    MPI_Init(&argc, &argv);
    rank = rank_in(WORLD), size = size_of(WORLD);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    check_all(longest);
    describe_surroundings();
    if (strcmp(mode, "hold") == 0) {
        await_end_of_input();
        check_all(longest);
    }
    return MPI_Finalize();
}
