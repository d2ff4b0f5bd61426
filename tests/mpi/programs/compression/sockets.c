/* A plain MPI_Alltoall of a smooth field, watched from below the library: this program's `send`
 * and `sendmsg` count what really goes to a socket, and can flip a bit of it.
 *
 * Arguments: `float`, `double`, `damaged` or `pipelined`.
 * Rank 0 prints the share of the bytes that was sent. */
#include "fields.h"
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT 100000

static long long written;
static int damages;
/* Gets a new value when the first frame is written. */
static double *marked;

ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    struct iovec *last = &message->msg_iov[message->msg_iovlen - 1];
    if (damages && last->iov_len > 500) {
        ((char *)last->iov_base)[last->iov_len / 2] ^= 16;
        damages = 0;
    }
    if (marked && last->iov_len > 500) {
        *marked = 42;
        marked = NULL;
    }
    ssize_t count = syscall(SYS_sendmsg, socket, message, flags);
    written += count > 0 ? count : 0;
    return count;
}

ssize_t send(int socket, const void *bytes, size_t length, int flags)
{
    struct iovec piece = {(void *)bytes, length};
    return sendmsg(socket, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, flags);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    CHECK_OK(MPI_Init(NULL, NULL));
    int rank = rank_in(MPI_COMM_WORLD), ranks = size_of(MPI_COMM_WORLD);
    int size = strcmp(argv[1], "float") ? 8 : 4;
    MPI_Datatype type = size == 4 ? MPI_FLOAT : MPI_DOUBLE;
    char *out = malloc(ranks * COUNT * size), *in = malloc(ranks * COUNT * size);
    for (int peer = 0; peer < ranks; peer++)
        fill(out + peer * COUNT * size, size, COUNT, smooth, rank * ranks + peer);

    if (strcmp(argv[1], "damaged") == 0) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        damages = rank == 0;
        int code = MPI_Alltoall(out, COUNT, type, in, COUNT, type, MPI_COMM_WORLD);
        CHECK_EQ(code, rank == 1 ? MPI_ERR_OTHER : MPI_SUCCESS);
        CHECK_OK(MPI_Error_string(code, text, &length));
        CHECK(rank != 1 || strstr(text, "damaged"));
    }

    /* The end of a part is encoded only after its beginning has left. */
    if (strcmp(argv[1], "pipelined") == 0) {
        double *last = (double *)out + 2 * COUNT - 1, old = *last;
        marked = rank == 0 ? last : NULL;
        CHECK_OK(MPI_Alltoall(out, COUNT, type, in, COUNT, type, MPI_COMM_WORLD));
        CHECK(rank != 1 || is_near(get(in, size, COUNT - 1), 42, 1e-3));
        *last = old;
    }

    long long counted = -meter("muster_network_bytes"), frames = -meter("muster_compression_output_bytes");
    written = 0;
    CHECK_OK(MPI_Alltoall(out, COUNT, type, in, COUNT, type, MPI_COMM_WORLD));
    counted += meter("muster_network_bytes"), frames += meter("muster_compression_output_bytes");
    CHECK(frames <= counted && counted <= written && written < counted + 4096 * ranks);
    for (int peer = 0; peer < ranks; peer++)
        CHECK_FIELD(in + peer * COUNT * size, size, COUNT, smooth, peer * ranks + rank, 1e-3);
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &written, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD));
    if (rank == 0)
        printf("%f\n", (double)written / ranks / (ranks - 1) / COUNT / size);
    CHECK_OK(MPI_Finalize());
}
