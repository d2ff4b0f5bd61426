//! How many times better than the best peer Muster aims to be.

use crate::Row;
use crate::rows::{Place, WHOLE_RUN};

pub(crate) fn target(row: &Row) -> Option<f64> {
    let is_collective = row.program == "collective";
    Some(match (row.place, row.mode) {
        (Place::OneNode, "hello") if row.ranks == 2 => 15.0,
        (Place::OneNode, "hello") => 25.0,
        (Place::OneNode, WHOLE_RUN) => 1.0,
        (Place::OneNode, "output") => 1.5,
        (Place::OneNode, "memory") if row.ranks == 64 => 5.0,
        (Place::OneNode, "latency") => 1.2,
        (Place::OneNode, "rate") => 2.0,
        (Place::OneNode, "bandwidth") => 1.3,
        (Place::OneNode, "unexpected" | "strided" | "put") => 1.1,
        (Place::OneNode, _) if is_collective && row.ranks == 2 => 1.2,
        (Place::OneNode, _) if is_collective && row.bytes <= 64 << 10 => 2.0,
        (Place::OneNode, _) if is_collective => 1.3,
        (Place::Tcp, "latency" | "bandwidth") => 1.0,
        (Place::Simulated { .. }, _) if is_collective => 1.5,
        _ => return None,
    })
}
