//! Packs messages for the neighbours into parcels, which the launcher carries, and unpacks theirs.
//!
//! All that is due to one neighbour travels together, as a batch. A batch that is too long for one
//! parcel is cut, and each parcel's first byte says whether it is the last.

use std::collections::{BTreeMap, VecDeque};

use crate::message::{GarbledMessage, Message, Writer};

/// The most bytes in an [`Action::Forward`](crate::Action::Forward).
pub const MAX_MESSAGE_BYTES: usize = 32 << 10;

const LAST: u8 = 0;
const MORE: u8 = 1;

#[derive(Debug, Default)]
pub(crate) struct Post {
    batches: BTreeMap<u32, Vec<u8>>,
    parcels: VecDeque<(u32, Vec<u8>)>,
    incomplete: BTreeMap<u32, Vec<u8>>,
}

impl Post {
    pub(crate) fn send(&mut self, to: u32, message: &Message<'_>) {
        Writer(self.batches.entry(to).or_default()).message(message);
    }

    /// The next parcel, and the agent that it is for.
    pub(crate) fn poll_parcel(&mut self) -> Option<(u32, Vec<u8>)> {
        if self.parcels.is_empty() {
            let (to, batch) = self.batches.pop_first()?;
            let mut pieces = batch.chunks(MAX_MESSAGE_BYTES - 1);
            while let Some(piece) = pieces.next() {
                let mark = if pieces.len() == 0 { LAST } else { MORE };
                self.parcels.push_back((to, [&[mark], piece].concat()));
            }
        }
        self.parcels.pop_front()
    }

    /// The batch that `parcel` completes, which is empty if more is to come.
    pub(crate) fn receive(&mut self, from: u32, parcel: &[u8]) -> Result<Vec<u8>, GarbledMessage> {
        let (&mark, piece) = parcel.split_first().ok_or(GarbledMessage)?;
        let mut batch = self.incomplete.remove(&from).unwrap_or_default();
        batch.extend(piece);
        match mark {
            LAST => Ok(batch),
            MORE => {
                self.incomplete.insert(from, batch);
                Ok(Vec::new())
            }
            _ => Err(GarbledMessage),
        }
    }
}
