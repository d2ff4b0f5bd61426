//! From a call to the future that carries it out with messages.

use std::sync::OnceLock;

use super::compressed::Plan;
use super::hierarchy::Levels;
use super::link::Link;
use super::node_aware::NodeAware;
use super::wire::Wire;
use super::{Collective, exchange, inter, reduce, rooted, spokesman};
use crate::compression::Compression;
use crate::{Error, Result};

/// The wires of one collective, each with the tag that keeps its messages from those of others.
pub(super) struct Route<W> {
    /// To this rank's own group.
    pub(super) local: (W, i32),
    /// To its parts, if it spans nodes.
    pub(super) levels: Option<Box<Levels<W>>>,
    /// If it has levels, and the call is an exchange.
    pub(super) node_aware: Option<Box<NodeAware<W>>>,
    /// To the other group of an intercommunicator.
    pub(super) remote: Option<(W, i32)>,
    /// Between two groups, it applies only to what crosses from one to the other.
    pub(super) compression: Compression,
}

impl<W: Wire> Route<W> {
    /// For steps of the library's own, whose data must arrive as it is.
    pub(super) fn own_group<'w>(&'w self, failure: &'w OnceLock<Error>) -> OwnGroup<'w, W> {
        OwnGroup {
            link: Link::new(&self.local.0, self.local.1, None, failure),
            levels: self.levels.as_deref(),
        }
    }

    pub(super) async fn run(&self, call: &mut Collective<'_>) -> Result<()> {
        let failure = OnceLock::new();
        let plan = Plan::of(self.compression, call, self.remote.is_some());
        let local = OwnGroup {
            link: Link::new(&self.local.0, self.local.1, None, &failure)
                .with(plan.as_deref().filter(|_| self.remote.is_none())),
            levels: self.levels.as_deref(),
        };
        let is_relayed = match &self.node_aware {
            Some(it) => Box::pin(it.try_run(&self.own_group(&failure), &local.link, call)).await?,
            None => false,
        };
        match &self.remote {
            None if is_relayed => {}
            None => match local.levels {
                Some(levels)
                    if spokesman::speaks_for_nodes(&levels.nodes, call) && levels.suit(call) =>
                {
                    let (link, nodes) = (&local.link, &levels.nodes);
                    let steps = Box::pin(levels.run(link, call));
                    Box::pin(spokesman::check_node(link, nodes, self.compression, steps)).await?;
                }
                _ => local.run(call).await?,
            },
            Some((wire, tag)) => {
                let remote =
                    Link::new(wire, *tag, Some(local.link.size), &failure).with(plan.as_deref());
                // Boxed, so that the usual future is smaller.
                Box::pin(inter::run(&local, &remote, self.compression, call)).await?;
            }
        }
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// The group that this rank is in.
pub(super) struct OwnGroup<'w, W> {
    pub(super) link: Link<'w, W>,
    levels: Option<&'w Levels<W>>,
}

impl<'w, W: Wire> OwnGroup<'w, W> {
    /// For a caller that knows the group to have them.
    pub(super) fn levels(&self) -> &'w Levels<W> {
        self.levels.expect("the group spans nodes")
    }

    pub(super) async fn run(&self, call: &mut Collective<'_>) -> Result<()> {
        match self.levels {
            Some(levels) if levels.suit(call) => Box::pin(levels.run(&self.link, call)).await,
            _ => flat(&self.link, call).await,
        }
    }
}

/// Carries out a call within one group, with no regard to nodes.
pub(super) async fn flat(link: &Link<'_, impl Wire>, call: &mut Collective<'_>) -> Result<()> {
    use Collective::*;
    match call {
        Idle => Ok(()),
        Barrier => {
            exchange::barrier(link).await;
            Ok(())
        }
        BcastRoot(send) => rooted::bcast_root(link, send).await,
        Bcast { recv, root } => rooted::bcast(link, recv, *root).await,
        GatherRoot { send, recv } => rooted::gather_root(link, send.as_ref(), recv).await,
        Gather { send, root, even } => rooted::gather(link, send, *root, *even).await,
        ScatterRoot { send, recv } => rooted::scatter_root(link, send, recv.as_mut()).await,
        Scatter { recv, root, even } => rooted::scatter(link, recv, *root, *even).await,
        Allgather { send, recv } => exchange::allgather(link, send.as_ref(), recv).await,
        Alltoall { send, recv } => exchange::alltoall(link, send.as_ref(), recv).await,
        ReduceRoot(data) => {
            reduce::reduce(
                link,
                &data.send,
                Some(&mut data.recv),
                &mut data.reducer,
                link.rank,
            )
            .await
        }
        Reduce {
            send,
            reducer,
            root,
        } => reduce::reduce(link, send, None, reducer, *root).await,
        Allreduce(data) => reduce::allreduce(link, data).await,
        ReduceScatter(data, counts) => reduce::reduce_scatter(link, data, counts).await,
        Scan(data) => reduce::scan(link, data, true).await,
        Exscan(data) => reduce::scan(link, data, false).await,
        Neighbour {
            send,
            recv,
            neighbours,
        } => {
            exchange::with_neighbours(link, send, recv, neighbours).await;
            Ok(())
        }
    }
}
