//! What a communicator's blocking and nonblocking exchanges keep from one to the next.
//!
//! Calls of one pattern and form make a *lane*. All ranks start them in the same order, and they
//! take turns in that order to use the lane's relay. So each call is the same one of its lane on
//! every rank, and all know without a word when to survey, and which way to take until they do.
//! Where all parts have one length, every rank knows it, so each call takes the way that suits it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use super::edges::{Edges, Exchange, Pattern};
use super::mode::Wanted;
use super::model::Figures;
use super::{Load, Mode, Relay, Steps, elastic, survey};
use crate::collective::link::Link;
use crate::collective::schedule::OwnGroup;
use crate::collective::team::Form;
use crate::collective::wire::Wire;
use crate::{Error, Result, lock, progress};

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
    /// From the last survey. For even parts, they are those of one byte each.
    figures: Figures,
    /// By steps. Each is kept while calls take another way, in case that changes again.
    relays: [Option<Relay<W>>; 2],
    /// Those of the latest call that was relayed.
    steps: Steps,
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
            progress::tasks::stir();
        }
    }
}

impl<W> AsMut<Relay<W>> for Turn<'_, W> {
    fn as_mut(&mut self) -> &mut Relay<W> {
        let state = self.state.as_mut();
        let relay = state.and_then(|it| it.relays[it.steps as usize].as_mut());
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

    pub(super) async fn forgo(&self) {
        drop(self.turn().await);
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
            figures: Figures::default(),
            relays: [None, None],
            steps: Steps::Three,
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
        let longest = self.mode.longest_part();
        let Some(steps) = self
            .choose(group, exchange)
            .await?
            .filter(|_| self.can_share)
        else {
            return Ok(None);
        };
        self.steps = steps;
        let relay = &mut self.relays[steps as usize];
        if relay.is_none() {
            *relay = Box::pin(elastic::open(
                group,
                exchange,
                &self.edges,
                (steps, longest),
            ))
            .await?;
            self.can_share = relay.is_some();
        }
        Ok(self.can_share.then_some(longest))
    }

    /// Gives the same way on all ranks.
    async fn choose(
        &mut self,
        group: &OwnGroup<'_, W>,
        exchange: &Exchange<'_>,
    ) -> Result<Option<Steps>> {
        let (longest, ranks) = (self.mode.longest_part(), group.link.size);
        let (even_len, is_first) = (exchange.even_len(), self.calls == 0);
        let is_weighed = self.mode == Mode::Auto && even_len.is_none();
        if is_weighed {
            self.load.exchanges += 1;
            exchange.weigh(&self.edges, longest, ranks, &mut self.load);
        } else if is_first {
            self.edges.weigh_one_byte_each(&mut self.load);
        }
        let is_due = is_first || is_weighed && is_time_to_survey(self.calls);
        self.calls += 1;
        if is_due {
            let figures = Box::pin(survey::figures(group, self.mode, &self.load)).await;
            self.figures = figures.inspect_err(|error| self.conflict = Some(error.clone()))?;
            self.load.clear();
        }
        Ok(match even_len {
            None if exchange.stays_direct(self.mode) => None,
            None => self.mode.way(&self.figures),
            Some(len) if len > longest => None,
            Some(len) => (self.mode).way(&self.figures.scaled(len, exchange.most_messages(ranks))),
        })
    }
}
