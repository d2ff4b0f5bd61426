//! Refuses buffers that do not fit. The kernel would kill a rank, and say nothing to the user.

use std::fs;

use crate::mpi::{self, Comm};
use crate::{Error, Result};

/// `bytes` is what this rank is about to take, and `help` how to take less. It is collective.
pub fn check_memory(world: &Comm, bytes: u64, help: &str) -> Result<()> {
    let host = mpi::processor_name();
    // Simulated nodes differ in name, and share one machine's memory.
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    let machine = boot.unwrap_or_else(|_| host.clone());
    let needs = world.allgather_values(&(machine.clone(), bytes));
    let here = needs.iter().filter(|it| it.0 == machine);
    let needed = here.map(|it| it.1).sum::<u64>() >> 20;
    if let Some(free) = available_mebibytes().filter(|&free| needed > free) {
        return Err(Error::Input(format!(
            "the buffers on {host} take {needed} MiB, and {free} MiB are available\nhelp: {help}"
        )));
    }
    // No rank takes its share before all have looked.
    world.barrier();
    Ok(())
}

fn available_mebibytes() -> Option<u64> {
    let facts = fs::read_to_string("/proc/meminfo").ok()?;
    let mut lines = facts.lines();
    let line = lines.find_map(|it| it.strip_prefix("MemAvailable:"))?;
    let kib: u64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kib >> 10)
}
