//! The table of what is measured.

use serde::Serialize;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const MB: usize = 1_000_000;

/// The mode of the rows that time a binary built for another MPI.
pub(crate) const WHOLE_RUN: &str = "whole run";

/// What a figure counts, which also says how to get and to compare it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub(crate) enum Unit {
    /// Timed from outside, from the launcher's start to its exit. The program prints all others.
    JobMilliseconds,
    Mebibytes,
    CpuPercent,
    Microseconds,
    MillionsPerSecond,
    GigabytesPerSecond,
    /// Counted by Callgrind.
    Instructions,
}

impl Unit {
    pub(crate) fn is_more_better(self) -> bool {
        matches!(self, Self::MillionsPerSecond | Self::GigabytesPerSecond)
    }

    /// A figure turned so that less is better.
    pub(crate) fn cost(self, figure: f64) -> f64 {
        if self.is_more_better() {
            figure.recip()
        } else {
            figure
        }
    }

    /// Whether jobs differ so little that one is enough.
    pub(crate) fn is_steady(self) -> bool {
        matches!(
            self,
            Self::Mebibytes | Self::CpuPercent | Self::Instructions
        )
    }

    /// Whether the figure is the speed of communication.
    pub(crate) fn is_traffic(self) -> bool {
        self == Self::Microseconds || self.is_more_better()
    }
}

impl From<Unit> for &str {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::JobMilliseconds => "ms",
            Unit::Mebibytes => "MiB",
            Unit::CpuPercent => "% CPU",
            Unit::Microseconds => "µs",
            Unit::MillionsPerSecond => "M/s",
            Unit::GigabytesPerSecond => "GB/s",
            Unit::Instructions => "instructions",
        }
    }
}

/// Where a job's ranks are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    OneNode,
    /// Two ranks that must talk through TCP: Muster's on two simulated nodes, a peer's by its settings.
    Tcp,
    /// Nodes that are processes of this machine, with so many ranks each.
    Simulated {
        per_node: usize,
    },
    /// One rank on each node of a test cluster, started through `ssh`.
    Ssh,
    /// One node, and `NP` in place of a launcher. The peer is Muster's own `mpiexec`.
    Launcherless,
}

impl Place {
    fn row_name(self, what: &str, ranks: usize) -> String {
        match self {
            Self::OneNode => format!("{what}, {ranks} ranks"),
            Self::Tcp => format!("TCP {what}, {ranks} nodes"),
            Self::Simulated { per_node } => {
                format!("{what}, {} nodes of {per_node} ranks", ranks / per_node)
            }
            Self::Launcherless => format!("launcherless {what}, NP={ranks}"),
            Self::Ssh => format!("ssh {what}, {ranks} nodes"),
        }
    }
}

/// Rows that differ only in message size and rank count.
struct Family {
    program: &'static str,
    mode: &'static str,
    unit: Unit,
    /// Empty if the size means nothing.
    bytes: &'static [usize],
    ranks: &'static [usize],
    place: Place,
    /// Given the size, whether a row is run without `--all`.
    is_headline: fn(usize) -> bool,
}

const fn family(
    program: &'static str,
    mode: &'static str,
    unit: Unit,
    bytes: &'static [usize],
    ranks: &'static [usize],
    is_headline: fn(usize) -> bool,
) -> Family {
    Family {
        program,
        mode,
        unit,
        bytes,
        ranks,
        place: Place::OneNode,
        is_headline,
    }
}

impl Family {
    const fn on(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

#[rustfmt::skip]
const FAMILIES: &[Family] = {
    use Unit::*;
    const SIZES: &[usize] = &[8, 64 * KIB, MIB];
    const RANKS: &[usize] = &[2, 8, 32];
    const FOURS: Place = Place::Simulated { per_node: 4 };
    &[
        family("hello",      "hello",      JobMilliseconds,    &[],                        &[2, 64],             |_| true),
        family("hello",      "hello",      JobMilliseconds,    &[],                        &[4],                 |_| true).on(Place::Launcherless),
        family("output",     "output",     JobMilliseconds,    &[50 * MB],                 &[4],                 |_| true),
        family("resources",  "memory",     Mebibytes,          &[],                        &[64, 128, 256, 512], |_| true),
        family("resources",  "idle",       CpuPercent,         &[],                        &[2],                 |_| true),
        family("pair",       "latency",    Microseconds,       &[8, KIB, 64 * KIB],        &[2],                 |_| true),
        family("pair",       "rate",       MillionsPerSecond,  &[8],                       &[2],                 |_| true),
        family("pair",       "bandwidth",  GigabytesPerSecond, &[64 * KIB, MIB, 16 * MIB], &[2],                 |_| true),
        family("pair",       "unexpected", Microseconds,       &[8],                       &[2],                 |_| false),
        family("pair",       "strided",    GigabytesPerSecond, &[MIB],                     &[2],                 |_| false),
        family("instructions", "counted-send", Instructions, &[], &[2], |_| false),
        family("instructions", "counted-recv", Instructions, &[], &[2], |_| false),
        family("instructions", "counted-isend", Instructions, &[], &[2], |_| false),
        family("instructions", "counted-irecv", Instructions, &[], &[2], |_| false),
        family("instructions", "counted-allreduce", Instructions, &[], &[2], |_| false),
        family("threads",    "thread-safe-latency", Microseconds, &[8],                    &[2],                 |_| true),
        family("threads",    "two-thread-latency",  Microseconds, &[8],                    &[2],                 |_| true),
        family("threads",    "two-thread-rate",     MillionsPerSecond, &[8],               &[2],                 |_| true),
        family("put",        "put",        Microseconds,       &[8],                       &[2],                 |_| true),
        family("put",        "put-created", Microseconds,       &[8],                       &[2],                 |_| true),
        family("put",        "puts",       GigabytesPerSecond, &[64 * KIB, MIB],           &[2],                 |bytes| bytes == MIB),
        family("put",        "puts-created", GigabytesPerSecond, &[64 * KIB, MIB],           &[2],                 |_| false),
        family("collective", "barrier",    Microseconds,       &[],                        RANKS,                |_| false),
        family("collective", "bcast",      Microseconds,       SIZES,                      RANKS,                |_| false),
        family("collective", "reduce",     Microseconds,       SIZES,                      RANKS,                |_| false),
        family("collective", "allreduce",  Microseconds,       SIZES,                      RANKS,                |bytes| bytes == 8),
        family("collective", "allgather",  Microseconds,       SIZES,                      RANKS,                |_| false),
        family("collective", "alltoall",   Microseconds,       SIZES,                      RANKS,                |_| false),
        family("file", "write-interleaved", GigabytesPerSecond, &[64, 4 * KIB],            &[2, 8],              |bytes| bytes == 64),
        family("file", "write-contiguous", GigabytesPerSecond, &[4 * MIB],                 &[2, 8],              |_| true),
        family("pair",       "latency",    Microseconds,       &[8, KIB, 64 * KIB],        &[2],                 |_| true).on(Place::Tcp),
        family("pair",       "bandwidth",  GigabytesPerSecond, &[64 * KIB, MIB],           &[2],                 |_| true).on(Place::Tcp),
        family("put",        "put",        Microseconds,       &[8],                       &[2],                 |_| false).on(Place::Tcp),
        family("put",        "puts",       GigabytesPerSecond, &[MIB],                     &[2],                 |_| false).on(Place::Tcp),
        family("hello",      "hello",      JobMilliseconds,    &[],                        &[64],                |_| true).on(FOURS),
        family("hello",      "hello",      JobMilliseconds,    &[],                        &[4],                 |_| true).on(Place::Ssh),
        family("collective", "barrier",    Microseconds,       &[],                        &[16],                |_| false).on(FOURS),
        family("collective", "bcast",      Microseconds,       SIZES,                      &[16],                |_| false).on(FOURS),
        family("collective", "reduce",     Microseconds,       SIZES,                      &[16],                |_| false).on(FOURS),
        family("collective", "allreduce",  Microseconds,       SIZES,                      &[16],                |_| false).on(FOURS),
        family("collective", "allgather",  Microseconds,       &[8, 64 * KIB],             &[16],                |_| false).on(FOURS),
        family("collective", "alltoall",   Microseconds,       &[8, 64 * KIB],             &[16],                |_| false).on(FOURS),
    ]
};

/// One line of the comparison.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// As the table shows it, such as `allreduce 8 B, 2 ranks`.
    pub name: String,
    /// Its source is `programs/PROGRAM.c`.
    pub program: &'static str,
    /// The size of its jobs.
    pub ranks: usize,
    pub(crate) place: Place,
    pub(crate) mode: &'static str,
    pub(crate) bytes: usize,
    pub(crate) unit: Unit,
    #[serde(skip)]
    pub(crate) is_headline: bool,
}

impl Row {
    /// The program's arguments, for a job that measures this long.
    pub fn arguments(&self, milliseconds: u16) -> [String; 3] {
        [
            self.mode.into(),
            self.bytes.to_string(),
            format!("{milliseconds}e-3"),
        ]
    }

    /// Whether one job runs both. Starting many ranks takes a peer longer than measuring a row,
    /// while jobs of two are kept short, so that all contenders meet the same cache distance.
    pub(crate) fn shares_job_with(&self, other: &Self) -> bool {
        let job = |row: &Self| (row.program, row.place, row.ranks);
        self.program == "collective" && self.ranks > 2 && job(self) == job(other)
    }

    /// Whether `programs/bare.h` can stand in for its calls.
    pub fn has_bare_twin(&self) -> bool {
        match self.mode {
            "latency" | "rate" | "bandwidth" => true,
            "barrier" => self.place == Place::OneNode,
            _ => false,
        }
    }

    /// The least data that a job has moved if it gave `figure` after measuring this long.
    pub(crate) fn bytes_moved(&self, figure: f64, milliseconds: u16) -> f64 {
        let seconds = f64::from(milliseconds) / 1e3;
        match self.unit {
            Unit::Microseconds => seconds / (figure / 1e6) * self.bytes as f64,
            Unit::MillionsPerSecond => seconds * figure * 1e6 * self.bytes as f64,
            Unit::GigabytesPerSecond => seconds * figure * 1e9,
            Unit::JobMilliseconds | Unit::Mebibytes | Unit::CpuPercent | Unit::Instructions => 0.0,
        }
    }
}

/// Every row that runs one of `programs/`, in the order of the table.
pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for &Family {
        program,
        mode,
        unit,
        bytes: sizes,
        ranks,
        place,
        is_headline,
    } in FAMILIES
    {
        for &bytes in if sizes.is_empty() { &[8] } else { sizes } {
            let size = match bytes {
                _ if sizes.is_empty() => String::new(),
                _ if bytes.is_multiple_of(MB) => format!(" {} MB each", bytes / MB),
                _ => format!(" {}", muster_bench_kit::bytes(bytes as u64)),
            };
            for &ranks in ranks {
                rows.push(Row {
                    name: place.row_name(&format!("{mode}{size}"), ranks),
                    place,
                    program,
                    ranks,
                    mode,
                    bytes,
                    unit,
                    is_headline: is_headline(bytes),
                });
            }
        }
    }
    rows
}
