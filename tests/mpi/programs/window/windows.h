/* What the tests of windows share: one interface to every way of getting window memory. */
#ifndef WINDOWS_H
#define WINDOWS_H

#include "../transport/transport.h"
#include "proc.h"

enum { ALLOCATED, OVER_SPECIAL, OVER_PRIVATE, ATTACHED_SPECIAL, ATTACHED_PRIVATE, KINDS };
enum { MOST_RANKS = 8 };

static int rank, size, next, previous, is_merged;
static MPI_Comm comm, bridge;
static MPI_Session session;

/* Zeroed memory on each rank, at `start[rank]` in units of bytes. Errors are returned. */
typedef struct {
    MPI_Win win;
    void *base;
    int kind;
    MPI_Aint start[MOST_RANKS];
} Window;

/* This world's ranks, and then one of another world that runs the same program. */
static inline MPI_Comm merge_with_spawned(char **argv)
{
    MPI_Comm merged;
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_get_parent(&bridge));
    int is_child = bridge != MPI_COMM_NULL;
    if (!is_child)
        CHECK_OK(MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge,
                                MPI_ERRCODES_IGNORE));
    CHECK_OK(MPI_Intercomm_merge(bridge, is_child, &merged));
    CHECK_OK(MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN));
    return merged;
}

static inline void begin(int argc, char **argv)
{
    sandbox_if_asked(argc, argv);
    is_merged = argc > 1 && strcmp(argv[1], "merged") == 0;
    comm = is_merged ? merge_with_spawned(argv) : start_session(&session);
    rank = rank_in(comm), size = size_of(comm);
    next = (rank + 1) % size, previous = (rank + size - 1) % size;
}

static inline int end(void)
{
    CHECK_OK(MPI_Comm_disconnect(&comm));
    if (!is_merged)
        return MPI_Session_finalize(&session);
    CHECK_OK(MPI_Comm_disconnect(&bridge));
    return MPI_Finalize();
}

static inline Window make(int kind, MPI_Aint bytes)
{
    Window it = {.kind = kind};
    MPI_Aint start = 0;
    if (kind == OVER_SPECIAL || kind == ATTACHED_SPECIAL)
        CHECK_OK(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &it.base));
    else if (kind != ALLOCATED)
        it.base = malloc(bytes);
    if (kind == ALLOCATED) {
        CHECK_OK(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &it.base, &it.win));
    } else if (kind < ATTACHED_SPECIAL) {
        CHECK_OK(MPI_Win_create(it.base, bytes, 1, MPI_INFO_NULL, comm, &it.win));
    } else {
        CHECK_OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &it.win));
        CHECK_OK(MPI_Win_attach(it.win, it.base, bytes));
        CHECK_OK(MPI_Get_address(it.base, &start));
    }
    CHECK_OK(MPI_Win_set_errhandler(it.win, MPI_ERRORS_RETURN));
    memset(it.base, 0, bytes);
    CHECK_OK(MPI_Allgather(&start, 1, MPI_AINT, it.start, 1, MPI_AINT, comm));
    return it;
}

static inline void unmake(Window *it)
{
    if (it->kind >= ATTACHED_SPECIAL) {
        CHECK_OK(MPI_Barrier(comm));
        CHECK_OK(MPI_Win_detach(it->win, it->base));
    }
    CHECK_OK(MPI_Win_free(&it->win));
    CHECK(it->win == MPI_WIN_NULL);
    if (it->kind == OVER_SPECIAL || it->kind == ATTACHED_SPECIAL)
        CHECK_OK(MPI_Free_mem(it->base));
    else if (it->kind != ALLOCATED)
        free(it->base);
}

/* Makes a window, puts `number` into it at `target`, and frees it. Each rank is some rank's target. */
static inline void use_window_once(int number, MPI_Aint bytes, int target)
{
    Window window = make(number % KINDS, bytes);
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win));
    CHECK_OK(MPI_Put(&number, 1, MPI_INT, target, window.start[target], 1, MPI_INT, window.win));
    CHECK_OK(MPI_Win_unlock(target, window.win));
    CHECK_OK(MPI_Win_fence(0, window.win));
    CHECK_EQ(*(int *)window.base, number);
    unmake(&window);
}

#endif
