//! Who needs whom, worked out from the samples of all ranks. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use muster_pmi_server::{RankSet, Waits};

use crate::node::note::{self, Processes};
use crate::node::{Sample, Samples};
use crate::roster::{Need, NeedKind, Peers, State, Wait};

/// The number of a job, and a rank in it.
pub(crate) type Process = (u32, u32);

/// No member leaves these before all have come. Of other collectives, a member that is not there
/// may as well have left.
const MEETINGS: [&str; 20] = [
    "MPI_Allgather",
    "MPI_Allgatherv",
    "MPI_Allreduce",
    "MPI_Alltoall",
    "MPI_Barrier",
    "MPI_Comm_disconnect",
    "MPI_Comm_split",
    "MPI_Comm_split_type",
    "MPI_File_close",
    "MPI_File_open",
    "MPI_File_set_view",
    "MPI_File_sync",
    "MPI_Reduce_scatter",
    "MPI_Reduce_scatter_block",
    "MPI_Win_allocate",
    "MPI_Win_allocate_shared",
    "MPI_Win_create",
    "MPI_Win_create_dynamic",
    "MPI_Win_fence",
    "MPI_Win_free",
];

pub(crate) struct Picture {
    pub samples: BTreeMap<Process, Sample>,
    /// For each rank, one for each thread that waits.
    pub waits: BTreeMap<Process, Vec<Wait>>,
    /// The job that has each world's id.
    jobs: BTreeMap<u64, u32>,
    barriers: BTreeMap<u32, Waits>,
}

/// A communicator's id, and a call.
type Collective<'a> = (u64, Option<&'a str>);

/// Ranks by their job. `None` is a job of another launcher, or one that is over.
type ByJob = BTreeMap<Option<u32>, Vec<std::ops::RangeInclusive<u32>>>;

impl Picture {
    pub fn new(answers: Vec<(u32, Samples)>) -> Self {
        let (mut samples, mut jobs) = (BTreeMap::new(), BTreeMap::new());
        let mut barriers = BTreeMap::<u32, Vec<u8>>::new();
        for (job, node) in answers {
            let told = node
                .ranks
                .iter()
                .filter_map(|it| Some(it.note.as_ref()?.world));
            jobs.extend(told.chain(node.world).map(|world| (world, job)));
            barriers.entry(job).or_default().extend(node.barriers);
            samples.extend(node.ranks.into_iter().map(|it| ((job, it.rank), it)));
        }
        let parse = |(job, bytes): (u32, Vec<u8>)| Some((job, Waits::parse(&bytes).ok()?));
        let mut picture = Self {
            samples,
            waits: BTreeMap::new(),
            jobs,
            barriers: barriers.into_iter().filter_map(parse).collect(),
        };
        picture.waits = picture.resolve();
        picture
    }

    pub fn have_all_ended(&self) -> bool {
        !self.samples.keys().any(|&it| self.is_alive(it))
    }

    pub fn is_alive(&self, process: Process) -> bool {
        (self.samples.get(&process)).is_some_and(|it| it.usage.state != State::Ended)
    }

    /// For ranks that all stand still: whether neither the network, the launcher nor a timer can
    /// end a wait. `departed` is the balance of the ranks that have ended.
    pub fn is_hopeless(&self, departed: i64) -> bool {
        let balance = (self.notes()).fold(departed, |sum, (_, it)| sum.wrapping_add(it.balance));
        let is_stuck = |(process, note): (Process, &note::Note)| {
            let has_input = note.waits.iter().any(|wait| wait.is_for_input);
            let mut receivers = self.by_job([&note.receivers]).into_iter();
            (!has_input || self.barrier_of(process).is_some())
                && receivers.all(|(job, runs)| {
                    let mut ranks = runs.into_iter().flatten();
                    job.is_some_and(|job| ranks.all(|rank| self.is_alive((job, rank))))
                })
        };
        balance == 0 && self.notes().all(is_stuck)
    }

    fn notes(&self) -> impl Iterator<Item = (Process, &note::Note)> {
        (self.samples.iter()).filter_map(|(&process, it)| Some((process, it.note.as_ref()?)))
    }

    /// If the rank is in a barrier of PMI, the members that have not arrived.
    fn barrier_of(&self, (job, rank): Process) -> Option<RankSet> {
        self.barriers.get(&job)?.waiting_for(rank)
    }

    fn resolve(&self) -> BTreeMap<Process, Vec<Wait>> {
        let absentees = self.absentees();
        let of_rank = |(&process, sample): (&Process, &Sample)| {
            let noted = sample.note.iter().flat_map(|note| &note.waits);
            let wait = |wait: &note::Wait| {
                let need = |need: &note::Need| {
                    let collective = collective_of(wait, need).and_then(|it| absentees.get(&it));
                    self.need(need, collective)
                };
                Wait {
                    call: wait.call.clone(),
                    needs: wait.needs.iter().map(need).collect(),
                }
            };
            let mut waits: Vec<Wait> = noted.clone().map(wait).collect();
            if let Some(missing) = self.barrier_of(process).filter(|_| self.is_alive(process)) {
                let at = noted.clone().position(|wait| wait.is_for_input);
                let at = at.unwrap_or_else(|| {
                    waits.push(Wait::default());
                    waits.len() - 1
                });
                waits[at].needs.push(Need {
                    kind: NeedKind::Barrier,
                    peers: listed([(Some(process.0), missing.ranges().collect())].into()),
                    is_any: false,
                    tag: None,
                    communicator: None,
                });
            }
            (process, waits)
        };
        self.samples.iter().map(of_rank).collect()
    }

    fn need(&self, need: &note::Need, absentees: Option<&Vec<Peers>>) -> Need {
        let communicator = need.communicator.as_ref();
        let members = communicator.filter(|_| need.is_any).map(|it| &it.members);
        let direct = || listed(self.by_job([members.unwrap_or(&need.peers)]));
        Need {
            kind: need.kind,
            peers: absentees.cloned().unwrap_or_else(direct),
            is_any: need.is_any,
            tag: need.tag,
            communicator: communicator.map(|it| match it.name.as_str() {
                "" => format!("communicator #{:04x}", it.id >> 48),
                name => name.replace(char::is_control, "?"),
            }),
        }
    }

    /// For each collective that ranks wait in, those that it needs and that are not in it.
    fn absentees(&self) -> BTreeMap<Collective<'_>, Vec<Peers>> {
        let mut present = BTreeMap::<Collective<'_>, BTreeMap<Process, &note::Need>>::new();
        for (process, note) in self.notes() {
            for wait in &note.waits {
                for need in &wait.needs {
                    if let Some(collective) = collective_of(wait, need) {
                        present.entry(collective).or_default().insert(process, need);
                    }
                }
            }
        }
        let absent = |call: Option<&str>, present: &BTreeMap<Process, &note::Need>| {
            let mut needed = Vec::from_iter(present.values().map(|need| &need.peers));
            if call.is_some_and(|call| MEETINGS.contains(&call)) {
                // The two sides of an intercommunicator differ in these.
                let members =
                    (present.values()).filter_map(|it| Some(&it.communicator.as_ref()?.members));
                needed.extend(BTreeSet::from_iter(members));
            }
            let mut absent = self.by_job(needed);
            for (&job, runs) in &mut absent {
                if let Some(job) = job {
                    let all = RankSet::from_iter(runs.drain(..));
                    let missing = all.iter().filter(|&it| !present.contains_key(&(job, it)));
                    runs.extend(missing.map(|rank| rank..=rank));
                }
            }
            Some(listed(absent)).filter(|absent| !absent.is_empty())
        };
        (present.iter())
            .filter_map(|(&collective, ranks)| Some((collective, absent(collective.1, ranks)?)))
            .collect()
    }

    fn by_job<'a>(&self, lists: impl IntoIterator<Item = &'a Processes>) -> ByJob {
        let mut jobs = ByJob::new();
        for (world, ranks) in lists.into_iter().flatten() {
            let is_possible = |set: &RankSet| set.last() < Some(muster_pmi_wire::limits::RANKS);
            let ranks = RankSet::parse(ranks)
                .filter(is_possible)
                .unwrap_or_default();
            let job = self.jobs.get(world).copied();
            jobs.entry(job).or_default().extend(ranks.ranges());
        }
        jobs
    }

    /// A path from rank to needed rank that comes round, or else one to a rank that has ended. Its
    /// last rank is repeated in the first case.
    pub fn chain(&self) -> Vec<Process> {
        let (mut walk_of, mut dead_end) = (BTreeMap::new(), Vec::new());
        for &start in self.samples.keys() {
            let (mut path, mut next) = (Vec::new(), Some(start));
            while let Some(process) = next.filter(|it| !walk_of.contains_key(it)) {
                walk_of.insert(process, (start, path.len()));
                path.push(process);
                next = self.first_needed_by(process);
                if let Some(gone) = next.filter(|&it| dead_end.is_empty() && !self.is_alive(it)) {
                    dead_end = [&path[..], &[gone]].concat();
                }
            }
            if let Some(&(_, at)) = next
                .and_then(|it| walk_of.get(&it))
                .filter(|it| it.0 == start)
            {
                return [&path[at..], &[path[at]]].concat();
            }
        }
        dead_end
    }

    /// A rank that will take any sender is not said to wait for itself, unless it is alone.
    fn first_needed_by(&self, process: Process) -> Option<Process> {
        let needs = self.waits.get(&process)?.iter().flat_map(|it| &it.needs);
        let needed = needs.flat_map(|need| &need.peers).filter_map(|peers| {
            let (job, ranks) = (peers.job?, RankSet::parse(&peers.ranks)?);
            let other = ranks.iter().find(|&rank| (job, rank) != process);
            Some((job, other.unwrap_or(process.1)))
        });
        needed.min_by_key(|&needed| needed == process)
    }
}

fn collective_of<'a>(wait: &'a note::Wait, need: &note::Need) -> Option<Collective<'a>> {
    let communicator = need.communicator.as_ref();
    let id = communicator
        .filter(|_| need.kind == NeedKind::Collective)?
        .id;
    Some((id, wait.call.as_deref()))
}

fn listed(jobs: ByJob) -> Vec<Peers> {
    let occupied = jobs.into_iter().filter(|(_, runs)| !runs.is_empty());
    let peers = occupied.map(|(job, runs)| Peers {
        job,
        ranks: RankSet::from_iter(runs).to_string(),
    });
    peers.collect()
}

#[cfg(test)]
pub(super) mod fixture {
    use muster_pmi_server::Stage;

    use super::*;
    use crate::roster::Usage;

    /// Of sleeping ranks with these notes.
    pub(crate) fn samples(notes: impl IntoIterator<Item = (u32, String)>) -> Samples {
        let sample = |(rank, note): (u32, String)| Sample {
            rank,
            usage: Usage::without_process(State::Sleeping),
            stage: Stage::Initialized,
            note: Some(serde_json::from_str(&note).unwrap()),
        };
        Samples {
            ranks: notes.into_iter().map(sample).collect(),
            barriers: Vec::new(),
            world: None,
        }
    }
}
