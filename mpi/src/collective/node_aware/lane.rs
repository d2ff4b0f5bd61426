//! What a communicator's blocking and nonblocking exchanges keep from one to the next.
//!
//! Calls of one pattern and form make a *lane*. All ranks start them in the same order, and they
//! take turns in that order to use the lane's relay. So each call is the same one of its lane on
//! every rank, and all know without a word when to survey, and which way to take until they do.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use super::edges::{Edges, Exchange, Pattern};
use super::mode::Wanted;
use super::{Load, Mode, Relay, Steps, elastic, survey};
use crate::collective::link::{Link, Wire};
use crate::collective::schedule::OwnGroup;
use crate::collective::team::Form;
use crate::{Error, Result, lock, task};

/// Under `auto`, so many calls after the first, the ranks weigh those since they last did.
fn is_time_to_survey(calls: u64) -> bool {
    matches!(calls, 8 | 64) || calls.is_multiple_of(256)
}

pub(in crate::collective) struct Lanes<W>([Lane<W>; 2 * Pattern::COUNT]);

struct Lane<W> {
    tickets: AtomicU64,
    /// Whose turn it is, and what the last one has left.
    next: Mutex<(u64, Option<Box<State<W>>>)>,
}

struct State<W> {
    edges: Arc<Edges>,
    /// The edition of the hints for which `mode` was found, and the calls since.
    edition: Option<u32>,
    calls: u64,
    mode: Mode,
    /// What all calls fail with until the hints change.
    conflict: Option<Error>,
    load: Load,
    way: Option<Steps>,
    /// Kept while calls go directly, in case that changes again.
    relay: Option<Relay<W>>,
    can_share: bool,
}

impl<W> Default for Lanes<W> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Lane {
            tickets: AtomicU64::new(0),
            next: Mutex::new((0, None)),
        }))
    }
}

impl<W> Lanes<W> {
    pub(super) fn next_ticket(
        self: &Arc<Self>,
        pattern: Pattern,
        form: Form,
        wanted: Wanted,
    ) -> Ticket<W> {
        let lane = 2 * pattern as usize + usize::from(form == Form::Blocking);
        Ticket {
            number: self.0[lane].tickets.fetch_add(1, Ordering::Relaxed),
            lanes: Arc::clone(self),
            lane,
            wanted,
        }
    }
}

/// One call's place in its lane.
pub(in crate::collective) struct Ticket<W> {
    lanes: Arc<Lanes<W>>,
    lane: usize,
    number: u64,
    wanted: Wanted,
}

/// The lane's state, until the next call gets it.
struct Turn<'a, W> {
    lane: &'a Lane<W>,
    state: Option<Box<State<W>>>,
}

impl<W> Drop for Turn<'_, W> {
    fn drop(&mut self) {
        let mut next = lock(&self.lane.next);
        *next = (next.0 + 1, self.state.take());
        let is_awaited = self.lane.tickets.load(Ordering::Relaxed) > next.0;
        drop(next);
        if is_awaited {
            task::stir();
        }
    }
}

impl<W> AsMut<Relay<W>> for Turn<'_, W> {
    fn as_mut(&mut self) -> &mut Relay<W> {
        let relay = self.state.as_mut().and_then(|state| state.relay.as_mut());
        relay.expect("a call that is relayed has opened one")
    }
}

impl<W: Wire> Ticket<W> {
    pub(super) async fn try_run(
        &self,
        group: &OwnGroup<'_, W>,
        link: &Link<'_, W>,
        exchange: &Exchange<'_>,
    ) -> Result<bool> {
        let mut turn = self.turn().await;
        let state = (turn.state).get_or_insert_with(|| State::new(group, exchange));
        let Some(longest) = state.prepare(group, exchange, self.wanted).await? else {
            return Ok(false);
        };
        let edges = Arc::clone(&state.edges);
        // Bundles are not compressed. Ranks may differ here, so this must not steer the whole call.
        let longest = longest.min(link.longest_plain());
        elastic::run(link, exchange, (&edges, longest), turn).await;
        Ok(true)
    }

    async fn turn(&self) -> Turn<'_, W> {
        let lane = &self.lanes.0[self.lane];
        let state = std::future::poll_fn(|_| match &mut *lock(&lane.next) {
            (turn, state) if *turn == self.number => Poll::Ready(state.take()),
            _ => Poll::Pending,
        });
        let state = state.await;
        Turn { lane, state }
    }
}

impl<W: Wire> State<W> {
    fn new(group: &OwnGroup<'_, W>, exchange: &Exchange<'_>) -> Box<Self> {
        let nodes = &group.levels().nodes;
        let edges = Edges::new(exchange, nodes, group.link.rank, false);
        let mut load = Load::new(nodes.count(), edges.home);
        // An elastic parcel travels even when it is empty.
        (edges.outgoing.groups()).for_each(|target| load.add_bytes(target[0].node(), 1));
        Box::new(Self {
            edges: Arc::new(edges),
            edition: None,
            calls: 0,
            mode: Mode::Auto,
            conflict: None,
            load,
            way: None,
            relay: None,
            can_share: true,
        })
    }

    /// Gives the longest part to stage if the call is to be relayed, and then there is a relay.
    async fn prepare(
        &mut self,
        group: &OwnGroup<'_, W>,
        exchange: &Exchange<'_>,
        wanted: Wanted,
    ) -> Result<Option<usize>> {
        if self.edition.replace(wanted.edition) != Some(wanted.edition) {
            (self.mode, self.calls, self.conflict) = (wanted.mode(), 0, None);
            self.load.clear();
        }
        if let Some(conflict) = &self.conflict {
            return Err(conflict.clone());
        }
        let (longest, is_auto) = (self.mode.longest_part(), self.mode == Mode::Auto);
        // Only these calls have lengths that all ranks know.
        let is_all_long =
            exchange.pattern() == Pattern::Even && exchange.recv.view(0).len() > longest;
        if is_all_long && self.calls > 0 {
            return Ok(None);
        }
        if is_auto {
            self.load.exchanges += 1;
            exchange.weigh(&self.edges, longest, group.link.size, &mut self.load);
        }
        let calls = self.calls;
        self.calls += 1;
        if calls == 0 || is_auto && is_time_to_survey(calls) {
            let way = Box::pin(survey::choose(group, self.mode, &self.load)).await;
            self.way = way.inspect_err(|error| self.conflict = Some(error.clone()))?;
            self.load.clear();
        }
        let Some(steps) = self.way.filter(|_| self.can_share && !is_all_long) else {
            return Ok(None);
        };
        if self.relay.as_ref().is_none_or(|it| it.steps() != steps) {
            self.relay = None;
            let opening = elastic::open(group, exchange, &self.edges, (steps, longest));
            self.relay = Box::pin(opening).await?;
            self.can_share = self.relay.is_some();
        }
        Ok(self.can_share.then_some(longest))
    }
}
