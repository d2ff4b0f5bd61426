/* What the generated wrappers call.
 *
 * `MPI_` names are those of the program's ABI, and `TO_` names those of the target. `x_in` converts
 * a value for the target, and `x_out` one for the program. No conversion follows a handle, since an
 * argument that a rank ignores may be anything. */

#pragma once

#define _GNU_SOURCE
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi.h"
#include "target.h"
#include "values.h"

#pragma GCC visibility push(hidden)

/* The linker script gives these their public names. */
#define EXPORTED __attribute__((visibility("default")))
#define SELDOM __attribute__((cold, noinline))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#if defined HOT && defined __OPTIMIZE__
#define INLINE ALWAYS_INLINE
#else
#define INLINE static inline
#endif

#ifdef MPI_ABI_VERSION
#define IS_STANDARD_ABI true
#else
#define IS_STANDARD_ABI false
#endif

/* Holds any handle. */
typedef uintptr_t word;
#define WORD(handle) (sizeof(handle) == 4 ? (uint32_t)(word)(handle) : (word)(handle))

/* Stands for a name that the other ABI lacks. No MPI accepts it. */
#define INVALID (-32001)
/* Fills an output before the call. It is no handle, count or name in any MPI. */
#define UNWRITTEN (-0x7fffa5a5)

/* load.c */

extern struct target_functions target;
#define TARGET_DATUM(field, name) void *field;
extern struct target_data {
    EACH_TARGET_DATUM(TARGET_DATUM)
} target_data;

/* Guards the skeleton's tables. It is never held while the target or the program runs. */
extern pthread_mutex_t table_lock;
#define LOCKED(...)                                                                                \
    do {                                                                                           \
        pthread_mutex_lock(&table_lock);                                                           \
        __VA_ARGS__;                                                                               \
        pthread_mutex_unlock(&table_lock);                                                         \
    } while (0)

/* rebind.c */

void *open_target(const char *path);

/* refusals.c */

/* An error of the adapter's own. */
struct refusal {
    int class;
    const char *why;
};
extern const struct refusal is_missing, is_extension, is_too_large, is_too_long, has_no_thunk,
    has_no_automatic_buffer;
SELDOM int refuse_on_comm(const char *call, const struct refusal *, TO_Comm);
SELDOM int refuse_on_win(const char *call, const struct refusal *, TO_Win);
SELDOM int refuse_on_file(const char *call, const struct refusal *, TO_File);
SELDOM int refuse_tool(const char *call, const struct refusal *);
__attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...);

/* errors.c */

int error_in(int code);
int error_out(int code);
SELDOM int failure_out(int code);
int new_class_out(int class);
int new_code_out(int code);
void forget_error(int code);
bool is_predefined_error(int code);
int *last_used_class(void);
void errcodes_out(int *codes, int64_t count);
void note_refusal(const char *call, const struct refusal *, bool is_being_raised);
bool describe_latest_error(int code, char *text, int *length);

INLINE int result_out(int code)
{
    return USUALLY(!code) ? 0 : failure_out(code);
}

#include "handles.h"
#include "integers.h"
#include "statuses.h"

/* arrays.c */

void *allocate(size_t count, size_t size);
/* Makes room for element `count` of an array that only this function has allocated. */
void *grow(void *array, size_t count, size_t size);
struct lasting;
void *allocate_lasting(size_t count, size_t size, struct lasting **list);
void keep_with_request(struct lasting *list, TO_Request request);
int64_t sum(const int *terms, int count);
int local_count(MPI_Comm);
int peer_count(MPI_Comm);
enum side { INCOMING, OUTGOING };
int neighbour_count(MPI_Comm, enum side);
bool is_root(MPI_Comm, int root);
bool is_in_roots_group(int root);
void string_out(char *text, size_t room, const char *from_target, int *length);

/* These declare `name_to`, room for the converted elements of the array `name`. */
#define ON_STACK 64
#define LENGTH(name, length) int64_t name##_length = name ? (length) : 0
#define ARRAY(Type, name, length)                                                                  \
    LENGTH(name, length);                                                                          \
    Type name##_few[ON_STACK];                                                                     \
    Type *name##_to = name##_length <= ON_STACK ? name##_few : allocate(name##_length, sizeof(Type))
#define FREE_ARRAY(name)                                                                           \
    if (name##_to != name##_few)                                                                   \
    free(name##_to)
#define LASTING_ARRAY(Type, name, length, list)                                                    \
    LENGTH(name, length);                                                                          \
    Type *name##_to = allocate_lasting(name##_length > 0 ? name##_length : 0, sizeof(Type), list)
#define EACH(i, name) for (int64_t i = 0; i < name##_length; i++)

/* buffers.c */

void *buffer_in(const void *buffer);
int *weights_in(const int *weights);
int64_t lend_buffer(void **buffer, int64_t size, const struct refusal **);
int64_t return_buffer(void **buffer, int64_t size);

/* attributes.c */

int keyval_in(int keyval);
int keyval_out(int keyval);
void note_callbacks(int keyval, void *copy, void *delete);
void attribute_out(int keyval, void **value);
TO_Comm_copy_attr_function call_comm_copy_attr_function;
TO_Comm_delete_attr_function call_comm_delete_attr_function;
TO_Type_copy_attr_function call_type_copy_attr_function;
TO_Type_delete_attr_function call_type_delete_attr_function;
TO_Win_copy_attr_function call_win_copy_attr_function;
TO_Win_delete_attr_function call_win_delete_attr_function;

/* callbacks.c, tools.c */

/* A thunk is a function that calls `caller` with its own first five arguments, and then itself. */
struct thunk {
    void *caller;
    void *callback;
};
void *thunk(void *caller, void *callback, const struct refusal **);
typedef const struct thunk *self;
/* Stands for an argument that the callback does not have. */
typedef word none;

void call_user_function(void *, void *, void *, TO_Datatype *, none, self);
#define call_user_function_c call_user_function
void call_user_function_widely(void *, void *, int *, TO_Datatype *, none, self);
void call_comm_errhandler_function(TO_Comm *, int *, none, none, none, self);
void call_file_errhandler_function(TO_File *, int *, none, none, none, self);
void call_session_errhandler_function(TO_Session *, int *, none, none, none, self);
void call_win_errhandler_function(TO_Win *, int *, none, none, none, self);
int call_grequest_query_function(void *, TO_Status *, none, none, none, self);
int call_grequest_free_function(void *, none, none, none, none, self);
int call_grequest_cancel_function(void *, int, none, none, none, self);
void call_t_event_cb_function(TO_T_event_instance, TO_T_event_registration, int, void *, none, self);
void call_t_event_free_cb_function(TO_T_event_registration, int, void *, none, none, self);
void call_t_event_dropped_cb_function(int64_t, TO_T_event_registration, int, int, void *, self);

int cvar_binding(int index), pvar_binding(int index), event_binding(int index);
void *bound_object(int binding, void *handle, word *room);

/* datatypes.c */

bool has_bound_markers(int count, const MPI_Datatype *);
int struct_with_bounds(int count, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Datatype *);
void contents_out(TO_Datatype, int *integers);
void *new_datarep(void *read, void *write, void *extent, void *extra_state, bool is_large);
TO_Datarep_conversion_function call_read_conversion_fn, call_write_conversion_fn;
TO_Datarep_conversion_function_c call_read_conversion_fn_c, call_write_conversion_fn_c;
TO_Datarep_extent_function call_dtype_file_extent_fn;

#pragma GCC visibility pop
