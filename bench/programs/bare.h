/* The limit for a row: its program, compiled with `-include bare.h`, moves the same data in plain C.
 *
 * Nothing is matched, queued or checked for errors. A send blocks until its bytes are in a ring of
 * shared memory, or in a TCP socket if the two ranks are on different nodes. MPI only sets these up
 * and serves the harness. */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <mpi.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { BARE_SLOTS = 256, BARE_INLINE = 56, BARE_PIECE = 16 << 10, BARE_RING = 256 << 10 };

/* One direction. A piece that is too long for its slot lies in the ring. */
typedef struct {
    struct {
        alignas(64) atomic_ulong stamp;
        char bytes[BARE_INLINE];
    } slots[BARE_SLOTS];
    alignas(128) atomic_ulong slots_read;
    atomic_ulong bytes_read;
    alignas(4096) char ring[BARE_RING + BARE_PIECE];
} BareChannel;

typedef struct {
    BareChannel to[2];
    alignas(128) atomic_ulong arrivals;
} BareMemory;

typedef struct {
    unsigned long slots, bytes;
} BarePosition;

static BareMemory *bare_memory;
static MPI_Win bare_window;
static int bare_socket = -1, bare_rank, bare_size;
static bool bare_is_crowded;

#define BARE_AWAIT(condition) \
    while (!(condition)) \
        if (bare_is_crowded) \
    sched_yield()

static inline void bare_require(bool has_worked)
{
    if (!has_worked)
        PMPI_Abort(MPI_COMM_WORLD, 1);
}

static inline void bare_connect(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int own = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    if (bare_rank == 0)
        bare_require(bind(own, (void *)&address, length) == 0 && listen(own, 1) == 0 &&
                     getsockname(own, (void *)&address, &length) == 0);
    PMPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    bare_require(bare_rank == 0 || connect(own, (void *)&address, length) == 0);
    bare_socket = bare_rank == 0 ? accept(own, NULL, NULL) : own;
    bare_require(setsockopt(bare_socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
}

static inline void bare_share(void)
{
    MPI_Aint length = sizeof(BareMemory) + alignof(BareMemory);
    int unit;
    char *start;
    PMPI_Win_allocate_shared(bare_rank == 0 ? length : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &start,
                             &bare_window);
    PMPI_Win_shared_query(bare_window, 0, &length, &unit, &start);
    bare_memory = (BareMemory *)(start + -(uintptr_t)start % alignof(BareMemory));
    if (bare_rank == 0)
        memset(start, 0, length);
    PMPI_Barrier(MPI_COMM_WORLD);
}

static inline int bare_init(int *argc, char ***argv)
{
    MPI_Comm node;
    int neighbours;
    cpu_set_t cpus;
    PMPI_Init(argc, argv);
    PMPI_Comm_rank(MPI_COMM_WORLD, &bare_rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &bare_size);
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_size(node, &neighbours);
    PMPI_Comm_free(&node);
    bare_require(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    PMPI_Allreduce(MPI_IN_PLACE, &cpus, sizeof cpus, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    bare_is_crowded = bare_size > CPU_COUNT(&cpus);
    if (neighbours == bare_size)
        bare_share();
    else
        bare_connect();
    return MPI_SUCCESS;
}

static inline int bare_finalize(void)
{
    if (bare_memory)
        PMPI_Win_free(&bare_window);
    return PMPI_Finalize();
}

/* An empty message is one byte on a socket. */
static inline void bare_stream(char *bytes, size_t length, bool is_sending)
{
    char token = 0;
    if (length == 0)
        bytes = &token, length = 1;
    while (length > 0) {
        ssize_t moved = is_sending ? send(bare_socket, bytes, length, MSG_DONTWAIT)
                                   : recv(bare_socket, bytes, length, MSG_DONTWAIT);
        bare_require(moved > 0 || (moved < 0 && errno == EAGAIN));
        if (moved > 0)
            bytes += moved, length -= moved;
    }
}

/* Where the piece at `position` lies. Moves `position` past it. */
static inline char *bare_place(BareChannel *channel, BarePosition *position, size_t length)
{
    char *slot = channel->slots[position->slots++ % BARE_SLOTS].bytes;
    if (length <= BARE_INLINE)
        return slot;
    char *place = channel->ring + position->bytes % BARE_RING;
    position->bytes += (length + 63) & -64;
    return place;
}

static inline void bare_send(const void *message, size_t length)
{
    static BarePosition end, known_read;
    if (!bare_memory)
        return bare_stream((char *)message, length, true);
    BareChannel *channel = &bare_memory->to[1 - bare_rank];
    size_t sent = 0;
    do {
        size_t piece = length - sent < BARE_PIECE ? length - sent : BARE_PIECE;
        atomic_ulong *stamp = &channel->slots[end.slots % BARE_SLOTS].stamp;
        char *place = bare_place(channel, &end, piece);
        BARE_AWAIT(end.slots - known_read.slots <= BARE_SLOTS ||
                   end.slots - (known_read.slots = channel->slots_read) <= BARE_SLOTS);
        BARE_AWAIT(end.bytes - known_read.bytes <= BARE_RING ||
                   end.bytes - (known_read.bytes = channel->bytes_read) <= BARE_RING);
        if (piece > 0)
            memcpy(place, (const char *)message + sent, piece);
        atomic_store_explicit(stamp, end.slots, memory_order_release);
        sent += piece;
    } while (sent < length);
}

static inline void bare_receive(void *message, size_t length)
{
    static BarePosition read;
    if (!bare_memory)
        return bare_stream(message, length, false);
    BareChannel *channel = &bare_memory->to[bare_rank];
    size_t received = 0;
    do {
        size_t piece = length - received < BARE_PIECE ? length - received : BARE_PIECE;
        atomic_ulong *stamp = &channel->slots[read.slots % BARE_SLOTS].stamp;
        char *place = bare_place(channel, &read, piece);
        BARE_AWAIT(atomic_load_explicit(stamp, memory_order_acquire) == read.slots);
        if (piece > 0)
            memcpy((char *)message + received, place, piece);
        atomic_store_explicit(&channel->slots_read, read.slots, memory_order_release);
        atomic_store_explicit(&channel->bytes_read, read.bytes, memory_order_release);
        received += piece;
    } while (received < length);
}

static inline void bare_barrier(void)
{
    static unsigned long expected;
    expected += bare_size;
    bare_memory->arrivals++;
    BARE_AWAIT(bare_memory->arrivals >= expected);
}

/* The programs' messages are 8-byte words, or empty. */
#define MPI_Init bare_init
#define MPI_Finalize bare_finalize
#define MPI_Send(message, count, ...) bare_send(message, (size_t)(count) * 8)
#define MPI_Recv(message, count, ...) bare_receive(message, (size_t)(count) * 8)
#define MPI_Isend MPI_Send
#define MPI_Irecv MPI_Recv
#define MPI_Waitall(count, requests, statuses) ((void)(requests), (void)(statuses))
#define MPI_Barrier(comm) bare_barrier()
