//! Finds the first contradiction in the ledger of all members, and words it.

use muster_pmi_client::RankSet;

use super::ledger::{InGroup, Ledger, NO_MEMBER, Share, Stream, Tally};
use super::members::Members;
use crate::{Datatype, Error, ErrorClass, Result};

/// More sides than these are only counted.
const MOST_SIDES: usize = 4;

struct Finding {
    class: ErrorClass,
    /// Who says what.
    sides: String,
    rule: &'static str,
}

/// `number` counts the collectives on the communicator, whose name is `label`.
pub(super) fn examine(ledger: &Ledger, members: &Members, number: u64, label: &str) -> Result<()> {
    let judge = Judge { ledger, members };
    let Some(Finding { class, sides, rule }) = judge.first_finding() else {
        return Ok(());
    };
    let call = match ledger.names.first_key_value() {
        Some((name, _)) if ledger.names.len() == 1 => format!(" ({name})"),
        _ => String::new(),
    };
    let whole = members.name_whole(label);
    let text = format!("mismatch in collective {number}{call} on {whole}: {sides}; {rule}");
    Err(Error::new(class, text))
}

struct Judge<'a> {
    ledger: &'a Ledger,
    members: &'a Members,
}

impl Judge<'_> {
    fn first_finding(&self) -> Option<Finding> {
        let Ledger {
            operations, counts, ..
        } = self.ledger;
        let operation = (ErrorClass::Op, "all ranks must give the same operation");
        let count = (ErrorClass::Count, "all ranks must give the same count");
        (self.names())
            .or_else(|| self.turns())
            .or_else(|| self.roots())
            .or_else(|| self.within_groups(operations, operation))
            .or_else(|| self.shares())
            .or_else(|| self.within_groups(counts, count))
    }

    fn names(&self) -> Option<Finding> {
        let names = &self.ledger.names;
        (names.len() > 1).then(|| Finding {
            class: ErrorClass::NotSame,
            sides: self.list(names.iter().map(|(name, who)| (format!("{name} on"), who))),
            rule: "all ranks must make the same collective calls in the same order",
        })
    }

    fn turns(&self) -> Option<Finding> {
        let turns = &self.ledger.turns;
        let side = |(turn, who)| (format!("{turn} of its kind before it on"), who);
        (turns.len() > 1).then(|| Finding {
            class: ErrorClass::NotSame,
            sides: self.list(turns.iter().map(side)),
            rule: "an earlier mismatch has left the ranks out of step",
        })
    }

    /// Only the root's fellows in an intercommunicator give no root.
    fn roots(&self) -> Option<Finding> {
        let roots = &self.ledger.roots;
        let (&root, _) = roots.first_key_value()?;
        let idle = roots.get(&NO_MEMBER);
        let is_fellow = |it: usize| it != root && self.members.group_of(root).contains(&it);
        if root != NO_MEMBER
            && roots.len() == 1 + usize::from(idle.is_some())
            && idle.is_none_or(|idle| idle.iter().all(|it| is_fellow(it as usize)))
        {
            return None;
        }
        let has_two_groups = self.members.has_two_groups();
        let side = |(&root, who)| match root {
            NO_MEMBER => ("MPI_PROC_NULL on".into(), who),
            _ if has_two_groups => (format!("root {} on", self.members.name_one(root)), who),
            _ => (format!("root {root} on"), who),
        };
        Some(Finding {
            class: ErrorClass::Root,
            sides: self.list(roots.iter().map(side)),
            rule: match has_two_groups {
                false => "all ranks must give the same root",
                true => {
                    "the root must give MPI_ROOT, the rest of its group MPI_PROC_NULL, \
                     and the other group its rank"
                }
            },
        })
    }

    fn within_groups(
        &self,
        tally: &Tally<InGroup>,
        (class, rule): (ErrorClass, &'static str),
    ) -> Option<Finding> {
        let all = Vec::from_iter(tally);
        let mut groups = all.chunk_by(|a, b| a.0.group == b.0.group);
        let sides = groups.find(|sides| sides.len() > 1)?.iter();
        let sides = self.list(sides.map(|&(it, who)| (format!("{} on", it.value), who)));
        Some(Finding { class, sides, rule })
    }

    fn shares(&self) -> Option<Finding> {
        let all = Vec::from_iter(&self.ledger.shares);
        let mut streams = all.chunk_by(|a, b| a.0.stream == b.0.stream);
        streams.find_map(|shares| self.stream(shares))
    }

    /// The shares are sorted by size and then by signature, so the first and last tell.
    fn stream(&self, shares: &[(&Share, &RankSet)]) -> Option<Finding> {
        let (first, last) = (shares.first()?.0, shares.last()?.0);
        let (class, rule) = (ErrorClass::Truncate, "the amounts must match exactly");
        if first.stream.is_between_two() && shares.len() == 1 {
            let Stream { from, to, .. } = first.stream;
            let silent = if first.is_incoming { from } else { to };
            let (verb, silent) = (verb(!first.is_incoming), self.members.name_one(silent));
            let sides = format!("{}, nothing {verb} {silent}", self.list_shares(shares));
            return Some(Finding { class, sides, rule });
        }
        if first.bytes != last.bytes {
            let sides = self.list_shares(shares);
            return Some(Finding { class, sides, rule });
        }
        let typed = &shares[shares.partition_point(|it| it.0.signature == 0)..];
        (typed.first()?.0.signature != last.signature).then(|| Finding {
            class: ErrorClass::Type,
            sides: self.list_shares(typed),
            rule: "the type signatures must match",
        })
    }

    fn list_shares(&self, shares: &[(&Share, &RankSet)]) -> String {
        let side = |share: &Share| format!("{} {}", amount(share), verb(share.is_incoming));
        let sides = self.list(shares.iter().map(|&(share, who)| (side(share), who)));
        let name = |member| self.members.name_one(member);
        let Stream { from, to, .. } = shares[0].0.stream;
        match (from, to) {
            (NO_MEMBER, NO_MEMBER) => sides,
            (_, NO_MEMBER) => format!("from {}, {sides}", name(from)),
            (NO_MEMBER, _) => format!("for {}, {sides}", name(to)),
            _ => format!("from {} to {}, {sides}", name(from), name(to)),
        }
    }

    /// Each side is the words that go before its members. The first and last are always shown.
    fn list<'s>(&self, sides: impl Iterator<Item = (String, &'s RankSet)>) -> String {
        let mut sides = Vec::from_iter(sides);
        let hidden = sides.len().saturating_sub(MOST_SIDES);
        sides.drain(1..1 + hidden);
        sides.sort_by_key(|side| side.1);
        let word = |(words, who): (String, _)| format!("{words} {}", self.members.name(who));
        let mut words = Vec::from_iter(sides.into_iter().map(word));
        words.extend((hidden > 0).then(|| format!("and {hidden} more on other ranks")));
        words.join(", ")
    }
}

fn verb(is_incoming: bool) -> &'static str {
    if is_incoming {
        "expected by"
    } else {
        "sent by"
    }
}

fn amount(share: &Share) -> String {
    let bytes = match share.bytes {
        1 => "1 byte".into(),
        bytes => format!("{bytes} bytes"),
    };
    match Datatype::from_code(share.basic_type) {
        Some(basic) => format!("{bytes} ({} {basic:?})", share.bytes / basic.size()),
        None if share.signature == 0 => bytes,
        None => format!(
            "{bytes} (mixed types, signature {:04x})",
            share.signature as u16
        ),
    }
}
