/* Statuses.
 *
 * The private words are copied without being understood. If the target has more of them than the
 * program, the surplus is nearly always zero. When it is not, statuses.c keeps it, and the
 * program's second word holds KEPT and an index. */

#define KEPT 0x5e
#define KEPT_SHIFT 24

/* Sends have such statuses, so it is not cold. */
int store_any_status(int code, MPI_Status *ours, const TO_Status *theirs);
void private_words_in(const MPI_Status *ours, TO_Status *theirs);

#define COPY_WORD_OUT(name) ours->name = theirs->name;
#define CLEAR_WORD(name) theirs->name = 0;
#define OR_WORD(name) | theirs->name

INLINE void clear_status(TO_Status *theirs)
{
    theirs->TO_SOURCE = theirs->TO_TAG = theirs->TO_ERROR = UNWRITTEN;
    EACH_SHARED_WORD(CLEAR_WORD)
    EACH_SURPLUS_WORD(CLEAR_WORD)
}

INLINE bool must_keep_words(const TO_Status *theirs)
{
    return STATUS_HAS_SURPLUS && ((0 EACH_SURPLUS_WORD(OR_WORD)) ||
                                  (unsigned)theirs->private_1 >> KEPT_SHIFT == KEPT);
}

INLINE bool is_status(const void *ours)
{
    return ours && ours != MPI_STATUS_IGNORE;
}

/* What to pass for a status that the target fills. */
INLINE TO_Status *status_room(const MPI_Status *ours, TO_Status *theirs)
{
    if (!is_status(ours))
        return ours == MPI_STATUS_IGNORE ? TO_STATUS_IGNORE : NULL;
    clear_status(theirs);
    return theirs;
}

/* What to pass for a status whose count or cancelled flag the target reads or changes. */
INLINE TO_Status *status_in(const MPI_Status *ours, TO_Status *theirs)
{
    TO_Status *room = status_room(ours, theirs);
    if (room == theirs)
        private_words_in(ours, theirs);
    return room;
}

/* It hands back the call's `code`, for which its wrapper then needs no register. */
INLINE int store_status(int code, MPI_Status *ours, const TO_Status *theirs)
{
    int source = theirs->TO_SOURCE, tag = theirs->TO_TAG, error = theirs->TO_ERROR;
    if (!USUALLY((source | tag) >= 0 && !must_keep_words(theirs)))
        return store_any_status(code, ours, theirs);
    if (!USUALLY(error == UNWRITTEN)) {
        if (error)
            return store_any_status(code, ours, theirs);
        ours->MPI_ERROR = MPI_SUCCESS;
    }
    ours->MPI_SOURCE = source;
    ours->MPI_TAG = tag;
    EACH_SHARED_WORD(COPY_WORD_OUT)
    return code;
}
