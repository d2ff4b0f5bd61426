//! A long broadcast whose compressed segments pass from rank to rank.

use std::collections::VecDeque;

use super::compressed::Plan;
use super::link::Link;
use super::wire::Wire;
use crate::{RecvBuffer, SendBuffer};

/// A compressed segment waits for its receiver's consent, so a chain keeps this many under way.
const SEGMENTS_UNDER_WAY: usize = 8;

/// Keeps no more than a window of `sends` under way, or none if `is_last`.
async fn retire<W: Wire>(link: &Link<'_, W>, sends: &mut VecDeque<W::Transfer<'_>>, is_last: bool) {
    let most = if is_last { 0 } else { SEGMENTS_UNDER_WAY };
    while sends.len() > most
        && let Some(transfer) = sends.pop_front()
    {
        link.note(transfer.await);
    }
}

/// The root's part in a broadcast down a chain.
pub(super) async fn feed<W: Wire>(
    link: &Link<'_, W>,
    plan: &Plan,
    segments: std::slice::Chunks<'_, u8>,
) {
    let (plan, mut sends) = (plan.lossy().in_pieces(), VecDeque::new());
    for segment in segments {
        let data = SendBuffer::from_bytes(segment);
        sends.push_back(link.with(Some(&plan)).start_send(data, link.after(1)));
        retire(link, &mut sends, false).await;
    }
    retire(link, &mut sends, true).await;
}

/// Another rank's part in it.
pub(super) async fn relay<W: Wire>(
    link: &Link<'_, W>,
    plan: &Plan,
    mut segments: std::slice::ChunksMut<'_, u8>,
    root: usize,
) {
    let (mut recvs, mut sends) = (VecDeque::new(), VecDeque::new());
    let passes_on = link.after(1) != root;
    loop {
        while recvs.len() < SEGMENTS_UNDER_WAY
            && let Some(segment) = segments.next()
        {
            let (plan, room) = (
                plan.recording(passes_on).in_pieces(),
                RecvBuffer::from_bytes(segment),
            );
            // SAFETY: the segment is borrowed till the end, and read only once it has been received.
            let data = unsafe { room.alias() }.into_send();
            let transfer = link.with(Some(&plan)).start_recv(room, link.before(1));
            recvs.push_back((transfer, plan, data));
        }
        let Some((transfer, plan, data)) = recvs.pop_front() else {
            return retire(link, &mut sends, true).await;
        };
        link.check_arrival(transfer.await, data.len(), true);
        // A plain segment is too short to be announced, so the engine had no chance to refuse it.
        link.note(plan.check_has_frames());
        if passes_on {
            let plan = plan.replaying();
            sends.push_back(link.with(Some(&plan)).start_send(data, link.after(1)));
            retire(link, &mut sends, false).await;
        }
    }
}
