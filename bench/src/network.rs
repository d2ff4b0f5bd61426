//! What the rows across nodes need: hosts for `ssh`, and proof that data went through TCP.

use std::fs;

use anyhow::{Context, Result, ensure};
use support::cluster::{Cluster, Options};

use crate::Row;
use crate::rows::Place;

/// Starts the hosts for the `ssh` rows. If this machine cannot, they give way to a note.
pub(crate) fn cluster_for(rows: &mut Vec<Row>, notes: &mut Vec<String>) -> Option<Cluster> {
    let over_ssh = rows.iter().filter(|row| row.place == Place::Ssh);
    let options = Options {
        nodes: over_ssh.map(|row| row.ranks).max()?,
        ..Options::default()
    };
    let Some(obstacle) = options.obstacle() else {
        return Some(Cluster::start(options));
    };
    rows.retain(|row| row.place != Place::Ssh);
    notes.push(format!("**Launch over ssh was not compared:** {obstacle}."));
    None
}

/// The bytes that the loopback interface has carried so far.
pub(crate) fn loopback_bytes() -> Result<u64> {
    let table = fs::read_to_string("/proc/net/dev").context("cannot read /proc/net/dev")?;
    let counters = table.lines().find_map(|it| it.trim().strip_prefix("lo:"));
    let received = counters.and_then(|it| it.split_whitespace().next()?.parse().ok());
    received.context("/proc/net/dev has no counter for lo")
}

/// Catches an MPI that has found a way round the network.
pub(crate) fn check_carried(carried: u64, moved: f64) -> Result<()> {
    ensure!(
        carried as f64 >= moved,
        "it did not use TCP: it moved {moved:.0} bytes or more, and the loopback interface {carried}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_counts_only_if_the_loopback_carried_its_data() {
        // In 200 ms: 40,000 messages of 1 KiB, and 4 GB/s.
        for (name, figure, bytes) in [
            ("TCP latency 1 KiB, 2 nodes", 5.0, 40_960_000),
            ("TCP bandwidth 1 MiB, 2 nodes", 4.0, 800_000_000),
        ] {
            let row = crate::rows().into_iter().find(|row| row.name == name);
            let moved = row.unwrap().bytes_moved(figure, 200);
            assert!(check_carried(bytes + 1, moved).is_ok());
            assert!(check_carried(bytes - 1, moved).is_err());
        }
    }
}
