//! Joins the pieces in which ranks send their reports.

use std::collections::HashMap;

/// A longer report is dropped.
const MAX_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub(crate) struct Reports {
    unfinished: HashMap<u32, String>,
    finished: HashMap<u32, String>,
}

impl Reports {
    /// A report replaces the rank's earlier one when its last piece has come.
    pub(crate) fn add(&mut self, rank: u32, piece: &str, is_last: bool) {
        let mut text = self.unfinished.remove(&rank).unwrap_or_default();
        if text.len() <= MAX_BYTES {
            text.push_str(piece);
        }
        if !is_last {
            self.unfinished.insert(rank, text);
        } else if text.len() <= MAX_BYTES {
            self.finished.insert(rank, text);
        }
    }

    pub(crate) fn take(&mut self, rank: u32) -> Option<String> {
        self.finished.remove(&rank)
    }
}
