//! An exchange along the arrows of a graph, in any mode.

use std::sync::Arc;

use super::super::node_aware::{Lanes, Mode, NodeAware, Preference};
use super::super::schedule::Route;
use super::super::team::Form;
use super::super::{Buffer, Neighbours};
use super::world::{FakeWire, Traffic, on_nodes};
use super::*;
use crate::{ErrorClass, Result};

#[derive(Clone, Copy, Debug)]
pub(super) struct Arrow {
    /// Either may be `PROC_NULL`.
    pub from: i32,
    pub to: i32,
    pub count: usize,
    /// What the receiver has room for, less `count`.
    pub slack: isize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Neighbours,
    Alltoall { even: bool, in_place: bool },
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub nodes: Vec<u32>,
    pub kind: Kind,
    pub arrows: Vec<Arrow>,
}

impl Case {
    /// Runs it with every count multiplied by `scale`, and gives what `rank` then holds.
    async fn run(
        &self,
        route: &mut Route<FakeWire>,
        (rank, round, scale): (usize, usize, usize),
        node_aware: impl FnOnce(&Collective<'_>) -> Option<Box<NodeAware<FakeWire>>>,
    ) -> Result<Vec<u64>> {
        let ending = |end: fn(&Arrow) -> i32| {
            Vec::from_iter(self.arrows.iter().filter(|it| end(it) == rank as i32))
        };
        let (outgoing, incoming) = (ending(|it| it.from), ending(|it| it.to));
        let sent = Vec::from_iter(outgoing.iter().map(|it| it.count * scale));
        let room = |it: &&Arrow| (it.count * scale).strict_add_signed(it.slack);
        let rooms = Vec::from_iter(incoming.iter().map(room));
        let mine = words(rank, round, sent.iter().sum());
        let is_in_place = matches!(self.kind, Kind::Alltoall { in_place: true, .. });
        let mut got = match is_in_place {
            true => Data::new(rank, &mine),
            false => Data::blank(rank, rooms.iter().sum()),
        };
        let mut mine = Data::new(rank + 1, &mine);
        let (send, recv) = (self.cut(mine.send(), &sent), self.cut(got.recv(), &rooms));
        let mut call = match self.kind {
            Kind::Alltoall { .. } => Collective::Alltoall {
                send: (!is_in_place).then_some(send),
                recv,
            },
            Kind::Neighbours => Collective::Neighbour {
                send,
                recv,
                neighbours: Neighbours {
                    sources: incoming.iter().map(|it| it.from).collect(),
                    destinations: outgoing.iter().map(|it| it.to).collect(),
                    is_cartesian: false,
                },
            },
        };
        route.node_aware = node_aware(&call);
        route.run(&mut call).await?;
        drop(call);
        Ok(got.words())
    }

    fn cut<B: Buffer>(&self, whole: B, counts: &[usize]) -> Parts<B> {
        if matches!(self.kind, Kind::Alltoall { even: true, .. }) {
            return Parts::split(whole, counts.len());
        }
        let ranges = super::super::reduce::slices_of(counts).into_iter();
        // SAFETY: the ranges lie within `whole`.
        let part = ranges.map(|it| unsafe { whole.elements(it.start as isize, it.len()) }.unwrap());
        Parts::listed(part.collect())
    }

    /// Runs it so many times in `mode`, each time also directly if the results are to be compared.
    pub fn repeat(&self, mode: Mode, form: Form, scales: &[usize], compares: bool) -> Traffic {
        on_nodes(&self.nodes, async |mut route, rank| {
            let mut caller = Caller::new(mode, form);
            for (round, &scale) in scales.iter().enumerate() {
                let got = caller.run(self, &mut route, (rank, round, scale)).await;
                if compares {
                    let direct = self.run(&mut route, (rank, round, scale), |_| None).await;
                    assert_eq!(got, direct, "rank {rank}, round {round}");
                }
                got.unwrap();
            }
        })
    }

    /// What each exchange after the first sends between nodes: the sending rank, and the two nodes.
    pub fn crossings(&self, mode: Mode, form: Form) -> Vec<(usize, [u32; 2])> {
        self.crossings_after(&[1], 1, mode, form)
    }

    /// The same for an exchange of this scale, which follows others.
    pub fn crossings_after(
        &self,
        earlier: &[usize],
        scale: usize,
        mode: Mode,
        form: Form,
    ) -> Vec<(usize, [u32; 2])> {
        let all = [earlier, &[scale]].concat();
        let [before, mut after] =
            [earlier, &all].map(|it| self.repeat(mode, form, it, false).delivered);
        for message in before {
            after.swap_remove(after.iter().position(|&it| it == message).unwrap());
        }
        let placed = |(from, to): (usize, usize)| (from, [self.nodes[from], self.nodes[to]]);
        let messages = after.into_iter().map(placed);
        messages.filter(|(_, [from, to])| from != to).collect()
    }

    /// The class of each rank's error, in each of two exchanges.
    pub fn assert_fails(
        &self,
        mode: impl Fn(usize) -> Mode,
        class: impl Fn(usize) -> Option<ErrorClass>,
    ) {
        for form in FORMS {
            on_nodes(&self.nodes, async |mut route, rank| {
                let mut caller = Caller::new(mode(rank), form);
                for round in 0..2 {
                    let outcome = caller.run(self, &mut route, (rank, round, 1)).await;
                    assert_eq!(outcome.err().and_then(|it| it.class()), class(rank));
                }
            });
        }
    }
}

pub(super) const FORMS: [Form; 2] = [Form::Blocking, Form::Persistent];

/// What a team and a persistent request keep between exchanges.
struct Caller {
    form: Form,
    preference: Preference,
    lanes: Arc<Lanes<FakeWire>>,
    persistent: Option<Box<NodeAware<FakeWire>>>,
}

impl Caller {
    fn new(mode: Mode, form: Form) -> Self {
        let preference = Preference::default();
        preference.update(Some(mode));
        Self {
            form,
            preference,
            lanes: Arc::default(),
            persistent: None,
        }
    }

    async fn run(
        &mut self,
        case: &Case,
        route: &mut Route<FakeWire>,
        turn: (usize, usize, usize),
    ) -> Result<Vec<u64>> {
        let got = case.run(route, turn, |call| {
            let new = || NodeAware::of(call, self.form, || self.preference.get(), || &self.lanes);
            self.persistent.take().or_else(new)
        });
        let got = got.await;
        self.persistent = (route.node_aware.take()).filter(|_| self.form == Form::Persistent);
        got
    }
}
