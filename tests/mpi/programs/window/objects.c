/* What a window can be asked: its memory and its neighbours', hints, attributes, name and handler. */
#include "hints.h"
#include "windows.h"

static int deleted, handled;
static MPI_Win handled_win;

static int on_delete(MPI_Win win, int key, void *value, void *extra)
{
    (void)win, (void)key;
    CHECK(extra == &deleted);
    deleted += *(int *)value;
    return MPI_SUCCESS;
}

static void on_error(MPI_Win *win, int *code, ...)
{
    handled_win = *win, handled = *code;
}

static void *attribute(MPI_Win win, int key)
{
    void *value;
    int flag;
    CHECK_OK(MPI_Win_get_attr(win, key, &value, &flag));
    return flag ? value : NULL;
}

static void check_memory(MPI_Win win, int flavour, void *base, MPI_Aint bytes, int unit)
{
    CHECK(attribute(win, MPI_WIN_BASE) == base);
    CHECK_EQ(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), bytes);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_DISP_UNIT), unit);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), flavour);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
}

static int shares_node_with(MPI_Comm node, int other)
{
    int ranks[MOST_RANKS], found = 0;
    CHECK_OK(MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, node));
    for (int i = 0; i < size_of(node); i++)
        found |= ranks[i] == other;
    return found;
}

/* Since MPI-4.1 any window but a dynamic one tells where a rank's memory can be loaded from. */
static void query_others(MPI_Comm node, int is_sandboxed)
{
    for (int kind = 0; kind < KINDS; kind++) {
        Window window = make(kind, 8 + rank);
        MPI_Aint bytes, unit;
        char *theirs;
        *(char *)window.base = 'a' + rank;
        CHECK_OK(MPI_Win_fence(0, window.win));
        int code = MPI_Win_shared_query_c(window.win, next, &bytes, &unit, &theirs);
        int is_mapped = shares_node_with(node, next) &&
                        (kind == ALLOCATED || (kind == OVER_SPECIAL && !is_sandboxed));
        CHECK_CLASS(code, kind < ATTACHED_SPECIAL ? MPI_SUCCESS : MPI_ERR_RMA_FLAVOR);
        if (code == MPI_SUCCESS) {
            CHECK_EQ(bytes, is_mapped ? 8 + next : 0);
            CHECK(unit == 1 && (is_mapped ? *theirs == 'a' + next : theirs == NULL));
            /* The lowest rank is meant, even where its memory is out of reach. */
            MPI_Aint bytes_of_first;
            char *first;
            CHECK_OK(MPI_Win_shared_query_c(window.win, 0, &bytes_of_first, &unit, &first));
            CHECK_OK(MPI_Win_shared_query_c(window.win, MPI_PROC_NULL, &bytes, &unit, &theirs));
            CHECK(bytes == bytes_of_first && theirs == first);
        }
        unmake(&window);
    }
}

static void share(MPI_Comm node, MPI_Info info)
{
    int me = rank_in(node), count = size_of(node), unit, *mine, *first;
    MPI_Aint bytes;
    MPI_Win win;
    /* Rank r has r integers, and they lie one after another. */
    CHECK_OK(MPI_Win_allocate_shared(me * sizeof(int), 4, MPI_INFO_NULL, node, &mine, &win));
    check_memory(win, MPI_WIN_FLAVOR_SHARED, mine, me * sizeof(int), 4);
    for (int i = 0; i < me; i++)
        mine[i] = me * (me - 1) / 2 + i;
    CHECK_OK(MPI_Win_fence(0, win));
    CHECK_OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first));
    CHECK(bytes == (count > 1 ? 4 : 0) && unit == 4);
    for (int i = 0; i < count * (count - 1) / 2; i++)
        CHECK_EQ(first[i], i);
    CHECK_OK(MPI_Win_free(&win));

    CHECK_OK(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
    CHECK_OK(MPI_Win_allocate_shared(0, 1, info, node, &mine, &win));
    CHECK_OK(MPI_Win_shared_query(win, count - 1, &bytes, &unit, &first));
    CHECK(mine == NULL && first == NULL && bytes == 0);
    CHECK_OK(MPI_Win_free(&win));
    CHECK_OK(MPI_Win_allocate_shared_c(4, 2, info, node, &mine, &win));
    CHECK_EQ((uintptr_t)mine % (1 << 20), 0);
    *mine = me + 1;
    CHECK_OK(MPI_Win_fence(0, win));
    CHECK_OK(MPI_Win_shared_query(win, count - 1, &bytes, &unit, &first));
    CHECK(bytes == 4 && unit == 2 && *first == count);
    CHECK_OK(MPI_Win_free(&win));
}

static void hint(MPI_Info info)
{
    MPI_Win win;
    void *base;
    CHECK_OK(MPI_Info_set(info, "no_locks", "true"));
    CHECK_OK(MPI_Win_allocate_c(24, 8, info, comm, &base, &win));
    check_memory(win, MPI_WIN_FLAVOR_ALLOCATE, base, 24, 8);
    CHECK_EQ((uintptr_t)base % (1 << 20), 0);
    CHECK_HINT(MPI_Win_get_info, win, "no_locks", "true");
    CHECK_HINT(MPI_Win_get_info, win, "mpi_accumulate_granularity", "0");
    CHECK_HINT(MPI_Win_get_info, win, "mpi_memory_alloc_kinds", "mpi,system");
    CHECK_HINT(MPI_Win_get_info, win, "mpi_assert_memory_alloc_kinds", ABSENT);
    CHECK_OK(MPI_Info_set(info, "no_locks", "false"));
    CHECK_OK(MPI_Info_set(info, "mpi_accumulate_granularity", "4096"));
    CHECK_OK(MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "mpi:win_allocate"));
    CHECK_OK(MPI_Info_set(info, "accumulate_ordering", "sometimes"));
    CHECK_OK(MPI_Win_set_info(win, info));
    CHECK_HINT(MPI_Win_get_info, win, "no_locks", "false");
    CHECK_HINT(MPI_Win_get_info, win, "mpi_accumulate_granularity", "4096");
    CHECK_HINT(MPI_Win_get_info, win, "mpi_assert_memory_alloc_kinds", "mpi:win_allocate");
    CHECK_HINT(MPI_Win_get_info, win, "accumulate_ordering", "rar,raw,war,waw");
    CHECK_OK(MPI_Win_free(&win));
}

static void decorate(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int key, length, one = 1, ten = 10;
    MPI_Errhandler handler, found;
    MPI_Win win;
    CHECK_OK(MPI_Win_create_c(name, 6, 3, MPI_INFO_NULL, comm, &win));
    check_memory(win, MPI_WIN_FLAVOR_CREATE, name, 6, 3);
    CHECK(MPI_Win_fromint(MPI_Win_toint(win)) == win);
    CHECK_OK(MPI_Win_set_name(win, "halo"));
    CHECK_OK(MPI_Win_get_name(win, name, &length));
    CHECK(length == 4 && strcmp(name, "halo") == 0);

    CHECK_OK(MPI_Win_get_errhandler(win, &found));
    CHECK(found == MPI_ERRORS_ARE_FATAL);
    CHECK_OK(MPI_Win_create_errhandler(on_error, &handler));
    CHECK_CLASS(MPI_Comm_set_errhandler(comm, handler), MPI_ERR_ERRHANDLER);
    CHECK_OK(MPI_Win_set_errhandler(win, handler));
    CHECK_OK(MPI_Errhandler_free(&handler));
    CHECK_OK(MPI_Win_call_errhandler(win, MPI_ERR_OTHER));
    CHECK(handled == MPI_ERR_OTHER && handled_win == win);
    CHECK_CLASS(MPI_Win_set_attr(win, MPI_WIN_BASE, NULL), MPI_ERR_KEYVAL);
    CHECK_EQ(handled, MPI_ERR_KEYVAL);

    CHECK_OK(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_delete, &key, &deleted));
    CHECK_OK(MPI_Win_set_attr(win, key, &one));
    CHECK(attribute(win, key) == &one);
    CHECK_OK(MPI_Win_delete_attr(win, key));
    CHECK(attribute(win, key) == NULL && deleted == 1);
    CHECK_OK(MPI_Win_set_attr(win, key, &ten));
    CHECK_OK(MPI_Win_free_keyval(&key));
    CHECK_OK(MPI_Win_free(&win));
    CHECK(key == MPI_KEYVAL_INVALID && deleted == 11);
}

int main(int argc, char **argv)
{
    MPI_Comm node;
    MPI_Info info;
    begin(argc, argv);
    CHECK_OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576"));
    query_others(node, argc > 1 && !is_merged);
    share(node, info);
    hint(info);
    decorate();
    CHECK_OK(MPI_Info_free(&info));
    CHECK_OK(MPI_Comm_free(&node));
    return end();
}
