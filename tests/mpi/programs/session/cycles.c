/* cycles COUNT
 *
 * Sessions, communicators and windows come and go that many times. Neither a rank nor the launcher
 * or agent above it may grow. Rank 0 prints the most that any did. Run it without glibc's caches
 * for threads, which count as heap in use. */
#include "../window/windows.h"
#include <malloc.h>

/* Long enough for tables and caches to reach their size. */
enum { WARM_UP = 300 };

enum { HEAP, PRIVATE, SHARED, DESCRIPTORS, MAPPINGS, THREADS, PARENT_PRIVATE, PARENT_DESCRIPTORS,
       GAUGES };

/* Pages of the rings and of the heap are touched for the first time long after the start. */
static const struct {
    const char *name;
    long most_growth;
} gauges[GAUGES] = {
    [HEAP] = {"heap bytes", 8 << 10},
    [PRIVATE] = {"private KiB", 256},
    [SHARED] = {"shared KiB for each rank", 1536},
    [DESCRIPTORS] = {"descriptors", 0},
    [MAPPINGS] = {"mappings", 0},
    [THREADS] = {"threads", 0},
    [PARENT_PRIVATE] = {"launcher's private KiB", 64},
    [PARENT_DESCRIPTORS] = {"launcher's descriptors", 0},
};

static void measure(long *values)
{
    char parent_status[64];
    const char *status = "/proc/self/status";
    sprintf(parent_status, "/proc/%d/status", getppid());
    /* The kernel counts a thread for a moment after it has been joined. */
    for (int tries = 0; (values[THREADS] = number_in(status, "Threads:", 10)) > 1 && tries < 100; tries++)
        usleep(10000);
    struct mallinfo2 heap = mallinfo2();
    values[HEAP] = heap.uordblks + heap.hblkhd;
    values[PRIVATE] = number_in(status, "RssAnon:", 10);
    values[SHARED] = number_in(status, "RssShmem:", 10) / size;
    values[DESCRIPTORS] = entries_of("/proc/self/fd");
    values[MAPPINGS] = mappings_with("\n");
    values[PARENT_PRIVATE] = number_in(parent_status, "RssAnon:", 10);
    values[PARENT_DESCRIPTORS] = descriptors_of(getppid());
}

/* Starts a session, and makes `comm` under a tag that has never been used. */
static void start(int number)
{
    char tag[32];
    MPI_Group world;
    sprintf(tag, "cycle-%d", number);
    CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Comm_create_from_group(world, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&world);
    rank = rank_in(comm), size = size_of(comm);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
    CHECK(2 <= size && size <= MOST_RANKS);
}

static MPI_Comm derive(int number)
{
    MPI_Comm child, half, inter;
    switch (number % 4) {
    case 0:
        MPI_Comm_dup(comm, &child);
        break;
    case 1:
        MPI_Comm_split(comm, 0, -rank, &child);
        break;
    case 2:
        MPI_Cart_create(comm, 1, &size, (int[]){1}, 0, &child);
        break;
    default:
        MPI_Comm_split(comm, rank % 2, 0, &half);
        MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, number % 30000, &inter);
        MPI_Intercomm_merge(inter, rank % 2, &child);
        MPI_Comm_free(&inter);
        MPI_Comm_free(&half);
    }
    return child;
}

static void cycle(int number)
{
    int sum;
    start(number);
    MPI_Comm child = derive(number);
    MPI_Allreduce(&number, &sum, 1, MPI_INT, MPI_SUM, child);
    CHECK_EQ(sum, number * size);
    MPI_Comm_free(&child);

    use_window_once(number, 1 << 12, (rank + 1 + number % (size - 1)) % size);

    (number % 3 ? MPI_Comm_free : MPI_Comm_disconnect)(&comm);
    CHECK_OK(MPI_Session_finalize(&session));
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    int count = atoi(argv[1]), number = 1, is_flat = 1;
    long before[GAUGES], growth[GAUGES];
    while (number <= WARM_UP)
        cycle(number++);
    measure(before);
    while (number <= WARM_UP + count)
        cycle(number++);
    measure(growth);
    for (int i = 0; i < GAUGES; i++)
        growth[i] -= before[i];

    start(number);
    MPI_Allreduce(MPI_IN_PLACE, growth, GAUGES, MPI_LONG, MPI_MAX, comm);
    for (int i = 0; rank == 0 && i < GAUGES; i++) {
        int is_within = growth[i] <= gauges[i].most_growth;
        printf("%+10ld %s%s\n", growth[i], gauges[i].name, is_within ? "" : ": TOO MUCH");
        is_flat &= is_within;
    }
    CHECK_OK(end());
    return !is_flat;
}
