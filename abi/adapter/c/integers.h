/* Integers that have named values.
 *
 * A number without a name passes as it is, unless it has one on the other side: -1 is no rank in
 * one ABI, and must not become MPI_ANY_SOURCE in the next. */

#define OURS_TO_THEIRS(ours, theirs)                                                               \
    if (value == ours)                                                                             \
        return theirs;
#define THEIRS_TO_OURS(ours, theirs) OURS_TO_THEIRS(theirs, ours)
#define AVOID_THEIRS(ours, theirs) OURS_TO_THEIRS(theirs, INVALID)
#define AVOID_OURS(ours, theirs) OURS_TO_THEIRS(ours, INVALID)

#define NAMED_CONVERSIONS(meaning, Type, highest_name)                                             \
    INLINE Type meaning##_in(Type value)                                                           \
    {                                                                                              \
        if (USUALLY(value > highest_name))                                                         \
            return value;                                                                          \
        NAMED_##meaning(OURS_TO_THEIRS) NAMED_##meaning(AVOID_THEIRS) return value;                \
    }                                                                                              \
    INLINE Type meaning##_out(Type value)                                                          \
    {                                                                                              \
        if (USUALLY(value > highest_name))                                                         \
            return value;                                                                          \
        NAMED_##meaning(THEIRS_TO_OURS) NAMED_##meaning(AVOID_OURS) return value;                  \
    }
EACH_NAMED_MEANING(NAMED_CONVERSIONS)

/* A bit that has no counterpart becomes this one, which has no meaning either. */
#define INVALID_BIT (1 << 30)
#define BIT_IN(ours, theirs)                                                                       \
    if (ours != INVALID && theirs != INVALID && value & ours)                                      \
        value &= ~ours, bits |= theirs;
#define BIT_OUT(ours, theirs) BIT_IN(theirs, ours)

#define BIT_CONVERSIONS(meaning)                                                                   \
    INLINE int meaning##_in(int value)                                                             \
    {                                                                                              \
        int bits = 0;                                                                              \
        NAMED_##meaning(BIT_IN) return value ? bits | INVALID_BIT : bits;                          \
    }                                                                                              \
    INLINE int meaning##_out(int value)                                                            \
    {                                                                                              \
        int bits = 0;                                                                              \
        NAMED_##meaning(BIT_OUT) return bits;                                                      \
    }
EACH_SET_OF_BITS(BIT_CONVERSIONS)

INLINE bool fits_int(int64_t value)
{
    return value == (int)value;
}

/* A large count, for a target that has only the plain form of the call. */
INLINE int narrow_in(int64_t value, const struct refusal **refusal)
{
    if (!fits_int(value))
        *refusal = &is_too_large;
    return value;
}

INLINE int64_t narrow_out(int value)
{
    return value;
}
