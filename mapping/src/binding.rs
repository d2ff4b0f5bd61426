//! Picks the CPUs of each rank on a node.
//!
//! Ranks are dealt over *domains* (the objects of `--map-by`), and inside its domain each takes
//! the next *units* (the objects of `--bind-to`). Both wrap round when they run out.

use crate::{BindError, BindTo, CpuSet, Level, MapBy, Topology};

/// All that was asked about pinning ranks.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Binding {
    pub map_by: MapBy,
    pub bind_to: Option<BindTo>,
    /// Gives consecutive ranks to each domain, in place of one rank to each in turn.
    pub fill: bool,
}

impl Binding {
    /// The level whose objects count as CPUs.
    pub fn cpu_level(&self) -> Level {
        match self.map_by.count_hwthreads || self.map_by.level == Some(Level::HwThread) {
            true => Level::HwThread,
            false => Level::Core,
        }
    }

    /// Whether ranks get CPUs of their own. They do only if that was asked for.
    pub fn pins(&self) -> bool {
        match &self.bind_to {
            Some(bind_to) => *bind_to != BindTo::Nothing,
            None => self.map_by.level.is_some() || self.map_by.cpus_per_rank.is_some(),
        }
    }

    /// The CPUs of each of a node's `ranks`, never outside those that `topology` allows.
    pub fn assign(&self, topology: &Topology, ranks: usize) -> Result<Vec<CpuSet>, BindError> {
        let width = self.map_by.cpus_per_rank;
        let (unit, width) = match (&self.bind_to, self.map_by.level) {
            (Some(BindTo::Listed(sets)), _) => {
                sets.iter()
                    .try_for_each(|set| topology.check_allowed(set))?;
                return Ok(sets.iter().cycle().take(ranks).cloned().collect());
            }
            (Some(BindTo::Objects { level, count }), _) => (*level, count.or(width)),
            (None, _) if width.is_some() => (self.cpu_level(), width),
            (None, Some(level)) => (level, None),
            (Some(BindTo::Nothing), _) | (None, None) => (Level::Machine, None),
        };
        self.deal(topology, ranks, unit, width.unwrap_or(1) as usize)
    }

    fn deal(
        &self,
        topology: &Topology,
        ranks: usize,
        unit: Level,
        width: usize,
    ) -> Result<Vec<CpuSet>, BindError> {
        // `core:PE=4` cannot mean four cores inside one.
        let domain = self
            .map_by
            .level
            .filter(|&level| width == 1 || level > unit);
        let domain = domain.unwrap_or(Level::Machine);
        let units = topology.objects(unit)?;
        let mut domains = Vec::new();
        for cpus in topology.objects(domain)? {
            let inside: Vec<&CpuSet> = units.iter().filter(|unit| unit.overlaps(&cpus)).collect();
            if inside.len() < width {
                return Err(BindError::TooFew {
                    wanted: width,
                    unit: unit.name(),
                    present: inside.len(),
                    domain: domain.name(),
                });
            }
            domains.push(inside.into_iter().cycle());
        }
        let run = self.map_by.per_object.unwrap_or(1) as usize;
        let mut order: Vec<usize> = (0..ranks).map(|rank| rank / run % domains.len()).collect();
        if self.fill {
            order.sort_unstable();
        }
        let take = |domain: usize| {
            let units = domains[domain].by_ref().take(width);
            units.flat_map(CpuSet::iter).collect()
        };
        Ok(order.into_iter().map(take).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Binds on two sockets of two cores, where CPUs `n` and `n + 4` share a core.
    fn bind(allowed: &str, map_by: &str, bind_to: &str, ranks: usize) -> Result<String, String> {
        let sysfs = tempfile::tempdir().unwrap();
        for cpu in 0..8 {
            let core = format!("{},{}\n", cpu % 4, cpu % 4 + 4);
            let socket = ["0-1,4-5\n", "2-3,6-7\n"][cpu % 4 / 2];
            for (file, text) in [
                ("topology/thread_siblings_list", &*core),
                ("topology/core_siblings_list", socket),
                ("cache/index0/level", "1\n"),
                ("cache/index0/shared_cpu_list", &core),
                ("cache/index1/level", "3\n"),
                ("cache/index1/shared_cpu_list", socket),
                ("node0/cpulist", socket),
            ] {
                let path = sysfs.path().join(format!("cpu{cpu}/{file}"));
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        }
        let binding = Binding {
            map_by: map_by.trim_end_matches(" fill").parse()?,
            bind_to: (!bind_to.is_empty()).then(|| bind_to.parse().unwrap()),
            fill: map_by.ends_with(" fill"),
        };
        let topology = Topology::under(sysfs.path(), allowed.parse()?);
        let sets = binding
            .assign(&topology, ranks)
            .map_err(|e| e.to_string())?;
        Ok(sets
            .iter()
            .map(CpuSet::to_string)
            .collect::<Vec<_>>()
            .join(" "))
    }

    #[test]
    fn ranks_take_units_inside_their_domains() {
        for (map_by, bind_to, ranks, expected) in [
            ("", "core", 5, "0,4 1,5 2,6 3,7 0,4"),
            ("", "hwthread", 3, "0 4 1"),
            ("core", "hwthread", 5, "0 1 2 3 4"),
            ("socket", "core", 4, "0,4 2,6 1,5 3,7"),
            ("socket fill", "core", 3, "0,4 1,5 2,6"),
            ("ppr:2:socket", "hwthread", 4, "0 4 2 6"),
            ("numa", "", 2, "0-1,4-5 2-3,6-7"),
            ("core", "l3cache", 3, "0-1,4-5 0-1,4-5 2-3,6-7"),
            ("core:pe=2", "", 2, "0-1,4-5 2-3,6-7"),
            ("slot:pe=3:hwtcpus", "", 2, "0-1,4 2,5-6"),
            ("", "core:2", 1, "0-1,4-5"),
            ("", "user:3,0+5", 3, "3 0,5 3"),
            ("socket", "none", 1, "0-7"),
        ] {
            let sets = bind("0-7", map_by, bind_to, ranks);
            assert_eq!(sets.unwrap(), expected, "{map_by} / {bind_to}");
        }
    }

    #[test]
    fn no_rank_is_bound_outside_the_allowed_cpus() {
        assert_eq!(bind("1,5-6", "", "core", 3).unwrap(), "1,5 6 1,5");
        assert_eq!(
            bind("1,5-6", "", "user:0", 1).unwrap_err(),
            "cannot bind to CPUs 0: this job may use only 1,5-6"
        );
    }

    #[test]
    fn hardware_that_is_not_there_is_refused() {
        assert!(
            bind("0-7", "", "l2cache", 1)
                .unwrap_err()
                .contains("reports none")
        );
        assert!(
            bind("0-7", "socket:pe=3", "", 1)
                .unwrap_err()
                .contains("the socket has 2")
        );
    }
}
