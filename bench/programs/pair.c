/* Point-to-point traffic between two ranks. */

#include "harness.h"

/* Messages in flight at once, each in a buffer of its own, unless that needs too much memory. */
enum { WINDOW = 64, WINDOW_WORDS = (256 << 20) / 8 };
enum { UNEXPECTED = 10000 };
/* The strided type takes blocks of this many words, and skips as many after each. */
enum { BLOCK = 8 };

static uint64_t *buffers;
static int window;
static MPI_Request requests[UNEXPECTED];
static MPI_Status statuses[UNEXPECTED];
static MPI_Datatype strided_type;

static void prepare(int buffer_count)
{
    if (size != 2)
        fail("this program needs exactly 2 ranks");
    window = buffer_count;
    buffers = allocate((size_t)words * buffer_count);
}

static uint64_t *buffer(int index)
{
    return buffers + (size_t)index * words;
}

/* An empty message, by which `sender` lets the other rank go on. */
static void signal_from(int sender)
{
    if (rank == sender)
        MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, UNEXPECTED, WORLD);
    else
        MPI_Recv(NULL, 0, MPI_BYTE, sender, UNEXPECTED, WORLD, MPI_STATUS_IGNORE);
}

static void ping_pong(long round, bool whole)
{
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender) {
            fill(buffer(0), seed(round, sender, 0), whole);
            MPI_Send(buffer(0), words, MPI_UINT64_T, 1 - rank, 0, WORLD);
        } else {
            MPI_Recv(buffer(1), words, MPI_UINT64_T, sender, 0, WORLD, MPI_STATUS_IGNORE);
            check(buffer(1), seed(round, sender, 0), whole);
        }
    }
}

/* Microseconds one way. */
static double latency(void)
{
    prepare(2);
    return measure(ping_pong) / 2 * 1e6;
}

/* A window of messages, every word of which is written by the sender and read by the receiver. */
static void stream(long round, bool whole)
{
    (void)whole;
    for (int i = 0; i < window; i++) {
        if (rank == 0) {
            fill(buffer(i), seed(round, 0, i), true);
            MPI_Isend(buffer(i), words, MPI_UINT64_T, 1, 0, WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer(i), words, MPI_UINT64_T, 0, 0, WORLD, &requests[i]);
        }
    }
    MPI_Waitall(window, requests, statuses);
    for (int i = 0; rank == 1 && i < window; i++)
        check(buffer(i), seed(round, 0, i), true);
    signal_from(1);
}

static double messages_per_second(void)
{
    int fitting = words < WINDOW_WORDS ? WINDOW_WORDS / words : 1;
    prepare(fitting < WINDOW ? fitting : WINDOW);
    return window / measure(stream);
}

/* Millions of messages per second. */
static double rate(void)
{
    return messages_per_second() * 1e-6;
}

/* Gigabytes per second. */
static double bandwidth(void)
{
    return messages_per_second() * words * 8e-9;
}

/* All messages arrive before any is asked for, and they are asked for last one first. */
static void receive_in_reverse(long round, bool whole)
{
    for (int tag = 0; rank == 0 && tag < UNEXPECTED; tag++) {
        fill(buffer(tag), seed(round, 0, tag), whole);
        MPI_Isend(buffer(tag), words, MPI_UINT64_T, 1, tag, WORLD, &requests[tag]);
    }
    signal_from(0);
    if (rank == 0)
        MPI_Waitall(UNEXPECTED, requests, statuses);
    for (int tag = UNEXPECTED - 1; rank == 1 && tag >= 0; tag--) {
        MPI_Recv(buffer(0), words, MPI_UINT64_T, 0, tag, WORLD, MPI_STATUS_IGNORE);
        check(buffer(0), seed(round, 0, tag), whole);
    }
    signal_from(1);
}

/* Microseconds per message. */
static double unexpected(void)
{
    prepare(UNEXPECTED);
    return measure(receive_in_reverse) / UNEXPECTED * 1e6;
}

static void send_strided(long round, bool whole)
{
    int stride = whole ? 1 : words - 1;
    if (rank == 1)
        MPI_Recv(buffers, 1, strided_type, 0, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < words; i += stride) {
        uint64_t *word = &buffers[i / BLOCK * 2 * BLOCK + i % BLOCK], value = seed(round, 0, i);
        /* The sender's gaps are not zero, so one that is sent by mistake shows. */
        if (rank == 0)
            word[0] = word[BLOCK] = value;
        else if (word[0] != value || word[BLOCK] != 0)
            fail("wrong data");
    }
    if (rank == 0)
        MPI_Send(buffers, 1, strided_type, 1, 0, WORLD);
    signal_from(1);
}

/* Gigabytes of payload per second, strided on both sides. */
static double strided(void)
{
    if (words % BLOCK != 0)
        fail("this mode needs a multiple of 64 bytes");
    prepare(2);
    MPI_Type_vector(words / BLOCK, BLOCK, 2 * BLOCK, MPI_UINT64_T, &strided_type);
    MPI_Type_commit(&strided_type);
    double each = measure(send_strided);
    MPI_Type_free(&strided_type);
    return words * 8e-9 / each;
}

int main(int argc, char **argv)
{
    Mode modes[] = {{"latency", latency},       {"rate", rate},       {"bandwidth", bandwidth},
                    {"unexpected", unexpected}, {"strided", strided}, {NULL, NULL}};
    return run_mode(argc, argv, modes);
}
