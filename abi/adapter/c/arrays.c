/* Room for converted arrays, and the lengths that a communicator implies. */

#include "adapter.h"

#include <search.h>

static void *or_give_up(void *memory)
{
    if (!memory)
        give_up("there is no memory left to convert an argument");
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return or_give_up(reallocarray(NULL, count, size));
}

void *grow(void *array, size_t count, size_t size)
{
    bool is_full = !(count & (count - 1));
    return is_full ? or_give_up(reallocarray(array, 2 * count + 1, size)) : array;
}

/* The arrays of one request. */
struct lasting {
    TO_Request request;
    struct lasting *next;
    int64_t elements[];
};

void *allocate_lasting(size_t count, size_t size, struct lasting **list)
{
    struct lasting *array = allocate(1, sizeof *array + count * size);
    array->next = *list;
    *list = array;
    return array->elements;
}

static int compare_requests(const void *left, const void *right)
{
    const struct lasting *a = left, *b = right;
    return (a->request > b->request) - (a->request < b->request);
}

/* To see a request end would slow every wait. So its arrays stay until the target gives out the
 * same handle for other arrays, which bounds them by the number of handles that it uses. */
void keep_with_request(struct lasting *list, TO_Request request)
{
    static void *tree;
    struct lasting *ended = list;
    if (request != (TO_Request)UNWRITTEN) {
        list->request = request;
        pthread_mutex_lock(&table_lock);
        struct lasting **place = or_give_up(tsearch(list, &tree, compare_requests));
        ended = *place == list ? NULL : *place;
        *place = list;
        pthread_mutex_unlock(&table_lock);
    }
    for (struct lasting *next; ended; ended = next) {
        next = ended->next;
        free(ended);
    }
}

int64_t sum(const int *terms, int count)
{
    int64_t total = 0;
    for (int i = 0; terms && i < count; i++)
        total += terms[i] > 0 ? terms[i] : 0;
    return total;
}

/* A null communicator is for the call itself to report, once. */
#define ASK(function, comm, answer)                                                                \
    if (comm != MPI_COMM_NULL)                                                                     \
    target.function(comm_in(comm), answer)

static bool is_inter(MPI_Comm comm)
{
    int flag = 0;
    ASK(Comm_test_inter, comm, &flag);
    return flag;
}

int local_count(MPI_Comm comm)
{
    int size = 0;
    ASK(Comm_size, comm, &size);
    return size;
}

int peer_count(MPI_Comm comm)
{
    int size = 0;
    if (!is_inter(comm))
        return local_count(comm);
    ASK(Comm_remote_size, comm, &size);
    return size;
}

bool is_root(MPI_Comm comm, int root)
{
    int rank = INVALID;
    if (is_inter(comm))
        return root == MPI_ROOT;
    ASK(Comm_rank, comm, &rank);
    return rank == root;
}

/* Between two groups, that of the root has no blocks of its own. */
bool is_in_roots_group(int root)
{
    return root == MPI_ROOT || root == MPI_PROC_NULL;
}

int neighbour_count(MPI_Comm comm, enum side side)
{
    int topology = INVALID, rank = 0, counts[2] = {0, 0}, is_weighted;
    ASK(Topo_test, comm, &topology);
    if (topology == TO_CART) {
        ASK(Cartdim_get, comm, counts);
        return 2 * counts[0];
    }
    if (topology == TO_GRAPH) {
        ASK(Comm_rank, comm, &rank);
        target.Graph_neighbors_count(comm_in(comm), rank, counts);
        return counts[0];
    }
    if (topology == TO_DIST_GRAPH)
        target.Dist_graph_neighbors_count(comm_in(comm), &counts[INCOMING], &counts[OUTGOING],
                                          &is_weighted);
    return counts[side];
}

void string_out(char *text, size_t room, const char *from_target, int *length)
{
    size_t fitting = strnlen(from_target, room - 1);
    *(char *)mempcpy(text, from_target, fitting) = 0;
    if (length)
        *length = fitting;
}
