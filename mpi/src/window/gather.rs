//! What ranks tell each other while a window is made.

use std::fmt::Display;

use crate::{Communicator, Result};

/// What every rank gave as `mine`.
pub(super) fn allgather<const N: usize>(
    comm: &Communicator,
    mine: [u64; N],
) -> Result<Vec<[u64; N]>> {
    let mine = mine.map(u64::to_le_bytes);
    let mut all = vec![mine; comm.size()];
    let bytes = all.as_flattened_mut().as_flattened_mut();
    comm.team().allgather_bytes(mine.as_flattened(), bytes)?;
    let words = |theirs: [[u8; 8]; N]| theirs.map(u64::from_le_bytes);
    Ok(all.into_iter().map(words).collect())
}

/// Why `rank` has failed, in its own words: any rank's error may be the one that the user sees.
/// All ranks of `comm` call this, each with its own failure if it has one.
#[cold]
pub(super) fn cause_on(
    comm: &Communicator,
    rank: usize,
    own: Option<&impl Display>,
) -> Result<String> {
    let (text, mut words) = (own.map_or(String::new(), ToString::to_string), [[0; 8]; 32]);
    let room = words.as_flattened_mut();
    let length = text.floor_char_boundary(room.len());
    room[..length].copy_from_slice(&text.as_bytes()[..length]);
    let theirs = allgather(comm, words.map(u64::from_le_bytes))?[rank].map(u64::to_le_bytes);
    let text = String::from_utf8_lossy(theirs.as_flattened());
    Ok(text.trim_end_matches('\0').into())
}
