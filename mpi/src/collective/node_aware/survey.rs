//! All ranks compare their modes, and get the same figures to choose from.

use super::model::{Figures, Load};
use super::{Mode, Steps};
use crate::collective::schedule::{OwnGroup, flat};
use crate::collective::wire::Wire;
use crate::collective::{Collective, Operands, Reducer};
use crate::{Datatype, Op, RecvBuffer, Result, error, job};

/// The way that all ranks are to take; `None` is the direct one.
pub(super) async fn choose<W: Wire>(
    group: &OwnGroup<'_, W>,
    mode: Mode,
    load: &Load,
) -> Result<Option<Steps>> {
    Ok(mode.way(&figures(group, mode, load).await?))
}

/// Fails on all ranks if their modes differ.
pub(super) async fn figures<W: Wire>(
    group: &OwnGroup<'_, W>,
    mode: Mode,
    load: &Load,
) -> Result<Figures> {
    let node = group.link.beside(&group.levels().node);
    let mut sums = vec![load.messages, load.bytes];
    sums.extend(load.targets.iter().map(|&is_target| u64::from(is_target)));
    let own_parcels = sums[2..].iter().sum();
    flat(&node, &mut allreduce(&mut sums, &Op::SUM)?).await?;

    let (each, parcels) = (|sum: u64| sum.div_ceil(load.exchanges.max(1)), &sums[2..]);
    let mut highest = vec![
        node.size as u64,
        each(sums[0]),
        each(load.messages),
        parcels.iter().sum(),
        own_parcels,
        parcels.iter().filter(|&&count| count > 0).count() as u64,
        each(sums[1]),
        job::is_oversubscribed().into(),
    ];
    // For each mode, one more than the highest rank that wants it.
    let claim = |it| u64::from(it == mode) * (group.link.rank as u64 + 1);
    highest.extend(Mode::ALL.map(claim));
    keep_highest(group, &mut highest).await?;

    let (figures, claims) = highest.split_at(highest.len() - Mode::ALL.len());
    check_agreement(claims)?;
    Ok(Figures {
        ranks: figures[0],
        messages: figures[1],
        messages_of_one: figures[2],
        parcels: figures[3],
        parcels_of_one: figures[4],
        targets: figures[5],
        bytes: figures[6],
        is_crowded: figures[7] != 0,
    })
}

fn check_agreement(claims: &[u64]) -> Result<()> {
    let mut wanted = Mode::ALL.iter().zip(claims).filter(|it| *it.1 > 0);
    match (wanted.next(), wanted.next()) {
        (Some((one, its_claim)), Some((other, other_claim))) => Err(error!(
            InfoValue,
            "the node-aware mode is {} on rank {} and {} on rank {}; give all ranks the same \
             MUSTER_NODE_AWARE and the same info key {}",
            one.name(),
            its_claim - 1,
            other.name(),
            other_claim - 1,
            Mode::KEY
        )),
        _ => Ok(()),
    }
}

/// Replaces each word by the highest of all ranks.
pub(super) async fn keep_highest<W: Wire>(
    group: &OwnGroup<'_, W>,
    words: &mut [u64],
) -> Result<()> {
    group.run(&mut allreduce(words, &Op::MAX)?).await?;
    group.link.outcome()
}

fn allreduce<'a>(words: &'a mut [u64], op: &Op) -> Result<Collective<'a>> {
    let (start, count) = (words.as_mut_ptr().cast(), words.len());
    // SAFETY: the words are borrowed for as long as the result lives.
    let words = unsafe { RecvBuffer::from_raw(start, count, Datatype::UINT64_T) }?;
    let reducer = Reducer::new(op, &words.as_send())?;
    Ok(Collective::Allreduce(Operands::in_place(words, reducer)))
}
