//! How much of the largest cache is this rank's, so that what cannot stay there need not pass through.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use muster_mapping::CpuSet;

use super::{Job, Launcher, crowding};

/// Less than this is taken to fit, with no file read.
const SURELY_FITTING_BYTES: usize = 512 << 10;

/// Whether a rank that goes through so many bytes pushes the first out of its cache.
#[inline]
pub(crate) fn outgrows_cache(bytes: usize) -> bool {
    static SHARE: OnceLock<usize> = OnceLock::new();
    bytes > SURELY_FITTING_BYTES
        && bytes > *SHARE.get_or_init(|| find_share().unwrap_or(usize::MAX))
}

#[cold]
fn find_share() -> Option<usize> {
    let (job, cpu) = (Job::current()?, crowding::affinity(0).next()?);
    let caches = format!("/sys/devices/system/cpu/cpu{cpu}/cache");
    let cpus = crowding::cpus(job.launcher().and_then(Launcher::pid));
    share(Path::new(&caches), cpus, job.ranks_on_machine())
}

/// The ranks are taken to be spread over all the caches that the job's CPUs have.
fn share(caches: &Path, cpus: usize, ranks: usize) -> Option<usize> {
    let read = |index, name| fs::read_to_string(caches.join(format!("index{index}/{name}"))).ok();
    let (last, size) = (0..).map_while(|at| Some((at, read(at, "size")?))).last()?;
    let bytes = size.trim().strip_suffix('K')?.parse::<usize>().ok()? << 10;
    let sharers: CpuSet = read(last, "shared_cpu_list")?.trim().parse().ok()?;
    let instances = cpus.div_ceil(sharers.iter().count().max(1));
    // The rest is for what else passes through, such as the buffers between the ranks.
    Some(bytes / ranks.div_ceil(instances) / 4 * 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_shares_the_last_cache_with_those_beside_it() {
        let caches = tempfile::tempdir().unwrap();
        assert_eq!(share(caches.path(), 2, 2), None);
        for (index, size, cpus) in [(0, "32K\n", "0\n"), (1, "32768K\n", "0-7\n")] {
            let directory = caches.path().join(format!("index{index}"));
            fs::create_dir(&directory).unwrap();
            fs::write(directory.join("size"), size).unwrap();
            fs::write(directory.join("shared_cpu_list"), cpus).unwrap();
        }
        let kibibytes = |cpus, ranks| share(caches.path(), cpus, ranks).unwrap() >> 10;
        assert_eq!([kibibytes(96, 96), kibibytes(96, 4)], [3 << 10, 24 << 10]);
        assert_eq!([kibibytes(2, 2), kibibytes(2, 32)], [12 << 10, 768]);
    }
}
