/* PMI-1, the interface between a parallel program and its launcher. Link with -lpmi.
 *
 * The functions and values are those of MPICH's PMI 1.2, but for the part marked as Muster's own.
 * Any thread may call any function. Lengths count the final NUL. */

#ifndef PMI_H_INCLUDED
#define PMI_H_INCLUDED

#ifdef __cplusplus
extern "C" {
#endif

#define PMI_VERSION 1
#define PMI_SUBVERSION 2

#define PMI_SUCCESS 0
#define PMI_FAIL (-1)
#define PMI_ERR_INIT 1
#define PMI_ERR_NOMEM 2
#define PMI_ERR_INVALID_ARG 3
#define PMI_ERR_INVALID_KEY 4
#define PMI_ERR_INVALID_KEY_LENGTH 5
#define PMI_ERR_INVALID_VAL 6
#define PMI_ERR_INVALID_VAL_LENGTH 7
#define PMI_ERR_INVALID_LENGTH 8
#define PMI_ERR_INVALID_NUM_ARGS 9
#define PMI_ERR_INVALID_ARGS 10
#define PMI_ERR_INVALID_NUM_PARSED 11
#define PMI_ERR_INVALID_KEYVALP 12
#define PMI_ERR_INVALID_SIZE 13

#define PMI_FALSE 0
#define PMI_TRUE 1

#define PMI_MAX_PORT_NAME 1024

/* With no launcher, the process becomes a job of size 1. */
int PMI_Init(int *spawned);
int PMI_Initialized(int *initialized);
int PMI_Finalize(void);
/* Ends the whole job, and does not return. */
int PMI_Abort(int exit_code, const char message[]);

int PMI_Get_size(int *size);
int PMI_Get_rank(int *rank);
/* These two give -1 if the launcher does not know. */
int PMI_Get_universe_size(int *size);
int PMI_Get_appnum(int *appnum);

int PMI_KVS_Get_name_length_max(int *length);
int PMI_KVS_Get_key_length_max(int *length);
int PMI_KVS_Get_value_length_max(int *length);
int PMI_KVS_Get_my_name(char kvsname[], int length);
/* The members of the caller's next barrier or fence can get the value after it. */
int PMI_KVS_Put(const char kvsname[], const char key[], const char value[]);
int PMI_KVS_Commit(const char kvsname[]);
/* Gives PMI_FAIL for an absent key, and PMI_ERR_INVALID_LENGTH if the value does not fit. */
int PMI_KVS_Get(const char kvsname[], const char key[], char value[], int length);

int PMI_Barrier(void);

#define PMI_GROUP_WORLD ((int *)0)
#define PMI_GROUP_SELF ((int *)1)
#define PMI_GROUP_NODE ((int *)2)

/* Waits for `count` ranks, or for one of the groups above. Barriers that a process is in at once need
 * different tags; the tag may be NULL. Gives PMI_FAIL if the launcher speaks only PMI 1.1. */
int PMI_Barrier_group(const int *group, int count, const char *tag);

int PMI_Publish_name(const char service[], const char port[]);
int PMI_Unpublish_name(const char service[]);
/* `port` has room for PMI_MAX_PORT_NAME bytes. */
int PMI_Lookup_name(const char service[], char port[]);

typedef struct PMI_keyval_t {
    const char *key;
    const char *val;
} PMI_keyval_t;

/* Each of `argvs` ends with NULL. `errors` has an entry for every process asked for. */
int PMI_Spawn_multiple(int count, const char *commands[], const char **argvs[], const int maxprocs[],
                       const int info_sizes[], const PMI_keyval_t *infos[], int preput_size,
                       const PMI_keyval_t preput[], int errors[]);

/* Muster's own. */

#define PMI_ERR_TIMEOUT 20
#define PMI_ERR_MEMBER_LOST 21

#define PMI_RANK_WILDCARD (-2)
#define PMI_NO_TIMEOUT (-1)

typedef struct PMI_proc_t {
    const char *world; /* The name from PMI_KVS_Get_my_name; NULL means the caller's. */
    int rank;          /* Or PMI_RANK_WILDCARD. */
} PMI_proc_t;

/* Waits until all these processes have called it with the same set, in any order. A count of 0 is
 * the whole job. Gives PMI_ERR_TIMEOUT after `timeout_ms`, and PMI_ERR_MEMBER_LOST if a member has
 * exited. */
int PMI_Fence(const PMI_proc_t procs[], int count, int collect_data, int timeout_ms);

/* Why this thread's last failed call failed. The text lasts until its next failure. */
const char *PMI_Last_error(void);

#ifdef __cplusplus
}
#endif

#endif
