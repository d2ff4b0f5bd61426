//! Keeps `NO_OVER` jobs that are bound to CPUs from all being bound to the first ones.

use muster_mapping::{Binding, CpuSet, Topology};

use super::{Posted, Space};

/// Binds ranks to CPUs that no other such job is bound to, and holds those. `None` if the binding
/// asks for others, or for more.
pub(crate) fn assign_apart(
    binding: &Binding,
    topology: &Topology,
    ranks: usize,
) -> Option<(Vec<CpuSet>, Vec<Posted>)> {
    let _lock = Space::REAL.lock();
    let pin = |cpu| Some((cpu, Space::REAL.take(&format!("pin/{cpu:x}")).ok()?));
    let mut free: Vec<(u32, Posted)> = topology.allowed().iter().filter_map(pin).collect();
    if free.len() < ranks * binding.map_by.cpus_per_rank.unwrap_or(1) as usize {
        return None;
    }
    let topology = Topology::of_this_machine(free.iter().map(|(cpu, _)| *cpu).collect());
    let sets = binding.assign(&topology, ranks).ok()?;
    free.retain(|&(cpu, _)| sets.iter().any(|set| set.contains(cpu)));
    Some((sets, free.into_iter().map(|(_, pin)| pin).collect()))
}
