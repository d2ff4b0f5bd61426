//! What one member's arguments say about a call. Those that do not count on it say nothing.

use std::collections::HashMap;
use std::ops::Range;

use muster_pmi_client::RankSet;

use super::ledger::{InGroup, Ledger, NO_MEMBER, Share, Stream};
use super::members::Members;
use super::{Arguments, Call};
use crate::collective::{Buffer, Collective, Neighbours, Parts, RecvParts, Reducer, SendParts};
use crate::{Datatype, SendBuffer};

/// The one stream of a call in which every part has the same size.
const COMMON: Stream = between(NO_MEMBER, NO_MEMBER);

const fn between(from: usize, to: usize) -> Stream {
    let ordinal = 0;
    Stream { from, to, ordinal }
}

/// Of two groups, each sends parts of its own size.
fn from_group(group: &Range<usize>) -> Stream {
    let ordinal = group.start;
    Stream { ordinal, ..COMMON }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Out,
    In,
}

pub(super) struct Claims {
    ledger: Ledger,
    me: usize,
    group: Range<usize>,
    peers: Range<usize>,
}

impl Claims {
    pub fn of(call: Call<'_, '_>, members: &Members, me: usize) -> Ledger {
        let mut claims = Self {
            ledger: Ledger::default(),
            me,
            group: members.group_of(me),
            peers: members.peers_of(me),
        };
        claims.ledger.names.insert(call.name, only(me));
        claims.ledger.turns.insert(call.turn, only(me));
        match call.arguments {
            Arguments::None => {}
            Arguments::Root(root) => claims.root(root),
            Arguments::Of(collective) => claims.collective(collective),
        }
        claims.ledger
    }

    fn collective(&mut self, call: &Collective<'_>) {
        use Collective::*;
        let me = self.me;
        match call {
            Idle => self.root(NO_MEMBER),
            Barrier => {}
            BcastRoot(send) => {
                self.root(me);
                self.data(COMMON, Way::Out, send);
            }
            Bcast { recv, root } => {
                self.root_at(*root);
                self.data(COMMON, Way::In, &recv.as_send());
            }
            GatherRoot { send, recv } => self.as_root(Way::In, recv, send.clone()),
            ScatterRoot { send, recv } => {
                self.as_root(Way::Out, send, recv.as_ref().map(|it| it.as_send()));
            }
            Gather { send, root, even } => {
                let root = self.root_at(*root);
                self.part(Way::Out, root, send, *even);
            }
            Scatter { recv, root, even } => {
                let root = self.root_at(*root);
                self.part(Way::In, root, &recv.as_send(), *even);
            }
            Allgather { send, recv } => self.allgather(send.as_ref(), recv),
            Alltoall { send, recv } => self.alltoall(send.as_ref(), recv),
            // The root of two groups gives no operand, and applies no operation.
            ReduceRoot(data) if self.group != self.peers => {
                self.root(me);
                self.data(COMMON, Way::In, &data.recv.as_send());
            }
            ReduceRoot(data) => {
                self.root(me);
                self.reduction(&data.send, &data.reducer);
            }
            Reduce {
                send,
                reducer,
                root,
            } => {
                self.root_at(*root);
                self.reduction(send, reducer);
            }
            Allreduce(data) | Scan(data) | Exscan(data) => {
                self.reduction(&data.send, &data.reducer);
            }
            ReduceScatter(data, counts) => {
                self.reduction(&data.send, &data.reducer);
                for (member, &count) in self.group.clone().zip(counts) {
                    let way = if member == me { Way::In } else { Way::Out };
                    self.elements(between(NO_MEMBER, member), way, count, data.send.datatype());
                }
            }
            Neighbour {
                send,
                recv,
                neighbours,
            } => self.neighbours(send, recv, neighbours),
        }
    }

    fn root(&mut self, member: usize) {
        self.ledger.roots.insert(member, only(self.me));
    }

    /// Gives the member that has this rank among the peers.
    fn root_at(&mut self, rank: usize) -> usize {
        let member = self.peers.start + rank;
        self.root(member);
        member
    }

    fn reduction(&mut self, operand: &SendBuffer<'_>, reducer: &Reducer) {
        let (group, me) = (self.group.start, self.me);
        let value = reducer.name();
        (self.ledger.operations).insert(InGroup { group, value }, only(me));
        self.data(COMMON, Way::Out, operand);
        if !operand.is_empty() {
            let value = format!("count {}", operand.count());
            (self.ledger.counts).insert(InGroup { group, value }, only(me));
        }
    }

    /// In a gather or scatter. Without `own`, its part is in place, or it has none.
    fn as_root<B: Buffer>(&mut self, way: Way, parts: &Parts<B>, own: Option<SendBuffer<'_>>) {
        let (me, is_even) = (self.me, parts.is_even());
        self.root(me);
        for (rank, peer) in self.peers.clone().enumerate() {
            if peer != me || own.is_some() {
                self.part(way, peer, &parts.view(rank), is_even);
            }
        }
        if let Some(own) = own {
            let back = if way == Way::In { Way::Out } else { Way::In };
            self.part(back, me, &own, is_even);
        }
    }

    fn allgather(&mut self, send: Option<&SendBuffer<'_>>, recv: &RecvParts<'_>) {
        let own = match recv.is_even() {
            true => from_group(&self.group),
            false => between(self.me, NO_MEMBER),
        };
        if let Some(send) = send {
            self.data(own, Way::Out, send);
        }
        if recv.is_even() {
            return self.data(from_group(&self.peers), Way::In, &recv.view(0));
        }
        for (rank, peer) in self.peers.clone().enumerate() {
            self.data(between(peer, NO_MEMBER), Way::In, &recv.view(rank));
        }
    }

    fn alltoall(&mut self, send: Option<&SendParts<'_>>, recv: &RecvParts<'_>) {
        let outgoing = |rank| send.map_or_else(|| recv.view(rank), |send| send.view(rank));
        if recv.is_even() {
            self.data(from_group(&self.group), Way::Out, &outgoing(0));
            return self.data(from_group(&self.peers), Way::In, &recv.view(0));
        }
        for (rank, peer) in self.peers.clone().enumerate() {
            self.part(Way::Out, peer, &outgoing(rank), false);
            self.part(Way::In, peer, &recv.view(rank), false);
        }
    }

    /// Edges with the same ends match in the order in which `exchange` starts them.
    fn neighbours(&mut self, send: &SendParts<'_>, recv: &RecvParts<'_>, neighbours: &Neighbours) {
        let (mut sent, mut received) = (HashMap::new(), HashMap::new());
        let next = |seen: &mut HashMap<(usize, usize), usize>, from, to| {
            let ordinal = *seen
                .entry((from, to))
                .and_modify(|it| *it += 1)
                .or_insert(0);
            Stream { from, to, ordinal }
        };
        for (index, &rank) in neighbours.destinations.iter().enumerate() {
            if let Ok(to) = usize::try_from(rank) {
                self.data(next(&mut sent, self.me, to), Way::Out, &send.view(index));
            }
        }
        for index in 0..neighbours.sources.len() {
            let index = index ^ usize::from(neighbours.is_cartesian);
            if let Ok(from) = usize::try_from(neighbours.sources[index]) {
                self.data(
                    next(&mut received, from, self.me),
                    Way::In,
                    &recv.view(index),
                );
            }
        }
    }

    /// What goes to or comes from one peer. An empty part is left out, which keeps a sparse
    /// exchange cheap: the other end is then alone with its claim.
    fn part(&mut self, way: Way, peer: usize, data: &SendBuffer<'_>, is_even: bool) {
        match way {
            _ if is_even => self.data(COMMON, way, data),
            _ if data.is_empty() => {}
            Way::Out => self.data(between(self.me, peer), way, data),
            Way::In => self.data(between(peer, self.me), way, data),
        }
    }

    fn data(&mut self, stream: Stream, way: Way, data: &SendBuffer<'_>) {
        self.elements(stream, way, data.count(), data.datatype());
    }

    fn elements(&mut self, stream: Stream, way: Way, count: usize, datatype: &Datatype) {
        let bytes = count * datatype.size();
        let basic_type = datatype.uniform().filter(|_| bytes > 0);
        let share = Share {
            stream,
            bytes,
            signature: datatype.fingerprint(count).unwrap_or(0),
            basic_type: basic_type.and_then(Datatype::code).unwrap_or(0),
            is_incoming: way == Way::In,
        };
        self.ledger.shares.insert(share, only(self.me));
    }
}

fn only(member: usize) -> RankSet {
    RankSet::from_iter([member as u32])
}
