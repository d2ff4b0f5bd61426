//! The ways to run each MPI, among which it does its best.

use crate::Row;
use crate::rows::{Place, Unit};

pub(crate) const MUSTER: &str = "Muster";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Library {
    Muster,
    Mpich,
    OpenMpi,
    Intel,
}

/// One way to run an MPI.
pub(crate) struct Setting {
    pub(crate) name: &'static str,
    pub(crate) library: Library,
    pub(crate) flags: &'static str,
    pub(crate) variables: &'static [(&'static str, &'static str)],
    pub(crate) crawls_when_oversubscribed: bool,
    /// Whether it is meant for a row.
    pub(crate) enters: fn(&Row) -> bool,
}

const fn setting(name: &'static str, library: Library, flags: &'static str) -> Setting {
    Setting {
        name,
        library,
        flags,
        variables: &[],
        crawls_when_oversubscribed: false,
        enters: |row| row.place == Place::OneNode,
    }
}

/// Of the peers, only MPICH is run on simulated nodes.
const fn on_tcp(name: &'static str, library: Library, flags: &'static str) -> Setting {
    Setting {
        enters: match library {
            Library::Mpich => |row| matches!(row.place, Place::Tcp | Place::Simulated { .. }),
            _ => |row| row.place == Place::Tcp,
        },
        ..setting(name, library, flags)
    }
}

pub(crate) const MPICH_THROTTLE: &[(&str, &str)] = &[
    ("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1"),
    ("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1"),
];

pub(crate) const MPICH_ON_UCX: &[(&str, &str)] =
    &[("UCX_TLS", "tcp,self"), ("UCX_NET_DEVICES", "lo")];

pub(crate) const MPICH_ON_OFI: &[(&str, &str)] = &[
    ("MPIR_CVAR_CH4_NETMOD", "ofi"),
    ("FI_PROVIDER", "tcp"),
    ("FI_TCP_IFACE", "lo"),
];

pub(crate) const SETTINGS: &[Setting] = &[
    Setting {
        enters: |_| true,
        ..setting(MUSTER, Library::Muster, "")
    },
    Setting {
        enters: |row| row.place == Place::Launcherless,
        ..setting("Muster's mpiexec", Library::Muster, "")
    },
    Setting {
        crawls_when_oversubscribed: true,
        enters: |row| {
            row.place == Place::OneNode
                || (row.unit == Unit::JobMilliseconds && row.place != Place::Launcherless)
        },
        ..setting("MPICH", Library::Mpich, "")
    },
    Setting {
        variables: MPICH_THROTTLE,
        ..setting("MPICH, throttled", Library::Mpich, "")
    },
    Setting {
        variables: MPICH_ON_UCX,
        ..on_tcp("MPICH, UCX on TCP", Library::Mpich, "")
    },
    Setting {
        variables: MPICH_ON_OFI,
        ..on_tcp("MPICH, OFI on TCP", Library::Mpich, "")
    },
    setting(
        "Open MPI, ob1",
        Library::OpenMpi,
        "--mca btl self,sm --mca pml ob1 --mca osc ^ucx --mca coll ^ucc,cuda --mca accelerator null",
    ),
    setting(
        "Open MPI, ob1, no CMA",
        Library::OpenMpi,
        "--mca btl self,sm --mca pml ob1 --mca osc ^ucx --mca coll ^ucc,cuda --mca accelerator null \
         --mca smsc ^cma",
    ),
    setting(
        "Open MPI, UCX",
        Library::OpenMpi,
        "--mca btl self,sm --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any",
    ),
    Setting {
        enters: |row| row.program == "file",
        ..setting(
            "Open MPI, ROMIO",
            Library::OpenMpi,
            "--mca btl self,sm --mca pml ob1 --mca osc ^ucx --mca coll ^ucc,cuda \
             --mca accelerator null --mca io ^ompio",
        )
    },
    on_tcp(
        "Open MPI, TCP",
        Library::OpenMpi,
        "--mca btl self,tcp --mca pml ob1 --mca osc ^ucx --mca coll ^ucc,cuda --mca accelerator null \
         --mca btl_tcp_if_include lo",
    ),
    Setting {
        variables: &[("I_MPI_FABRICS", "shm")],
        ..setting("Intel MPI", Library::Intel, "")
    },
    Setting {
        variables: &[
            ("I_MPI_FABRICS", "ofi"),
            ("FI_PROVIDER", "tcp"),
            ("FI_TCP_IFACE", "lo"),
        ],
        ..on_tcp("Intel MPI, TCP", Library::Intel, "")
    },
];
