/* Uses Slurm's PMI-2 client: `pmi2 RANKS_PER_NODE MAPPING`, or `pmi2 abort`. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                       \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition);                   \
            exit(1);                                                                           \
        }                                                                                      \
    } while (0)

int main(int argc, char **argv)
{
    char job[256], key[PMI2_MAX_KEYLEN], mine[64], value[PMI2_MAX_VALLEN];
    int spawned, size, rank, appnum, length, found;
    CHECK(PMI2_Init(&spawned, &size, &rank, &appnum) == PMI2_SUCCESS);
    CHECK(!spawned && appnum == 0);
    if (argc == 2)
        PMI2_Abort(1, "the ice is too thin");
    int per_node = atoi(argv[1]);
    CHECK(PMI2_Job_GetId(job, sizeof job) == PMI2_SUCCESS);
    CHECK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found) == 0);
    CHECK(found && strcmp(value, argv[2]) == 0);
    CHECK(PMI2_Info_GetJobAttr("weather", value, sizeof value, &found) == 0 && !found);

    sprintf(key, "key-%d", rank);
    sprintf(mine, "rank = %d", rank);
    CHECK(PMI2_KVS_Put(key, mine) == PMI2_SUCCESS);
    if (rank == size - 1)
        CHECK(PMI2_Nameserv_publish("ocean", NULL, "harbour") == PMI2_SUCCESS);
    CHECK(PMI2_KVS_Fence() == PMI2_SUCCESS);
    for (int peer = 0; peer < size; peer++) {
        sprintf(key, "key-%d", peer);
        CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof value, &length) == 0);
        CHECK(sscanf(value, "rank = %d", &found) == 1 && found == peer);
    }
    CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, "absent", value, sizeof value, &length) != 0);
    CHECK(PMI2_Nameserv_lookup("ocean", NULL, value, sizeof value) == PMI2_SUCCESS);
    CHECK(strcmp(value, "harbour") == 0);

    if (rank % per_node == 0)
        CHECK(PMI2_Info_PutNodeAttr("root", mine) == PMI2_SUCCESS);
    CHECK(PMI2_Info_GetNodeAttr("root", value, sizeof value, &found, 1) == 0 && found);
    CHECK(sscanf(value, "rank = %d", &found) == 1 && found == rank - rank % per_node);

    CHECK(PMI2_Finalize() == PMI2_SUCCESS);
    printf("%d of %d\n", rank, size);
    return 0;
}
