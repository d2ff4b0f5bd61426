/* Random graphs with repeated, empty and long edges, whose lengths change from call to call, while
 * some ranks lag. All ranks draw the same numbers. The argument is the number of graphs. */
#include "modes.h"
#include <unistd.h>

enum { MOST_EDGES = 60, ROUNDS = 12, UNTOUCHED = -1 };

static unsigned long long seed = 7;

static int draw(int limit)
{
    seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)(seed >> 33) % limit;
}

/* The longest are too long for `auto` to stage, and for a bundle to be sent before its receive. */
static int draw_count(void)
{
    int kind = draw(24);
    return kind < 4 ? 0 : kind < 22 ? draw(40) : kind < 23 ? draw(4000) : draw(30000);
}

/* This rank's edges in one direction. */
struct side {
    int degree, edges[MOST_EDGES], ranks[MOST_EDGES], counts[MOST_EDGES], places[MOST_EDGES], total;
    int *values;
};

static void add_edge(struct side *side, int edge, int rank)
{
    side->edges[side->degree] = edge;
    side->ranks[side->degree++] = rank;
}

static void lay_out(struct side *side, const int *counts, int stride)
{
    side->total = 0;
    for (int at = side->degree - 1; at >= 0; at--) {
        side->places[at] = side->total;
        side->total += side->counts[at] = counts[side->edges[at]];
    }
    side->values = realloc(side->values, sizeof(int) * (side->total * stride + 1));
    memset(side->values, UNTOUCHED, sizeof(int) * side->total * stride);
}

static int value(int round, int edge, int index)
{
    return (index * MOST_EDGES + edge) * ROUNDS + round;
}

static void run_graph(const char *mode, int is_persistent, MPI_Datatype spaced)
{
    struct side out = {0}, in = {0};
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int edges = draw(MOST_EDGES + 1), counts[MOST_EDGES];
    for (int edge = 0; edge < edges; edge++) {
        int from = draw(size), to = draw(size);
        if (from == rank)
            add_edge(&out, edge, to);
        if (to == rank)
            add_edge(&in, edge, from);
    }
    MPI_Info info = hint(mode);
    MPI_Comm comm;
    MPI_Request request;
    CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in.degree, in.ranks, MPI_UNWEIGHTED, out.degree,
                                            out.ranks, MPI_UNWEIGHTED, info, 0, &comm));
#define PARTS out.values, out.counts, out.places, MPI_INT, in.values, in.counts, in.places, spaced, comm
    for (int round = 0; round < ROUNDS; round++) {
        if (round == 0 || !is_persistent) {
            for (int edge = 0; edge < edges; edge++)
                counts[edge] = draw_count();
            lay_out(&out, counts, 1);
            lay_out(&in, counts, 2);
        }
        if (round == 0 && is_persistent)
            CHECK_OK(MPI_Neighbor_alltoallv_init(PARTS, MPI_INFO_NULL, &request));
        for (int at = 0; at < out.degree; at++)
            for (int index = 0; index < out.counts[at]; index++)
                out.values[out.places[at] + index] = value(round, out.edges[at], index);
        int laggard = draw(4 * size), is_blocking = !is_persistent && draw(2);
        if (laggard == rank)
            usleep(1000);
        if (is_blocking) {
            CHECK_OK(MPI_Neighbor_alltoallv(PARTS));
        } else {
            CHECK_OK(is_persistent ? MPI_Start(&request) : MPI_Ineighbor_alltoallv(PARTS, &request));
            if (laggard == size + rank)
                usleep(1000);
            CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        }
        for (int at = 0; at < in.degree; at++)
            for (int index = 0; index < in.counts[at]; index++) {
                CHECK_EQ(in.values[2 * (in.places[at] + index)], value(round, in.edges[at], index));
                CHECK_EQ(in.values[2 * (in.places[at] + index) + 1], UNTOUCHED);
            }
    }
    if (is_persistent)
        CHECK_OK(MPI_Request_free(&request));
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_OK(MPI_Info_free(&info));
    free(out.values);
    free(in.values);
}

int main(int argc, char **argv)
{
    const char *modes[] = {"2step", "3step", "auto"};
    MPI_Datatype spaced;
    CHECK_OK(MPI_Init(&argc, &argv));
    CHECK_OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
    CHECK_OK(MPI_Type_commit(&spaced));
    for (int graph = 0; graph < atoi(argv[1]); graph++)
        run_graph(modes[graph % 3], graph % 2, spaced);
    return MPI_Finalize();
}
