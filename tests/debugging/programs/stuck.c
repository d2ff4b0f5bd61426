/* Jobs that can never end, and some that only stand still. The argument names one. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(scene, name) == 0)

static int me, size, word;

static void receive(int source, int tag, MPI_Comm comm)
{
    int room;
    MPI_Recv(&room, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
}

static void *receive_too(void *unused)
{
    receive(1 - me, 2, WORLD);
    return NULL;
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return NULL;
}

/* Rank 1 sends one message of two, and leaves. */
static int leave_early(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "stuck", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_set_name(comm, "pair");
    MPI_Comm_rank(comm, &me);
    if (me == 1)
        MPI_Send(&word, 1, MPI_INT, 0, 0, comm);
    for (int tag = 0; me == 0 && tag < 2; tag++)
        receive(1, tag, comm);
    return MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    if (IS("left"))
        return leave_early();
    int level = IS("threads") ? MPI_THREAD_MULTIPLE : IS("funneled") ? MPI_THREAD_FUNNELED : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &size);
    MPI_Comm other;
    MPI_Request requests[2];
    pthread_t thread;

    if (IS("funneled"))
        pthread_create(&thread, NULL, idle, NULL);
    if (IS("threads")) {
        pthread_create(&thread, NULL, receive_too, NULL);
        receive(1 - me, 2, WORLD);
    }
    if (IS("ring") || IS("funneled"))
        receive((me + 1) % size, 7, WORLD);
    if (IS("sends")) {
        /* The ranks of this communicator are not the world's. */
        MPI_Comm_split(WORLD, 0, -me, &other);
        MPI_Comm_set_name(other, "my \"halo\"");
        MPI_Send(calloc(1 << 20, 1), 1 << 20, MPI_BYTE, me, 3, other);
    }
    if (IS("board") || IS("broadcast"))
        for (int round = 0; round < 10; round++)
            MPI_Barrier(WORLD);
    if (IS("barrier") || IS("board") || IS("broadcast")) {
        MPI_Irecv(&word, 1, MPI_INT, 0, 99, WORLD, requests);
        if (me == 2)
            MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
        IS("broadcast") ? MPI_Bcast(&level, 1, MPI_INT, 2, WORLD) : MPI_Barrier(WORLD);
    }
    if (IS("finalize") && me == 0)
        receive(1, MPI_ANY_TAG, WORLD);
    if (IS("requests")) {
        MPI_Irecv(&word, 1, MPI_INT, 1 - me, 1, WORLD, &requests[0]);
        MPI_Issend(&level, 1, MPI_INT, 1 - me, 2, WORLD, &requests[1]);
        me == 0 ? MPI_Waitany(2, requests, &size, MPI_STATUS_IGNORE) : MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
    if (IS("window")) {
        MPI_Win window;
        MPI_Group everyone, target;
        MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, WORLD, &window);
        MPI_Comm_group(WORLD, &everyone);
        MPI_Group_incl(everyone, 1, (int[]){1}, &target);
        me == 0 ? MPI_Win_start(target, 0, window) : MPI_Win_fence(0, window);
    }
    if (IS("spawn")) {
        MPI_Comm_get_parent(&other);
        if (other == MPI_COMM_NULL)
            MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
        MPI_Comm_set_name(other, "family");
        receive(0, 4, other);
    }
    /* Rank 1 bundles its short parts, and the others send their long ones directly. */
    if (IS("alltoall")) {
        int length = me == 1 ? 4 : 500000;
        char *parts = calloc(2 * size, length);
        MPI_Alltoall(parts, length, MPI_BYTE, parts + size * length, length, MPI_BYTE, WORLD);
    }
    if (IS("flood"))
        for (;;)
            MPI_Send((char[4096]){0}, 4096, MPI_BYTE, 1 - me, 8, WORLD);
    /* No deadlock: rank 0 polls, 1 is outside MPI, 2 is stopped, and the others wait. */
    if (IS("mixed")) {
        MPI_Irecv(&word, 1, MPI_INT, 1, 6, WORLD, requests);
        for (int is_done = 0; me == 0 && !is_done; usleep(1000))
            MPI_Test(requests, &is_done, MPI_STATUS_IGNORE);
        if (me == 1)
            idle(NULL);
        if (me == 2)
            raise(SIGSTOP);
        MPI_Allreduce(MPI_IN_PLACE, &level, 1, MPI_INT, MPI_SUM, WORLD);
    }
    return MPI_Finalize();
}
