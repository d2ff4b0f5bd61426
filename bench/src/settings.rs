//! The ways to run each MPI, among which it does its best.

use crate::Row;
use crate::rows::{Place, Unit};

pub(crate) const MUSTER: &str = "Muster";
pub(crate) const BARE: &str = "Bare C";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Library {
    Muster,
    /// `programs/bare.h`, set up by Muster.
    Bare,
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
    /// Whether Muster's launcher starts it.
    pub(crate) is_hosted: bool,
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
        is_hosted: false,
        enters: |row| row.place == Place::OneNode,
    }
}

/// Only MPICH's settings for TCP suit simulated nodes too.
const fn on_tcp(name: &'static str, library: Library, flags: &'static str) -> Setting {
    Setting {
        enters: match library {
            Library::Mpich => |row| matches!(row.place, Place::Tcp | Place::Simulated { .. }),
            _ => |row| row.place == Place::Tcp,
        },
        ..setting(name, library, flags)
    }
}

/// With shared memory within a node. Only Hydra can simulate nodes, so Muster's launcher does it.
const fn hosted(
    name: &'static str,
    library: Library,
    variables: &'static [(&'static str, &'static str)],
) -> Setting {
    Setting {
        variables,
        is_hosted: true,
        enters: |row| matches!(row.place, Place::Simulated { .. }) && row.unit.is_traffic(),
        ..setting(name, library, "--use-mpi own")
    }
}

pub(crate) const OPEN_MPI_ON_TCP: &[(&str, &str)] = &[
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,sm,tcp"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ("OMPI_MCA_osc", "^ucx"),
    ("OMPI_MCA_coll", "^ucc,cuda"),
    ("OMPI_MCA_accelerator", "null"),
];

pub(crate) const OPEN_MPI_YIELD: &[(&str, &str)] = &[("OMPI_MCA_mpi_yield_when_idle", "1")];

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
    setting(BARE, Library::Bare, ""),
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
    hosted("Open MPI, sm and TCP", Library::OpenMpi, OPEN_MPI_ON_TCP),
    hosted(
        "Intel MPI, shm and TCP",
        Library::Intel,
        &[
            ("I_MPI_FABRICS", "shm:ofi"),
            ("FI_PROVIDER", "tcp"),
            ("FI_TCP_IFACE", "lo"),
        ],
    ),
];
