/* The indexed exchange against MPI_Neighbor_alltoallv, on seeded graphs, placements and types. */
#include "sparse.h"

enum { SEEDS = 12, MOST_EDGES = 64, LONG_PART = 3000, UNTOUCHED = -7 };

struct side {
    int degree, ranks[MOST_EDGES];
    MPI_Count counts[MOST_EDGES], *indices, total;
    MPI_Aint displs[MOST_EDGES];
};

/* Between two ranks there are up to two edges, which may be empty. A few are long. */
static void add_edges(struct side *side, int seed, int from, int to, int peer)
{
    for (int edge = 0; edge < draw(3, seed, from, to, 0); edge++) {
        int count = draw(9, seed, from, to, 1 + edge), first = draw(6, seed, from, to, 3 + edge);
        int is_run = draw(2, seed, from, to, 5 + edge);
        if (count == 8 && seed % 2)
            count = LONG_PART;
        side->ranks[side->degree] = peer;
        side->counts[side->degree++] = count;
        for (int i = 0; i < count; i++)
            side->indices[side->total++] = is_run ? first + i : draw(12 + count, seed, from, to, 9 + i) - 2;
    }
}

/* The parts lie in reverse, with an element between them. It gives the buffer's elements. */
static MPI_Aint lay_out(struct side *side)
{
    MPI_Aint end = 0;
    for (int part = side->degree - 1; part >= 0; part--) {
        side->displs[part] = end + 1;
        end += side->counts[part] + 1;
    }
    return end + 1;
}

static void fill_parts(int64_t *data, const struct side *side, int words, int gaps, int rank, int round)
{
    const MPI_Count *index = side->indices;
    for (int part = 0; part < side->degree; part++)
        for (MPI_Count i = 0; i < side->counts[part]; i++, index++)
            for (int word = 0; word < words; word++)
                data[((side->displs[part] + i) * words + word) * (1 + gaps)] =
                    *index * 100000 + rank * 1000 + round * 10 + word;
}

static void compare_on(MPI_Comm graph, struct side *out, struct side *in, int seed)
{
    int rank = rank_in(graph), words = 1 + seed % 3;
    int send_gaps = draw(2, seed, rank, -2, 0), recv_gaps = draw(2, seed, rank, -2, 1);
    MPI_Datatype sendtype = spaced(words, send_gaps), recvtype = spaced(words, recv_gaps);
    size_t room = lay_out(in) * words * (1 + recv_gaps) * 8;
    int64_t *data = calloc(lay_out(out) * words * (1 + send_gaps), 8);
    int64_t *expected = malloc(room), *found[LENGTH(MODES)];
    MPI_Request requests[LENGTH(MODES)];
    for (int mode = 0; mode < LENGTH(MODES); mode++) {
        MPI_Info info = hint(MODES[mode]);
        found[mode] = malloc(room);
        CHECK_OK(MPIX_Neighbor_alltoallv_indexed_init(data, out->counts, out->displs, out->indices, sendtype, found[mode],
                                                      in->counts, in->displs, in->indices, recvtype, graph, info, &requests[mode]));
        CHECK_OK(MPI_Info_free(&info));
    }
    /* The calls have copied the indices. */
    memset(in->indices, 0, in->total * sizeof(MPI_Count));
    for (int round = 0; round < 3; round++) {
        fill_parts(data, out, words, send_gaps, rank, round);
        memset(expected, UNTOUCHED, room);
        for (int mode = 0; mode < LENGTH(MODES); mode++)
            memset(found[mode], UNTOUCHED, room);
        CHECK_OK(MPI_Startall(LENGTH(MODES), requests));
        CHECK_OK(MPI_Neighbor_alltoallv_c(data, out->counts, out->displs, sendtype, expected, in->counts, in->displs, recvtype, graph));
        CHECK_OK(MPI_Waitall(LENGTH(MODES), requests, MPI_STATUSES_IGNORE));
        for (int mode = 0; mode < LENGTH(MODES); mode++)
            if (memcmp(found[mode], expected, room) != 0)
                FAIL("seed %d differs in round %d of mode %s", seed, round, MODES[mode]);
    }
    for (int mode = 0; mode < LENGTH(MODES); mode++) {
        CHECK_OK(MPI_Request_free(&requests[mode]));
        free(found[mode]);
    }
    CHECK_OK(MPI_Type_free(&sendtype));
    CHECK_OK(MPI_Type_free(&recvtype));
    free(data);
    free(expected);
}

static void random_graph(int seed)
{
    static MPI_Count indices[2][MOST_EDGES * LONG_PART];
    struct side out = {.indices = indices[0]}, in = {.indices = indices[1]};
    MPI_Comm comm = shuffled(seed), graph;
    MPI_Info direct = hint("off");
    int rank = rank_in(comm), size = size_of(comm);
    for (int step = 0; step < size; step++) {
        int to = (rank + step) % size, from = size - 1 - step;
        add_edges(&out, seed, rank, to, to);
        add_edges(&in, seed, from, rank, from);
    }
    CHECK_OK(MPI_Dist_graph_create_adjacent(comm, in.degree, in.ranks, MPI_UNWEIGHTED, out.degree, out.ranks, MPI_UNWEIGHTED, direct, 0, &graph));
    compare_on(graph, &out, &in, seed);
    CHECK_OK(MPI_Info_free(&direct));
    CHECK_OK(MPI_Comm_free(&graph));
    CHECK_OK(MPI_Comm_free(&comm));
}

/* A short periodic dimension has one rank on both sides, and an open one has MPI_PROC_NULL. */
static void grid(int is_periodic)
{
    int dims[2] = {0, 0}, periods[2] = {is_periodic, 1};
    MPI_Count sent[] = {0, 9, 1, 9, 2, 9, 3, 9}, expected[] = {1, 9, 0, 9, 3, 9, 2, 9};
    struct side out = {4, {0}, {2, 2, 2, 2}, sent, 8, {0}}, in = {4, {0}, {2, 2, 2, 2}, expected, 8, {0}};
    MPI_Comm comm;
    CHECK_OK(MPI_Dims_create(size_of(MPI_COMM_WORLD), 2, dims));
    CHECK_OK(MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &comm));
    compare_on(comm, &out, &in, 0);
    CHECK_OK(MPI_Comm_free(&comm));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    for (int seed = 0; seed < SEEDS; seed++)
        random_graph(seed);
    grid(0);
    grid(1);
    CHECK_OK(MPI_Finalize());
}
