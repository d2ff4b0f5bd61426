//! The collectives between two groups, MPI-5.0 section 6.2.2.
//!
//! Data that differs for each rank crosses directly. All else crosses once, to or from rank 0 of a
//! group, which reduces or broadcasts it among its own.

use super::exchange::barrier;
use super::link::{Link, Wire};
use super::packed::zeroed;
use super::reduce::{reduce, slices_of};
use super::rooted::{bcast, bcast_root, recv_part, scatter_root, send_part};
use super::{Collective, Operands, Parts, Reducer, SendParts};
use crate::{RecvBuffer, Result, SendBuffer, error};

const LEADER: usize = 0;

pub(super) async fn run<W: Wire>(
    local: &Link<'_, W>,
    remote: &Link<'_, W>,
    call: &mut Collective<'_>,
) -> Result<()> {
    use Collective::*;
    let leads = local.rank == LEADER;
    match call {
        Idle => {}
        Barrier => {
            barrier(local).await;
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
                recv_part(local, recv, LEADER, true).await;
                return Ok(());
            };
            let mut theirs = zeroed(ours.len())?;
            remote.swap_bytes(&ours, LEADER, &mut theirs, LEADER).await;
            let element_len = send.datatype().size();
            let lens: Vec<_> = counts.iter().map(|count| count * element_len).collect();
            let theirs = SendBuffer::from_bytes(&theirs);
            let parts = Parts::ranges(&theirs, slices_of(&lens).into_iter());
            scatter_root(local, &parts, Some(recv)).await?;
        }
        Scan(_) | Exscan(_) | Neighbour { .. } => {
            return Err(error!(Comm, "this collective needs an intracommunicator"));
        }
    }
    Ok(())
}

/// Gives the leader's data to its group.
async fn spread(local: &Link<'_, impl Wire>, data: &mut RecvBuffer<'_>) -> Result<()> {
    match local.rank {
        LEADER => bcast_root(local, &data.as_send()).await,
        _ => bcast(local, data, LEADER).await,
    }
}

async fn reduce_at_leader(
    local: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    reducer: &mut Reducer,
) -> Result<Option<Vec<u8>>> {
    let leads = local.rank == LEADER;
    let mut result = leads.then(|| zeroed(send.len())).transpose()?;
    let mut recv = result.as_deref_mut().map(RecvBuffer::from_bytes);
    reduce(local, send, recv.as_mut(), reducer, LEADER).await?;
    drop(recv);
    Ok(result)
}
