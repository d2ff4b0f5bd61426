//! Every setting. `docs/settings.md` is generated from here.

use crate::{Kind, Setting};

pub const HOSTFILE: Setting = Setting {
    name: "hostfile",
    variable: "MUSTER_HOSTFILE",
    foreign_variable: Some("HYDRA_HOST_FILE"),
    has_flag: true,
    kind: Kind::Path,
    default: None,
    help: "The file that lists the hosts and their slots.",
};

pub const TIMEOUT: Setting = Setting {
    name: "timeout",
    variable: "MUSTER_TIMEOUT",
    foreign_variable: Some("MPIEXEC_TIMEOUT"),
    has_flag: true,
    kind: Kind::Seconds,
    default: Some("0"),
    help: "End the job with status 124 after this long; 0 means never.",
};

pub const GRACE_PERIOD: Setting = Setting {
    name: "grace-period",
    variable: "MUSTER_GRACE_PERIOD",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Seconds,
    default: Some("3"),
    help: "How long ranks may take to end, after a signal or the time limit, before they are killed.",
};

pub const DEADLOCK: Setting = Setting {
    name: "deadlock",
    variable: "MUSTER_DEADLOCK",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["report", "end", "ignore"]),
    default: Some("report"),
    help: "When every rank waits and nothing is in flight: `report` who waits for whom, also `end` \
           the job with status 123, or `ignore` it.",
};

pub const BIND_TO: Setting = Setting {
    name: "bind-to",
    variable: "MUSTER_BIND_TO",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Text,
    default: None,
    help: "Pin each rank to a `hwthread`, `core`, `l1cache`, `l2cache`, `l3cache`, `numa` domain \
           or `socket`, or to `none`.",
};

pub const RANK_VARIABLES: Setting = Setting {
    name: "rank-variables",
    variable: "MUSTER_RANK_VARIABLES",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["all", "mpich"]),
    default: Some("all"),
    help: "With `mpich`, ranks get no `OMPI_COMM_WORLD_*` variables, which some programs take \
           as proof of Open MPI.",
};

pub const INITIAL_ERRHANDLER: Setting = Setting {
    name: "initial-errhandler",
    variable: "MUSTER_INITIAL_ERRHANDLER",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&[
        "mpi_errors_are_fatal",
        "mpi_errors_abort",
        "mpi_errors_return",
    ]),
    default: Some("mpi_errors_are_fatal"),
    help: "The error handler that a program on Muster's library starts with.",
};

pub const CHECK: Setting = Setting {
    name: "check",
    variable: "MUSTER_CHECK",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["on", "off"]),
    default: Some("off"),
    help: "Have the ranks compare each collective before it runs, and name any mismatch of call, \
           root, operation, size or type. The flag takes no value.",
};

pub const USE_MPI: Setting = Setting {
    name: "use-mpi",
    variable: "MUSTER_USE_MPI",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::ChoiceOrPath(&["auto", "own", "muster"]),
    default: Some("auto"),
    help: "The MPI library that programs run on. With `auto` they keep their own where the loader \
           finds it, and else run on Muster. A path names the `mpicc` of another MPI.",
};

pub const LAUNCHER: Setting = Setting {
    name: "launcher",
    variable: "MUSTER_LAUNCHER",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["ssh", "libssh2", "fork", "slurm", "pbs", "lsf", "sge"]),
    default: None,
    help: "How other nodes are reached. The default is the scheduler's way inside a batch job, and \
           else `ssh`. `fork` simulates each listed host on this machine.",
};

pub const LAUNCHER_EXEC: Setting = Setting {
    name: "launcher-exec",
    variable: "MUSTER_LAUNCHER_EXEC",
    foreign_variable: Some("HYDRA_LAUNCHER_EXEC"),
    has_flag: true,
    kind: Kind::Text,
    default: None,
    help: "The remote shell program, in place of the launcher's usual one.",
};

pub const LAUNCHER_ARGS: Setting = Setting {
    name: "launcher-args",
    variable: "MUSTER_LAUNCHER_ARGS",
    foreign_variable: Some("HYDRA_LAUNCHER_EXTRA_ARGS"),
    has_flag: true,
    kind: Kind::Text,
    default: None,
    help: "More arguments for the remote shell, split at spaces outside quotes.",
};

pub const PREFIX: Setting = Setting {
    name: "prefix",
    variable: "MUSTER_PREFIX",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Path,
    default: None,
    help: "Where Muster is installed on other nodes: they run its `bin/mpiexec`. By default, they \
           run the path that was started here.",
};

pub const FAN_OUT: Setting = Setting {
    name: "fan-out",
    variable: "MUSTER_FAN_OUT",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Text,
    default: Some("32"),
    help: "The most nodes that one node logs in to. With more, they start each other as a tree.",
};

pub const NETWORK: Setting = Setting {
    name: "network",
    variable: "MUSTER_NETWORK",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["tcp", "ofi"]),
    default: Some("tcp"),
    help: "How ranks on different nodes talk: over TCP, or through libfabric.",
};

pub const NODE_AWARE: Setting = Setting {
    name: "node-aware",
    variable: "MUSTER_NODE_AWARE",
    foreign_variable: None,
    has_flag: false,
    kind: Kind::Choice(&["auto", "off", "2step", "3step"]),
    default: Some("auto"),
    help: "Whether alltoall and the neighbourhood collectives bundle their messages between nodes: \
           into one for each rank and node, or into one for each pair of nodes.",
};

pub const INTERFACE: Setting = Setting {
    name: "interface",
    variable: "MUSTER_INTERFACE",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Text,
    default: None,
    help: "The network interfaces to use, as names or subnets such as `eth0,10.1.0.0/16`; after a \
           leading `^`, those to avoid. By default, any that reaches the peer.",
};

pub const NETWORK_TIMEOUT: Setting = Setting {
    name: "network-timeout",
    variable: "MUSTER_NETWORK_TIMEOUT",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Seconds,
    default: Some("30"),
    help: "How long another node may stay silent before the job fails; 0 means for ever.",
};

pub const BUFFER_LIMIT: Setting = Setting {
    name: "buffer-limit",
    variable: "MUSTER_BUFFER_LIMIT",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Mebibytes,
    default: Some("256"),
    help: "How much a rank keeps of messages that have come before their receives. Beyond that, \
           sends to it wait until they are received.",
};

/// Compression leaves data of up to so many bytes alone.
pub const LONGEST_UNCOMPRESSED: usize = 64 << 10;

pub const COMPRESS: Setting = Setting {
    name: "compress",
    variable: "MUSTER_COMPRESS",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Compression,
    default: Some("off"),
    help: "How messages of more than 64 KiB are compressed between nodes. `zfp` and `sz` change \
           `float` and `double` values.",
};

pub const COMPRESS_ON_NODE: Setting = Setting {
    name: "compress-on-node",
    variable: "MUSTER_COMPRESS_ON_NODE",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["on", "off"]),
    default: Some("off"),
    help: "Whether compression also applies within a node. That is slower, and serves to try its \
           effect on a program's results.",
};

pub const SURVEY_TIMEOUT: Setting = Setting {
    name: "survey-timeout",
    variable: "MUSTER_SURVEY_TIMEOUT",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Seconds,
    default: Some("5"),
    help: "How long a node may take to tell its load before a job map counts it as down; 0 means \
           for ever.",
};

pub const QUEUE_DIR: Setting = Setting {
    name: "queue-dir",
    variable: "MUSTER_QUEUE_DIR",
    foreign_variable: None,
    has_flag: false,
    kind: Kind::Path,
    default: None,
    help: "Where `muster at` keeps jobs and their output. By default, `muster/queue` in \
           `$XDG_STATE_HOME` or else in `~/.local/state`.",
};

pub const STAND_INS: Setting = Setting {
    name: "stand-ins",
    variable: "MUSTER_STAND_INS",
    foreign_variable: None,
    has_flag: true,
    kind: Kind::Choice(&["on", "off"]),
    default: None,
    help: "Whether plain `ps` and `kill` on this machine reach the ranks on others. The default is \
           `on` for a program that is started with no launcher, and `off` for `mpiexec`.",
};

pub const CONNECT_TIMEOUT: Setting = Setting {
    name: "connect-timeout",
    variable: "MUSTER_CONNECT_TIMEOUT",
    foreign_variable: Some("MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT"),
    has_flag: false,
    kind: Kind::Seconds,
    default: Some("180"),
    help: "How long `MPI_Comm_connect` waits for an open port to accept; 0 means for ever.",
};

pub const NAME_DIR: Setting = Setting {
    name: "name-dir",
    variable: "MUSTER_NAME_DIR",
    foreign_variable: None,
    has_flag: false,
    kind: Kind::Path,
    default: None,
    help: "Where jobs find each other's published service names. By default, \
           `~/.cache/muster/names`.",
};

pub const PMIX_LIBRARY: Setting = Setting {
    name: "pmix-library",
    variable: "MUSTER_PMIX_LIBRARY",
    foreign_variable: None,
    has_flag: false,
    kind: Kind::Path,
    default: None,
    help: "The libpmix to load for a job that needs PMIx. By default, the one that the other MPI \
           or its launcher uses, or else the system's `libpmix.so.2`.",
};

pub const CC: Setting = Setting {
    name: "cc",
    variable: "MUSTER_CC",
    foreign_variable: Some("MPICH_CC"),
    has_flag: false,
    kind: Kind::Text,
    default: Some("cc"),
    help: "The compiler that `mpicc` runs.",
};

pub const CXX: Setting = Setting {
    name: "cxx",
    variable: "MUSTER_CXX",
    foreign_variable: Some("MPICH_CXX"),
    has_flag: false,
    kind: Kind::Text,
    default: Some("c++"),
    help: "The compiler that `mpicxx` runs.",
};

pub const FC: Setting = Setting {
    name: "fc",
    variable: "MUSTER_FC",
    foreign_variable: Some("MPICH_FC"),
    has_flag: false,
    kind: Kind::Text,
    default: Some("gfortran"),
    help: "The compiler that `mpifort` runs.",
};

pub const SETTINGS: &[&Setting] = &[
    &HOSTFILE,
    &TIMEOUT,
    &GRACE_PERIOD,
    &DEADLOCK,
    &BIND_TO,
    &RANK_VARIABLES,
    &INITIAL_ERRHANDLER,
    &CHECK,
    &USE_MPI,
    &LAUNCHER,
    &LAUNCHER_EXEC,
    &LAUNCHER_ARGS,
    &PREFIX,
    &FAN_OUT,
    &NETWORK,
    &NODE_AWARE,
    &INTERFACE,
    &NETWORK_TIMEOUT,
    &BUFFER_LIMIT,
    &COMPRESS,
    &COMPRESS_ON_NODE,
    &SURVEY_TIMEOUT,
    &QUEUE_DIR,
    &STAND_INS,
    &CONNECT_TIMEOUT,
    &NAME_DIR,
    &PMIX_LIBRARY,
    &CC,
    &CXX,
    &FC,
];

/// Names the one settings file to read, in place of the usual ones.
pub(crate) const CONFIG_VARIABLE: &str = "MUSTER_CONFIG";

/// Muster sets these two for its own commands: the CPUs that are held for a job, and the job-map
/// variables that a surrounding job's flags overruled.
pub const RESERVATION_VARIABLE: &str = "MUSTER_RESERVATION";
pub const OVERRULED_VARIABLE: &str = "MUSTER_OVERRULED";

/// `mpiexec` sets this for the library that guides a rank's loader to an adapter.
pub const LOADER_VARIABLE: &str = "MUSTER_LOADER";

/// `mpiexec --profile` sets this for the library that records a rank's calls.
pub const PROFILE_VARIABLE: &str = "MUSTER_PROFILE_RECORD";

/// The variables that are Muster's own, and no misspelt settings.
pub(crate) const INTERNAL_VARIABLES: &[&str] = &[
    RESERVATION_VARIABLE,
    OVERRULED_VARIABLE,
    LOADER_VARIABLE,
    PROFILE_VARIABLE,
];

/// The format of `muster.toml` that this version reads.
#[cfg(any(feature = "file", test))]
pub(crate) const FILE_VERSION: &str = "1";
