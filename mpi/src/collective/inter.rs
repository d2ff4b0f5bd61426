//! The collectives between two groups, MPI-5.0 section 6.2.2.
//!
//! Data that differs for each rank crosses directly. All else crosses once, to or from rank 0 of a
//! group, which reduces or broadcasts it among its own.

use super::link::Link;
use super::packed::zeroed;
use super::reduce::slices_of;
use super::rooted::{recv_part, scatter_root, send_part};
use super::schedule::OwnGroup;
use super::wire::Wire;
use super::{Collective, Operands, Parts, Reducer, SendParts, spokesman};
use crate::compression::Compression;
use crate::{RecvBuffer, Result, SendBuffer, error};

const LEADER: usize = 0;

pub(super) async fn run<W: Wire>(
    local: &OwnGroup<'_, W>,
    remote: &Link<'_, W>,
    setting: Compression,
    call: &mut Collective<'_>,
) -> Result<()> {
    use Collective::*;
    let leads = local.link.rank == LEADER;
    // A root acts alone, and for itself.
    if spokesman::has_long_buffer(call) && !matches!(call, BcastRoot(_) | ReduceRoot(_)) {
        spokesman::check_group(&local.link, LEADER, setting).await?;
    }
    match call {
        Idle => {}
        Barrier => {
            local.run(&mut Barrier).await?;
            if leads {
                remote.swap_bytes(&[], LEADER, &mut [], LEADER).await;
            }
            spread(local, &mut RecvBuffer::from_bytes(&mut [])).await?;
        }
        BcastRoot(send) => remote.send(send.clone(), LEADER).await,
        Bcast { recv, root } => {
            if leads {
                remote.recv(recv.reborrow(), *root).await;
            }
            spread(local, recv).await?;
        }
        GatherRoot { recv, .. } => remote.exchange(None, Some(recv)).await,
        Gather { send, root, .. } => send_part(remote, send, *root).await,
        ScatterRoot { send, .. } => remote.exchange(Some(send), None).await,
        Scatter { recv, root, even } => recv_part(remote, recv, *root, *even).await,
        Allgather { send, recv } => {
            let send = send.clone().map(SendParts::repeated);
            remote.exchange(send.as_ref(), Some(recv)).await;
        }
        Alltoall { send, recv } => remote.exchange(send.as_ref(), Some(recv)).await,
        ReduceRoot(data) => remote.recv(data.recv.reborrow(), LEADER).await,
        Reduce {
            send,
            reducer,
            root,
        } => {
            if let Some(ours) = reduce_at_leader(local, send, reducer).await? {
                remote.send_bytes(&ours, *root).await;
            }
        }
        Allreduce(Operands {
            send,
            recv,
            reducer,
        }) => {
            if let Some(ours) = reduce_at_leader(local, send, reducer).await? {
                let ours = SendBuffer::from_bytes(&ours);
                remote.swap(ours, LEADER, recv.reborrow(), LEADER).await;
            }
            spread(local, recv).await?;
        }
        ReduceScatter(
            Operands {
                send,
                recv,
                reducer,
            },
            counts,
        ) => {
            let Some(ours) = reduce_at_leader(local, send, reducer).await? else {
                recv_part(&local.link, recv, LEADER, true).await;
                return Ok(());
            };
            let mut theirs = zeroed(ours.len())?;
            remote.swap_bytes(&ours, LEADER, &mut theirs, LEADER).await;
            let element_len = send.datatype().size();
            let lens: Vec<_> = counts.iter().map(|count| count * element_len).collect();
            let theirs = SendBuffer::from_bytes(&theirs);
            let parts = Parts::ranges(&theirs, slices_of(&lens).into_iter());
            scatter_root(&local.link, &parts, Some(recv)).await?;
        }
        Scan(_) | Exscan(_) | Neighbour { .. } => {
            return Err(error!(Comm, "this collective needs an intracommunicator"));
        }
    }
    Ok(())
}

/// Gives the leader's data to its group.
async fn spread(local: &OwnGroup<'_, impl Wire>, data: &mut RecvBuffer<'_>) -> Result<()> {
    let mut call = Collective::bcast(data.reborrow(), local.link.rank, LEADER);
    local.run(&mut call).await
}

async fn reduce_at_leader(
    local: &OwnGroup<'_, impl Wire>,
    send: &SendBuffer<'_>,
    reducer: &mut Reducer,
) -> Result<Option<Vec<u8>>> {
    let leads = local.link.rank == LEADER;
    let mut result = leads.then(|| zeroed(send.len())).transpose()?;
    let recv = result.as_deref_mut().map(RecvBuffer::from_bytes);
    let mut call = Collective::reduce(send.clone(), recv, reducer.another(send)?, LEADER);
    local.run(&mut call).await?;
    drop(call);
    Ok(result)
}
