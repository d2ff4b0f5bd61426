//! What the name of a library tells about it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The binary interface that a program was built for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Abi {
    Mpich,
    OpenMpi,
    Standard,
    /// That of an MPI for which there is no ready-made description, such as Open MPI 2.
    Unknown,
}

impl Abi {
    pub const KNOWN: [Self; 3] = [Self::Mpich, Self::OpenMpi, Self::Standard];

    /// `None` if the library is no part of an MPI.
    pub fn of(library: &OsStr) -> Option<Self> {
        let name = Path::new(library).file_name()?.to_str()?;
        let (stem, version) = name.strip_prefix("lib")?.split_once(".so")?;
        let is_mpich = matches!(
            stem,
            "mpi" | "mpifort" | "mpicxx" | "mpich" | "mpichfort" | "mpichcxx"
        );
        let is_open_mpi = matches!(
            stem,
            "mpi" | "mpi_mpifh" | "mpi_usempi_ignore_tkr" | "mpi_usempif08" | "mpi_cxx"
        );
        match (stem, version.split('.').nth(1)) {
            ("mpi_abi" | "muster_fortran", Some("1")) => Some(Self::Standard),
            (_, Some("12")) if is_mpich => Some(Self::Mpich),
            (_, Some("40")) if is_open_mpi => Some(Self::OpenMpi),
            ("mpi" | "mpich" | "mpi_abi" | "mpi_cray" | "mpi_ibm", _) => Some(Self::Unknown),
            _ => None,
        }
    }

    /// The name of its ready-made description.
    pub fn description(self) -> Option<&'static str> {
        match self {
            Self::Mpich => Some("mpich"),
            Self::OpenMpi => Some("openmpi"),
            Self::Standard => Some("standard"),
            Self::Unknown => None,
        }
    }
}

/// Whether a library of an MPI holds its Fortran or C++ bindings. Muster's own do not count: they
/// are written on the standard ABI.
pub(super) fn is_binding(library: &str) -> bool {
    let parts = ["mpifort", "mpichfort", "mpifh", "usempi", "cxx"];
    parts.iter().any(|part| library.contains(part))
}

pub(super) fn is_pmix(library: &OsStr) -> bool {
    library.as_bytes().starts_with(b"libpmix")
}

/// Whether it is a part of glibc or of a compiler's runtime, which never leads to an MPI.
pub(super) fn is_runtime(library: &OsStr) -> bool {
    const STEMS: &str = "libc libm libdl librt libutil libpthread libmvec libgcc_s libstdc++ \
                         libgfortran libquadmath libgomp";
    let stem = library.as_bytes().split(|&byte| byte == b'.').next();
    let stem = stem.unwrap_or_default();
    stem.starts_with(b"ld-linux") || STEMS.split(' ').any(|known| known.as_bytes() == stem)
}

/// The MPI library that a loader, in this output of a rank, says that it cannot find.
pub(crate) fn complained_of(output: &[u8]) -> Option<String> {
    let complaint = b": cannot open shared object file";
    memchr::memmem::find_iter(output, complaint).find_map(|end| {
        let mut words = output[..end].rsplit(|byte| b" /\n'\"".contains(byte));
        let name = OsStr::from_bytes(words.next()?);
        Abi::of(name)?.description()?;
        name.to_str().map(String::from)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_its_abi() {
        for (name, abi) in [
            ("libmpi.so.12", Some(Abi::Mpich)),
            ("libmpichfort.so.12", Some(Abi::Mpich)),
            ("/opt/lib/libmpi.so.40.30.4", Some(Abi::OpenMpi)),
            ("libmpi_usempif08.so.40", Some(Abi::OpenMpi)),
            ("libmpi_abi.so.1", Some(Abi::Standard)),
            ("libmpi.so.20", Some(Abi::Unknown)),
            ("libmpi.so.120", Some(Abi::Unknown)),
            ("libmpir.so.12", None),
            ("libmpi_helpers.so.40", None),
        ] {
            assert_eq!(Abi::of(name.as_ref()), abi, "{name}");
        }
    }

    #[test]
    fn only_a_complaint_about_an_mpi_that_has_an_adapter_counts() {
        let complaint = |names: &[&str]| {
            let line = |name| format!("a: error: {name}: cannot open shared object file: No\n");
            complained_of(names.iter().map(line).collect::<String>().as_bytes())
        };
        assert_eq!(complaint(&["libz.so.1", "libmpi.so.20"]), None);
        let found = complaint(&["libmpi.so", "/env/lib/libmpi.so.12"]);
        assert_eq!(found.as_deref(), Some("libmpi.so.12"));
    }
}
