/* Graphs and distributed graphs on 4 ranks, with loops and repeated edges. */
#include "communicators.h"

#define CHECK_INTS(array, ...)                                                                 \
    CHECK(memcmp(array, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static int me, next, before;

static void whole_graph(void)
{
    int ends[] = {3, 3, 4}, edges[] = {2, 2, 0, 1}, got_ends[3], got[4], nodes, count;
    MPI_Comm graph;
    CHECK_CLASS(MPI_Graph_create(MPI_COMM_WORLD, 2, ends, edges, 0, &graph), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(MPI_COMM_WORLD, 2, (int[]){1, 0}, edges, 0, &graph), MPI_ERR_ARG);
    CHECK_OK(MPI_Graph_create(MPI_COMM_WORLD, 0, NULL, NULL, 0, &graph));
    CHECK(graph == MPI_COMM_NULL);
    CHECK_OK(MPI_Graph_map(MPI_COMM_WORLD, 3, ends, edges, &count));
    CHECK_EQ(count, me < 3 ? me : MPI_UNDEFINED);
    CHECK_OK(MPI_Graph_create(MPI_COMM_WORLD, 3, ends, edges, 0, &graph));
    if (me == 3) {
        CHECK(graph == MPI_COMM_NULL);
        return;
    }
    check_members(graph, me, 3, (int[]){0, 1, 2});
    CHECK_OK(MPI_Graphdims_get(graph, &nodes, &count));
    CHECK(nodes == 3 && count == 4);
    CHECK_OK(MPI_Graph_get(graph, 3, 4, got_ends, got));
    CHECK_INTS(got_ends, 3, 3, 4);
    CHECK_INTS(got, 2, 2, 0, 1);
    CHECK_OK(MPI_Graph_neighbors_count(graph, 1, &count));
    CHECK_EQ(count, 0);
    CHECK_OK(MPI_Graph_neighbors(graph, 2, 4, got));
    CHECK_INTS(got, 1, 2, 0, 1);
    CHECK_CLASS(MPI_Graph_neighbors_count(graph, 3, &count), MPI_ERR_RANK);
}

static void check_degrees(MPI_Comm graph, int in, int out, int weighted)
{
    int got[3], kind;
    CHECK_OK(MPI_Topo_test(graph, &kind));
    CHECK_EQ(kind, MPI_DIST_GRAPH);
    CHECK_OK(MPI_Dist_graph_neighbors_count(graph, &got[0], &got[1], &got[2]));
    CHECK_INTS(got, in, out, weighted);
}

static void adjacent_edges(void)
{
    int from[] = {-1, -1}, to[] = {-1, -1};
    MPI_Comm graph;
    CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, (int[]){before, me}, MPI_UNWEIGHTED,
                                            2, (int[]){me, next}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                            &graph));
    check_degrees(graph, 2, 2, 0);
    CHECK_OK(MPI_Dist_graph_neighbors(graph, 1, from, MPI_UNWEIGHTED, 2, to, MPI_UNWEIGHTED));
    CHECK_INTS(from, before, -1);
    CHECK_INTS(to, me, next);
    CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, NULL, MPI_WEIGHTS_EMPTY, 0, NULL,
                                            MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &graph));
    check_degrees(graph, 0, 0, 1);
    CHECK_CLASS(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &me, MPI_WEIGHTS_EMPTY, 1, &me,
                                               MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &graph),
                MPI_ERR_ARG);
}

/* Each rank describes the edges of the next one: two around the ring, and a loop. */
static void scattered_edges(void)
{
    int after = (me + 2) % 4, from[3], to[3], from_weights[3], to_weights[3];
    MPI_Comm graph;
    CHECK_OK(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, (int[]){3},
                                   (int[]){after, after, next}, (int[]){next, 10 + next, 20},
                                   MPI_INFO_NULL, 1, &graph));
    check_degrees(graph, 3, 3, 1);
    CHECK_OK(MPI_Dist_graph_neighbors(graph, 3, from, from_weights, 3, to, to_weights));
    CHECK_INTS(to, next, next, me);
    CHECK_INTS(to_weights, me, 10 + me, 20);
    int ring = me == 1 ? 1 : 0, loop = me == 1 ? 0 : 2;
    CHECK_INTS(from + ring, before, before);
    CHECK_INTS(from_weights + ring, before, 10 + before);
    CHECK(from[loop] == me && from_weights[loop] == 20);

    CHECK_CLASS(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &me, (int[]){1}, (int[]){me + 1},
                                      MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph),
                me == 3 ? MPI_ERR_RANK : MPI_SUCCESS);
}

int main(void)
{
    init_returning_errors();
    me = rank_in(MPI_COMM_WORLD);
    next = (me + 1) % 4;
    before = (me + 3) % 4;
    whole_graph();
    adjacent_edges();
    scattered_edges();
    return MPI_Finalize();
}
