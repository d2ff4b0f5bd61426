//! Groups (MPI-5.0 section 7.3).

use muster::{Group, RankRange, Result, Similarity};

use crate::args::{Out, OutArray};
use crate::c::{self, MPI_Group};
use crate::kinds::SessionGroup;

pub(super) fn rank_or_undefined(rank: Option<usize>) -> i32 {
    rank.map_or(c::MPI_UNDEFINED, |rank| rank as i32)
}

pub(super) fn comparison(similarity: Similarity) -> i32 {
    match similarity {
        Similarity::Identical => c::MPI_IDENT,
        Similarity::Congruent => c::MPI_CONGRUENT,
        Similarity::Similar => c::MPI_SIMILAR,
        Similarity::Unequal => c::MPI_UNEQUAL,
    }
}

pub(crate) fn group_size(group: &SessionGroup, size: Out<i32>) -> Result<()> {
    size.set(group.members.size() as i32);
    Ok(())
}

pub(crate) fn group_rank(group: &SessionGroup, rank: Out<i32>) -> Result<()> {
    let me = group.session.as_ref().map(|session| session.me());
    rank.set(rank_or_undefined(
        me.and_then(|me| group.members.rank_of(me)),
    ));
    Ok(())
}

pub(crate) fn group_translate_ranks(
    group1: &SessionGroup,
    ranks1: Vec<i64>,
    group2: &SessionGroup,
    ranks2: OutArray<i32>,
) -> Result<()> {
    // `ranks1` is a copy, because programs translate arrays in place.
    for (index, rank) in ranks1.into_iter().map(|rank| rank as i32).enumerate() {
        ranks2.at(index).set(if rank == c::MPI_PROC_NULL {
            rank
        } else {
            let process = group1.members.process(group1.members.check_rank(rank)?);
            rank_or_undefined(group2.members.rank_of(process))
        });
    }
    Ok(())
}

pub(crate) fn group_compare(
    group1: &SessionGroup,
    group2: &SessionGroup,
    result: Out<i32>,
) -> Result<()> {
    result.set(comparison(group1.members.compare(&group2.members)));
    Ok(())
}

fn combine(
    operation: fn(&Group, &Group) -> Group,
    left: &SessionGroup,
    right: &SessionGroup,
) -> SessionGroup {
    SessionGroup {
        members: operation(&left.members, &right.members),
        session: left.session.as_ref().or(right.session.as_ref()).cloned(),
    }
}

pub(crate) fn group_union(
    group1: &SessionGroup,
    group2: &SessionGroup,
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    newgroup.create(combine(Group::union, group1, group2))
}

pub(crate) fn group_intersection(
    group1: &SessionGroup,
    group2: &SessionGroup,
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    newgroup.create(combine(Group::intersection, group1, group2))
}

pub(crate) fn group_difference(
    group1: &SessionGroup,
    group2: &SessionGroup,
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    newgroup.create(combine(Group::difference, group1, group2))
}

fn part_of(group: &SessionGroup, members: Group) -> SessionGroup {
    let session = group.session.clone();
    SessionGroup { members, session }
}

pub(crate) fn group_incl(
    group: &SessionGroup,
    ranks: &[i32],
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    newgroup.create(part_of(group, group.members.include(ranks)?))
}

pub(crate) fn group_excl(
    group: &SessionGroup,
    ranks: &[i32],
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    newgroup.create(part_of(group, group.members.exclude(ranks)?))
}

fn rank_ranges(ranges: &[[i32; 3]]) -> Vec<RankRange> {
    let range = |&[first, last, stride]: &[i32; 3]| RankRange {
        first,
        last,
        stride,
    };
    ranges.iter().map(range).collect()
}

pub(crate) fn group_range_incl(
    group: &SessionGroup,
    ranges: &[[i32; 3]],
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    let members = group.members.include_ranges(&rank_ranges(ranges))?;
    newgroup.create(part_of(group, members))
}

pub(crate) fn group_range_excl(
    group: &SessionGroup,
    ranges: &[[i32; 3]],
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    let members = group.members.exclude_ranges(&rank_ranges(ranges))?;
    newgroup.create(part_of(group, members))
}

pub(crate) fn group_free(group: Out<MPI_Group>) -> Result<()> {
    group.free()
}
