//! The checking mode: the members of a communicator compare a collective before they carry it out.
//!
//! Each enters its `claims` in a `ledger`. Ledgers merge on their way up a tree, at whose top the
//! `judge` looks for a contradiction, and its verdict goes down to all. The messages have a channel
//! of their own and do not depend on the call, so they match however wrong the calls are.

mod claims;
mod judge;
mod ledger;
mod members;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Collective;
use super::words::{Words, as_words, swap};
use crate::job::Job;
use crate::{Channel, ContextId, Error, Group, ProcessId, Result, TAG_UB};
use claims::Claims;
use ledger::Ledger;
use members::Members;

/// The most children of a member in the tree.
const FAN_OUT: usize = 8;

/// Compares the collectives of one communicator. Those of all forms count in one order.
pub(crate) struct Checker {
    /// Its ranks are the numbers of `members`.
    channel: Channel,
    members: Arc<Members>,
    calls: AtomicU64,
}

/// One member's call.
pub(crate) struct Call<'c, 'b> {
    /// With its form, as in `MPI_Ibcast`.
    pub name: String,
    /// The count from which the call derives its tags or its context. Only an earlier mismatch can
    /// make it differ between members.
    pub turn: u64,
    pub arguments: Arguments<'c, 'b>,
}

/// What is compared beside the name.
pub(crate) enum Arguments<'c, 'b> {
    None,
    Root(usize),
    Of(&'c Collective<'b>),
}

/// The code of the error, or 0, and its text.
#[derive(Clone, Default)]
struct Verdict {
    code: u64,
    text: String,
}

as_words!(Verdict { code, text });

impl Checker {
    /// Gives `None` if the mode is off, or if some members are of a launch in which it may be.
    pub(crate) fn open(
        context: ContextId,
        owner: &Channel,
        (local, remote): (&Group, Option<&Group>),
        me: ProcessId,
    ) -> Result<Option<Box<Self>>> {
        if !Job::current().is_some_and(Job::is_checking) {
            return Ok(None);
        }
        let members = Members::new(local, remote);
        if members.all.spans_worlds() {
            return Ok(None);
        }
        let number = members.all.rank_of(me).expect("this process is a member");
        let channel = Channel::open(context.derive("check"), number, members.all.clone())?;
        channel.serve(owner);
        Ok(Some(Box::new(Self {
            channel,
            members: Arc::new(members),
            calls: AtomicU64::new(0),
        })))
    }

    /// Takes its place in the order at once. A mismatch gives every member the same error, which
    /// calls the communicator `label`.
    pub(crate) fn compare(
        &self,
        call: Call<'_, '_>,
        label: String,
    ) -> impl Future<Output = Result<()>> + Send + use<> {
        let (channel, members) = (self.channel.clone(), Arc::clone(&self.members));
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        let mut ledger = Claims::of(call, &members, channel.rank());
        async move {
            let (line, me) = ((&channel, (number % TAG_UB as u64) as i32), channel.rank());
            let children = (me * FAN_OUT + 1..channel.size()).take(FAN_OUT);
            let children = Vec::from_iter(children);
            for theirs in swap::<u64, Ledger>(line, Vec::new(), &children).await? {
                ledger.merge(theirs);
            }
            let verdict = match me.checked_sub(1).map(|it| it / FAN_OUT) {
                None => Verdict::of(judge::examine(&ledger, &members, number, &label)),
                Some(parent) => {
                    let question = vec![(parent, ledger)];
                    let mut answers = swap::<_, Verdict>(line, question, &[parent]).await?;
                    answers.remove(0)
                }
            };
            let copies = Vec::from_iter(children.into_iter().map(|it| (it, verdict.clone())));
            swap::<_, u64>(line, copies, &[]).await?;
            match verdict.code {
                0 => Ok(()),
                code => Err(Error::with_code(code as i32, verdict.text)),
            }
        }
    }
}

impl Verdict {
    fn of(outcome: Result<()>) -> Self {
        outcome.err().map_or_else(Self::default, |error| Self {
            code: error.code() as u64,
            text: error.to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::collective::words::fuzz_words;

    #[test]
    fn fuzz_verdicts() {
        fuzz_words(&Verdict {
            code: 8,
            text: "mismatch in collective 1".into(),
        });
    }
}
