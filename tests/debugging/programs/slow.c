/* Correct jobs of two ranks, which look deadlocked for a while. The argument names one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(scene, name) == 0)

/* Three times what it takes to find a deadlock. */
static const int WHILE_US = 2500000;
static int me, word, slow_writes;
static MPI_Request request;

static void send(void) { MPI_Send(&word, 1, MPI_INT, 1 - me, 0, WORLD); }
static int receive(void) { return MPI_Recv(&word, 1, MPI_INT, 1 - me, 0, WORLD, MPI_STATUS_IGNORE); }

static void *send_late(void *unused)
{
    usleep(WHILE_US);
    MPI_Send(NULL, 0, MPI_INT, me, 1, WORLD);
    return NULL;
}

static void *complete_late(void *unused)
{
    usleep(WHILE_US);
    MPI_Grequest_complete(request);
    return NULL;
}

static int query(void *state, MPI_Status *status) { return MPI_SUCCESS; }
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

/* Takes the place of the C library's function, for MPI too: the disk is slow. */
ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset)
{
    if (slow_writes++ == 0)
        usleep(WHILE_US);
    return syscall(SYS_pwrite64, file, bytes, count, offset);
}

/* What rank 0 does while rank 1 waits for its message. */
static void take_long(const char *scene, int peer_pid)
{
    pthread_t thread;
    if (IS("computing"))
        usleep(WHILE_US);
    if (IS("thread") || IS("unannounced-thread")) {
        pthread_create(&thread, NULL, send_late, NULL);
        MPI_Recv(NULL, 0, MPI_INT, me, 1, WORLD, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
    }
    if (IS("generalized")) {
        MPI_Grequest_start(query, release, cancel, NULL, &request);
        pthread_create(&thread, NULL, complete_late, NULL);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
    }
    if (IS("polling"))
        for (double start = MPI_Wtime(); MPI_Wtime() - start < WHILE_US * 1e-6; usleep(1000))
            MPI_Iprobe(1, 0, WORLD, &word, MPI_STATUS_IGNORE);
    if (IS("accept")) {
        char port[MPI_MAX_PORT_NAME];
        MPI_Info info;
        MPI_Comm nobody;
        MPI_Info_create(&info);
        MPI_Info_set(info, "timeout", "3");
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
        CHECK_CLASS(MPI_Comm_accept(port, info, 0, MPI_COMM_SELF, &nobody), MPI_ERR_PORT);
    }
    if (IS("file")) {
        MPI_File file;
        int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
        CHECK_EQ(MPI_File_open(MPI_COMM_SELF, "file", mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
        MPI_File_iwrite_at(file, 0, calloc(1 << 20, 1), 1 << 20, MPI_BYTE, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(slow_writes > 0);
        MPI_File_close(&file);
    }
    /* Rank 1 has told of its wait, and then gets no CPU to see that its message has come. */
    if (IS("starved")) {
        usleep(WHILE_US / 4);
        kill(peer_pid, SIGSTOP);
        if (fork() == 0) {
            usleep(WHILE_US);
            _exit(kill(peer_pid, SIGCONT));
        }
    }
}

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    int level = IS("thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, pid = getpid();
    MPI_Init_thread(NULL, NULL, IS("unannounced-thread") ? MPI_THREAD_SINGLE : level, &level);
    MPI_Comm_rank(WORLD, &me);
    MPI_Bcast(&pid, 1, MPI_INT, 1, WORLD);
    if (me == 0) {
        take_long(scene, pid);
        send();
        receive();
    } else {
        receive();
        send();
    }
    return MPI_Finalize();
}
