//! The collectives of a group that spans nodes, in two levels: within each node, and among the
//! nodes' roots. Only those roots use the network.
//!
//! Data flows to a node's root, between the roots, and out from each root again. Every step is an
//! ordinary collective of one level. In a blocking call, a step within the node may use its board.

use std::sync::Arc;

use super::link::Link;
use super::nodes::{Nodes, running_totals};
use super::packed::zeroed;
use super::reduce::{self, slices_of};
use super::schedule::flat;
use super::wire::Wire;
use super::{Buffer, Collective, Operands, Parts, RecvParts, Reducer, SendParts, Team};
use super::{exchange, rooted};
use crate::{Op, RecvBuffer, Result, Scratch, SendBuffer};

/// Gather and scatter save messages by way of the roots up to this length of a part. Longer parts
/// go directly, since they would cross the network once either way.
pub(super) const LONGEST_BUNDLED_PART: usize = 4 << 10;

/// A node's root, among the ranks of its node.
const ROOT: usize = 0;

/// The wires of one collective to the two levels, each with its tag.
pub(super) struct Levels<W> {
    pub(super) nodes: Arc<Nodes>,
    pub(super) node: (W, i32),
    /// Only on a node's root.
    pub(super) roots: Option<(W, i32)>,
    /// The team of the node, if the call may block at its board.
    pub(super) board: Option<Arc<Team>>,
}

impl<W: Wire> Levels<W> {
    /// Whether the call goes by levels. All ranks get the same answer.
    pub(super) fn suit(&self, call: &Collective<'_>) -> bool {
        use Collective::*;
        let is_short = |even: bool, len| even && len <= LONGEST_BUNDLED_PART;
        let may_regroup = |it: &Reducer| it.is_commutative() || self.nodes.are_consecutive();
        match call {
            Barrier | BcastRoot(_) | Bcast { .. } | Allgather { .. } => true,
            GatherRoot { recv, .. } => is_short(recv.is_even(), recv.part(0).len()),
            Gather { send, even, .. } => is_short(*even, send.len()),
            ScatterRoot { send, .. } => is_short(send.is_even(), send.part(0).len()),
            Scatter { recv, even, .. } => is_short(*even, recv.len()),
            Reduce { reducer, .. } => may_regroup(reducer),
            ReduceRoot(data) | Allreduce(data) | ReduceScatter(data, _) => {
                may_regroup(&data.reducer)
            }
            Idle | Alltoall { .. } | Scan(_) | Exscan(_) | Neighbour { .. } => false,
        }
    }

    /// Carries out a call that they [`suit`](Self::suit). `group` gets any failure.
    pub(super) async fn run<'w>(
        &'w self,
        group: &Link<'w, W>,
        call: &mut Collective<'_>,
    ) -> Result<()> {
        let steps = Steps {
            nodes: &self.nodes,
            rank: group.rank,
            ranks: group.size,
            home: self.nodes.locate(group.rank).0,
            node: group.beside(&self.node),
            roots: self
                .roots
                .as_ref()
                .map(|wire| group.beside(wire).with(group.plan)),
            board: self.board.as_deref(),
        };
        steps.run(call).await
    }
}

struct Steps<'w, W> {
    nodes: &'w Nodes,
    rank: usize,
    ranks: usize,
    /// This rank's node.
    home: usize,
    node: Link<'w, W>,
    roots: Option<Link<'w, W>>,
    board: Option<&'w Team>,
}

impl<W: Wire> Steps<'_, W> {
    async fn run(&self, call: &mut Collective<'_>) -> Result<()> {
        use Collective::*;
        match call {
            Barrier => {
                // Only the node's root need know that all have come, so the others wait just once.
                let (mine, mut all) = (SendBuffer::from_bytes(&[0]), [0]);
                let result = (self.roots.is_some()).then(|| RecvBuffer::from_bytes(&mut all));
                let reducer = Reducer::new(&Op::BAND, &mine)?;
                self.on_node(Collective::reduce(mine, result, reducer, ROOT))
                    .await?;
                self.among_roots(Barrier).await?;
                self.spread(RecvBuffer::from_bytes(&mut [])).await
            }
            BcastRoot(send) => {
                self.among_roots(BcastRoot(send.clone())).await?;
                self.on_node(BcastRoot(send.clone())).await
            }
            Bcast { recv, root } => self.bcast(recv, *root).await,
            GatherRoot { send, recv } => {
                let mine = self.keep_own_part(send.as_ref(), recv);
                self.gather(&mine, Some(recv), self.rank).await
            }
            Gather { send, root, .. } => self.gather(send, None, *root).await,
            ScatterRoot { send, recv } => {
                // The root's own part comes back with those of its node, and is not needed.
                let mine = send.part(self.rank);
                let mut unused = zeroed(mine.len())?;
                let mut unused = RecvBuffer::from_bytes(&mut unused);
                self.scatter(Some(send), &mut unused, self.rank).await?;
                recv.as_mut().map_or(Ok(()), |recv| recv.copy_from(&mine))
            }
            Scatter { recv, root, .. } => self.scatter(None, recv, *root).await,
            Allgather { send, recv } => self.allgather(send.as_ref(), recv).await,
            ReduceRoot(data) => {
                let recv = Some(&mut data.recv);
                (self.reduce(&data.send, recv, &mut data.reducer, self.rank)).await
            }
            Reduce {
                send,
                reducer,
                root,
            } => self.reduce(send, None, reducer, *root).await,
            Allreduce(data) => {
                let result = self.roots.is_some().then(|| data.recv.reborrow());
                (self.reduce_at_roots(&data.send, result, &mut data.reducer)).await?;
                self.spread(data.recv.reborrow()).await
            }
            ReduceScatter(data, counts) => self.reduce_scatter(data, counts).await,
            Idle | Alltoall { .. } | Scan(_) | Exscan(_) | Neighbour { .. } => {
                unreachable!("the levels do not suit this call")
            }
        }
    }

    async fn on_node(&self, mut call: Collective<'_>) -> Result<()> {
        if let Some(team) = self.board {
            // As on a link, a rank that has failed passes on nothing, so that its readers fail too.
            if self.node.has_failed() && matches!(call, Collective::BcastRoot(_)) {
                call = Collective::BcastRoot(SendBuffer::from_bytes(&[]));
            }
            if let Some(outcome) = team.try_on_board(&mut call) {
                self.node.note(outcome);
                return Ok(());
            }
        }
        flat(&self.node, &mut call).await
    }

    /// Does nothing on other ranks.
    async fn among_roots(&self, mut call: Collective<'_>) -> Result<()> {
        match &self.roots {
            Some(roots) => flat(roots, &mut call).await,
            None => Ok(()),
        }
    }

    /// Gives the data of the node's root to the node.
    async fn spread(&self, recv: RecvBuffer<'_>) -> Result<()> {
        self.on_node(Collective::bcast(recv, self.node.rank, ROOT))
            .await
    }

    async fn bcast(&self, recv: &mut RecvBuffer<'_>, root: usize) -> Result<()> {
        let (source, position) = self.nodes.locate(root);
        if source == self.home {
            self.on_node(Collective::bcast(recv.reborrow(), self.node.rank, position))
                .await?;
        }
        self.among_roots(Collective::bcast(recv.reborrow(), self.home, source))
            .await?;
        if source != self.home {
            self.spread(recv.reborrow()).await?;
        }
        Ok(())
    }

    /// Puts this rank's data among the parts, unless it is in place, and returns it from there.
    fn keep_own_part<'a>(
        &self,
        send: Option<&SendBuffer<'_>>,
        recv: &RecvParts<'a>,
    ) -> SendBuffer<'a> {
        if let Some(send) = send {
            (self.node).note(exchange::fill_own_part(send, recv, self.rank));
        }
        recv.part(self.rank).into_send()
    }

    /// Cuts the bytes of all places, `len` for each, into a part for each node.
    fn by_node<B: Buffer>(&self, all: B, len: usize) -> Parts<B> {
        if self.nodes.are_even() {
            return Parts::split(all, self.nodes.count());
        }
        let places = (0..self.nodes.count()).map(|node| self.nodes.places(node));
        Parts::ranges(&all, places.map(|it| it.start * len..it.end * len))
    }

    /// Stores the bytes of all places.
    fn unpack(&self, mut all: &[u8], recv: &RecvParts<'_>) {
        for mut part in self.nodes.ranks().map(|rank| recv.part(rank)) {
            let bytes;
            (bytes, all) = all.split_at(part.len());
            part.unpack(0, bytes);
        }
    }

    /// Only `root` gives `recv`.
    async fn gather(
        &self,
        mine: &SendBuffer<'_>,
        recv: Option<&RecvParts<'_>>,
        root: usize,
    ) -> Result<()> {
        let ((target, position), len) = (self.nodes.locate(root), mine.len());
        let holds_all = recv.is_some() || self.roots.is_some() && target == self.home;
        let mut all = zeroed(if holds_all { self.ranks * len } else { 0 })?;
        if let Some(roots) = &self.roots {
            let mut ours = zeroed(self.node.size * len)?;
            let parts = Parts::split(RecvBuffer::from_bytes(&mut ours), self.node.size);
            rooted::gather_root(&self.node, Some(mine), &parts).await?;
            drop(parts);
            let ours = SendBuffer::from_bytes(&ours);
            if target != self.home {
                return rooted::gather(roots, &ours, target, self.nodes.are_even()).await;
            }
            let parts = self.by_node(RecvBuffer::from_bytes(&mut all), len);
            rooted::gather_root(roots, Some(&ours), &parts).await?;
            drop(parts);
            if position != ROOT {
                self.node.send_bytes(&all, position).await;
            }
        } else {
            rooted::gather(&self.node, mine, ROOT, true).await?;
            if holds_all {
                self.node.recv_bytes(&mut all, ROOT).await;
            }
        }
        if let Some(recv) = recv {
            self.unpack(&all, recv);
        }
        Ok(())
    }

    /// Only `root` gives `send`.
    async fn scatter(
        &self,
        send: Option<&SendParts<'_>>,
        mine: &mut RecvBuffer<'_>,
        root: usize,
    ) -> Result<()> {
        let ((source, position), len) = (self.nodes.locate(root), mine.len());
        let holds_all = send.is_some() || self.roots.is_some() && source == self.home;
        let mut all = zeroed(if holds_all { self.ranks * len } else { 0 })?;
        if let Some(send) = send {
            for (place, rank) in self.nodes.ranks().enumerate() {
                send.part(rank).pack(0, &mut all[place * len..][..len]);
            }
        }
        let Some(roots) = &self.roots else {
            if holds_all {
                self.node.send_bytes(&all, ROOT).await;
            }
            return rooted::scatter(&self.node, mine, ROOT, true).await;
        };
        let mut ours = zeroed(self.node.size * len)?;
        let mut ours = RecvBuffer::from_bytes(&mut ours);
        if source == self.home {
            if position != ROOT {
                self.node.recv_bytes(&mut all, position).await;
            }
            let parts = self.by_node(SendBuffer::from_bytes(&all), len);
            rooted::scatter_root(roots, &parts, Some(&mut ours)).await?;
        } else if self.nodes.are_even() {
            rooted::scatter(roots, &mut ours, source, true).await?;
        } else {
            rooted::recv_part(roots, &mut ours, source, true).await;
        }
        let parts = Parts::split(ours.into_send(), self.node.size);
        rooted::scatter_root(&self.node, &parts, Some(mine)).await
    }

    async fn allgather(&self, send: Option<&SendBuffer<'_>>, recv: &RecvParts<'_>) -> Result<()> {
        let mine = self.keep_own_part(send, recv);
        if let Some(all) = recv.whole().filter(|_| self.nodes.are_consecutive()) {
            let counts = std::iter::repeat_n(mine.count(), self.ranks);
            return self.fill_places(&mine, all, counts, true).await;
        }
        // The parts do not lie in the order of their places, so they are lined up in a copy.
        let lens = || self.nodes.ranks().map(|rank| recv.part(rank).len());
        let mut all = zeroed(lens().sum())?;
        let before = lens().take(self.nodes.places(self.home).start).sum();
        if self.roots.is_some() {
            mine.pack(0, &mut all[before..][..mine.len()]);
        }
        let room = RecvBuffer::from_bytes(&mut all);
        (self.fill_places(&mine, room, lens(), recv.is_even())).await?;
        self.unpack(&all, recv);
        Ok(())
    }

    /// Fills `all`, which has `counts` elements for the places. On a root it holds `mine` already.
    async fn fill_places(
        &self,
        mine: &SendBuffer<'_>,
        all: RecvBuffer<'_>,
        counts: impl Iterator<Item = usize>,
        even: bool,
    ) -> Result<()> {
        let Some(roots) = &self.roots else {
            rooted::gather(&self.node, mine, ROOT, even).await?;
            return self.spread(all).await;
        };
        let starts = running_totals(counts);
        let places = (0..self.nodes.count()).map(|node| self.nodes.places(node));
        let by_node = Parts::ranges(&all, places.map(|it| starts[it.start]..starts[it.end]));
        let ours = if even {
            Parts::split(by_node.part(self.home), self.node.size)
        } else {
            let places = self.nodes.places(self.home);
            Parts::ranges(&all, places.map(|place| starts[place]..starts[place + 1]))
        };
        rooted::gather_root(&self.node, None, &ours).await?;
        exchange::allgather(roots, None, &by_node).await?;
        self.spread(all).await
    }

    /// Room for a result like `send`, on a node's root.
    fn room_on_root(&self, send: &SendBuffer<'_>) -> Result<Option<Scratch>> {
        let room = |_| Scratch::new(send.count(), send.datatype().clone());
        self.roots.as_ref().map(room).transpose()
    }

    /// Only the node's root gives `result`.
    async fn reduce_node(
        &self,
        send: &SendBuffer<'_>,
        result: Option<RecvBuffer<'_>>,
        reducer: &mut Reducer,
    ) -> Result<()> {
        let call = Collective::reduce(send.clone(), result, reducer.another(send)?, ROOT);
        self.on_node(call).await
    }

    /// Leaves the whole result with every node's root. Only they give `result`.
    async fn reduce_at_roots(
        &self,
        send: &SendBuffer<'_>,
        mut result: Option<RecvBuffer<'_>>,
        reducer: &mut Reducer,
    ) -> Result<()> {
        let partial = result.as_mut().map(RecvBuffer::reborrow);
        self.reduce_node(send, partial, reducer).await?;
        let Some(result) = result else { return Ok(()) };
        let data = Operands::in_place(result, reducer.another(send)?);
        self.among_roots(Collective::Allreduce(data)).await
    }

    /// Only `root` gives `recv`.
    async fn reduce(
        &self,
        send: &SendBuffer<'_>,
        recv: Option<&mut RecvBuffer<'_>>,
        reducer: &mut Reducer,
        root: usize,
    ) -> Result<()> {
        let (target, position) = self.nodes.locate(root);
        let mut ours = self.room_on_root(send)?;
        (self.reduce_node(send, ours.as_mut().map(Scratch::as_recv), reducer)).await?;
        let Some((roots, mut ours)) = self.roots.as_ref().zip(ours) else {
            if let Some(recv) = recv {
                self.node.recv(recv.reborrow(), ROOT).await;
            }
            return Ok(());
        };
        if target != self.home || position == ROOT {
            return reduce::reduce(roots, &ours.as_send(), recv, reducer, target).await;
        }
        let data = Operands::in_place(ours.as_recv(), reducer.another(send)?);
        self.among_roots(Collective::ReduceRoot(data)).await?;
        self.node.send(ours.as_send(), position).await;
        Ok(())
    }

    async fn reduce_scatter(&self, data: &mut Operands<'_>, counts: &[usize]) -> Result<()> {
        let mut all = self.room_on_root(&data.send)?;
        let result = all.as_mut().map(Scratch::as_recv);
        (self.reduce_at_roots(&data.send, result, &mut data.reducer)).await?;
        let Some(all) = all else {
            rooted::recv_part(&self.node, &mut data.recv, ROOT, true).await;
            return Ok(());
        };
        let slices = slices_of(counts);
        let ours = self.nodes.members(self.home);
        let parts = Parts::ranges(&all.as_send(), ours.map(|rank| slices[rank].clone()));
        rooted::scatter_root(&self.node, &parts, Some(&mut data.recv)).await
    }
}
