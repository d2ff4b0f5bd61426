//! The hardware that a process is bound to (MPI-5.0 sections 7.4.2 and 9.1.2).

use std::ffi::OsStr;
use std::fs;

use muster_mapping::{CpuSet, Level, Topology};

use crate::Info;
use crate::job::affinity;

/// The standard wants a provider's name before a resource's, and programs know these.
const PROVIDER: &str = "hwloc://";

/// From the largest to the smallest on most machines. The first name is the one that is reported.
const RESOURCES: [(Level, &[&str]); 7] = [
    (Level::Socket, &["Package", "Socket"]),
    (Level::Numa, &["NUMANode", "NUMA"]),
    (Level::Cache(3), &["L3Cache", "L3dCache", "L3uCache"]),
    (Level::Cache(2), &["L2Cache", "L2dCache", "L2uCache"]),
    (Level::Core, &["Core"]),
    (Level::Cache(1), &["L1Cache", "L1dCache", "L1uCache"]),
    (Level::HwThread, &["PU", "HWThread"]),
];

const NODE: &str = "mpi_shared_memory";

/// A kind of hardware that processes can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource(Option<usize>);

impl Resource {
    /// A whole machine.
    pub(crate) const NODE: Self = Self(None);

    /// The resource for a value of the info key `mpi_hw_resource_type`, if there is one.
    pub fn named(name: &OsStr) -> Option<Self> {
        let name = name.to_str()?;
        let bare = name.strip_prefix(PROVIDER).unwrap_or(name);
        if name == NODE || bare.eq_ignore_ascii_case("Machine") {
            return Some(Self::NODE);
        }
        let is_it = |known: &&str| known.eq_ignore_ascii_case(bare);
        let index = (RESOURCES.iter()).position(|(_, names)| names.iter().any(is_it))?;
        Some(Self(Some(index)))
    }

    /// A name that [`Resource::named`] knows.
    pub fn name(self) -> String {
        self.0.map_or(NODE.into(), |index| {
            format!("{PROVIDER}{}", RESOURCES[index].1[0])
        })
    }
}

/// Where on its node a process may run.
pub(crate) struct Seat {
    first_cpu: u32,
    /// By resource: the CPUs of the instance that has `first_cpu`, if the machine has any, and
    /// whether the process is confined to it.
    instances: [Option<(CpuSet, bool)>; RESOURCES.len()],
}

impl Seat {
    /// All the CPUs that any thread of this process may use now.
    pub fn current() -> Self {
        let threads = fs::read_dir("/proc/self/task").into_iter().flatten();
        let threads = threads.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let binding: CpuSet = threads.chain([0]).flat_map(affinity).collect();
        let online = fs::read_to_string("/sys/devices/system/cpu/online").ok();
        let online = online.and_then(|list| list.parse().ok());
        let topology = Topology::of_this_machine(online.unwrap_or_else(|| binding.clone()));
        Self::of(&binding, |cpu, level| topology.object_of(cpu, level))
    }

    fn of(binding: &CpuSet, object_of: impl Fn(u32, Level) -> Option<CpuSet>) -> Self {
        let first_cpu = binding.iter().next().unwrap_or_default();
        let instances = RESOURCES.map(|(level, _)| {
            let cpus = object_of(first_cpu, level)?;
            let is_confined = binding.is_within(&cpus);
            Some((cpus, is_confined))
        });
        Self {
            first_cpu,
            instances,
        }
    }

    fn instance(&self, index: usize) -> Option<&CpuSet> {
        let (cpus, is_confined) = self.instances[index].as_ref()?;
        is_confined.then_some(cpus)
    }

    /// What others need for [`Seat::shares`]: a CPU, and a bit for each resource that confines.
    pub fn summary(&self) -> i32 {
        let confining = (0..RESOURCES.len()).filter(|&index| self.instance(index).is_some());
        confining.fold((self.first_cpu as i32) << RESOURCES.len(), |bits, index| {
            bits | 1 << index
        })
    }

    /// Whether this process and another of its node are confined to one instance of `resource`.
    pub fn shares(&self, resource: Resource, summary: i32) -> bool {
        resource.0.is_none_or(|index| {
            let cpu = (summary >> RESOURCES.len()) as u32;
            summary & 1 << index != 0 && self.instance(index).is_some_and(|it| it.contains(cpu))
        })
    }

    /// The resources that confine this process, the largest first. Which of a NUMA node, a package
    /// and a cache is the larger depends on the machine.
    pub fn resources(&self) -> impl Iterator<Item = Resource> {
        let size = |index| Some((self.instance(index)?.iter().count(), index));
        let mut sizes: Vec<_> = (0..RESOURCES.len()).filter_map(size).collect();
        sizes.sort_by_key(|&(cpus, _)| std::cmp::Reverse(cpus));
        let finer = sizes.into_iter().map(|(_, index)| Resource(Some(index)));
        [Resource::NODE].into_iter().chain(finer)
    }
}

/// `MPI_Get_hw_resource_info`: whether this process is confined to one of each kind of hardware.
pub fn hardware_info() -> Info {
    let mut pairs = vec![(format!("{PROVIDER}Machine"), true)];
    for (index, instance) in Seat::current().instances.into_iter().enumerate() {
        pairs.extend(instance.map(|(_, is_confined)| (Resource(Some(index)).name(), is_confined)));
    }
    Info::of(pairs.iter().map(|(key, it)| (key.as_str(), it.to_string())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two packages, each with one L3 cache over two NUMA nodes of two cores of two threads.
    fn seat(binding: &str) -> Seat {
        Seat::of(&binding.parse().unwrap(), |cpu, level| {
            let size = match level {
                Level::Socket | Level::Cache(3) => 8,
                Level::Numa => 4,
                Level::Core | Level::Cache(1) => 2,
                Level::HwThread => 1,
                _ => return None,
            };
            Some((cpu / size * size..(cpu / size + 1) * size).collect())
        })
    }

    fn shared(one: &str, other: &str) -> Vec<String> {
        let (one, summary) = (seat(one), seat(other).summary());
        let shared = one.resources().filter(|it| one.shares(*it, summary));
        let names = shared.skip(1).map(|it| it.name().replace(PROVIDER, ""));
        names.collect()
    }

    #[test]
    fn processes_share_what_confines_both_from_the_largest_down() {
        let all = ["Package", "L3Cache", "NUMANode", "Core", "L1Cache", "PU"];
        assert_eq!(shared("9", "9"), all);
        assert_eq!(shared("9", "8-9"), all[..5]);
        assert_eq!(shared("8-9", "10"), all[..3]);
        assert_eq!(shared("8", "8-15"), all[..2]);
        assert_eq!(shared("7", "8"), all[..0]);
        assert_eq!(shared("7-8", "7-8"), all[..0]);
    }
}
