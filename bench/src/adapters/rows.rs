//! What is compared with what.

use anyhow::{Error, Result};
use packages::{Abi, Case, Figure, Findings, hpcc, number_after, petsc, scalapack};

use super::mpis::{Launch, Mpi, Site};
use super::trial::Trial;

const RANKS: usize = 2;
const CG_SOLVES: usize = 20;
const PETSC_SIDE: usize = 400;

#[derive(Clone, Copy)]
pub(super) enum Language {
    C,
    Fortran,
    Fortran2008,
}

#[derive(Clone, Copy)]
pub(super) enum Package {
    Hpcc,
    Scalapack,
    Petsc(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Row {
    /// A call by a binary of this ABI on that library, against the library's own binary.
    Call(Language, Abi, Mpi),
    /// A whole job of `cg.c`, likewise, on Muster.
    Cg(Abi),
    /// Debian builds ScaLAPACK for both MPIs, so on MPICH it can run with and without an adapter.
    ScalapackTwins,
    /// One binary on its own MPI, and on Muster.
    Moved(Package, Abi),
}

pub(super) const ROWS: [Row; 17] = {
    use {Abi::*, Language::*, Package::*, Row::*};
    [
        Call(C, Mpich, Mpi::Muster),
        Call(C, OpenMpi, Mpi::Muster),
        Call(C, OpenMpi, Mpi::Debian(Mpich)),
        Call(Fortran, Mpich, Mpi::Muster),
        Call(Fortran, OpenMpi, Mpi::Muster),
        Call(Fortran2008, Mpich, Mpi::Muster),
        Call(Fortran2008, OpenMpi, Mpi::Muster),
        Cg(Mpich),
        Cg(OpenMpi),
        ScalapackTwins,
        Moved(Hpcc, OpenMpi),
        Moved(Scalapack, Mpich),
        Moved(Scalapack, OpenMpi),
        Moved(Petsc("hypre"), Mpich),
        Moved(Petsc("hypre"), OpenMpi),
        Moved(Petsc("mumps"), Mpich),
        Moved(Petsc("mumps"), OpenMpi),
    ]
};

impl Row {
    pub(super) fn name(self) -> String {
        let (what, abi, library) = match self {
            Self::Call(Language::C, abi, library) => ("call in C".into(), abi, library),
            Self::Call(Language::Fortran, abi, library) => ("call in Fortran".into(), abi, library),
            Self::Call(Language::Fortran2008, abi, library) => {
                ("call in Fortran 2008".into(), abi, library)
            }
            Self::Cg(abi) => ("CG".into(), abi, Mpi::Muster),
            Self::ScalapackTwins => ("ScaLAPACK".into(), Abi::OpenMpi, Mpi::Debian(Abi::Mpich)),
            Self::Moved(Package::Hpcc, abi) => ("hpcc".into(), abi, Mpi::Muster),
            Self::Moved(Package::Scalapack, abi) => ("ScaLAPACK".into(), abi, Mpi::Muster),
            Self::Moved(Package::Petsc(solver), abi) => {
                (format!("PETSc with {solver}"), abi, Mpi::Muster)
            }
        };
        let (binary, library) = (Mpi::Debian(abi).name(), library.name());
        format!("{what}, {binary} binary on {library}")
    }

    /// An adapter's share of a whole job is small, and takes more pairs to see.
    pub(super) fn pairs_per_repeat(self) -> usize {
        match self {
            Self::Cg(_) => 8,
            Self::ScalapackTwins => 4,
            Self::Call(..) | Self::Moved(..) => 1,
        }
    }

    /// Builds or finds its programs.
    pub(super) fn prepare(self, site: &Site, milliseconds: u16) -> Result<Trial> {
        let lu = |abi| scalapack::timed_lu(abi).map_err(Error::msg);
        Ok(match self {
            Self::Call(language, abi, library) => {
                let case = calls(site, language, [library, Mpi::Debian(abi)])?;
                let case = case.args([format!("{milliseconds}e-3")]);
                let launch = match library {
                    Mpi::Muster => Launch::Using(library),
                    _ => Launch::Beside(abi, library),
                };
                Trial::OneJob(case, launch)
            }
            Self::Cg(abi) => Trial::TwoJobs([
                (cg(site, Mpi::Muster)?, Launch::Plain(Mpi::Muster)),
                (cg(site, Mpi::Debian(abi))?, Launch::Using(Mpi::Muster)),
            ]),
            Self::ScalapackTwins => {
                let mpich = Mpi::Debian(Abi::Mpich);
                site.prefix(mpich)?;
                Trial::TwoJobs([
                    (lu(Abi::Mpich)?, Launch::Plain(mpich)),
                    (lu(Abi::OpenMpi)?, Launch::Using(mpich)),
                ])
            }
            Self::Moved(package, abi) => {
                let (case, own): (&dyn Fn() -> _, _) = match package {
                    Package::Hpcc => (&|| hpcc::case(1, RANKS), Mpi::Debian(abi)),
                    Package::Scalapack => (&|| scalapack::timed_lu(abi), Mpi::Debian(abi)),
                    Package::Petsc(solver) => (
                        &move || petsc::case(abi, solver, PETSC_SIDE, RANKS),
                        Mpi::Conda(abi),
                    ),
                };
                site.prefix(own)?;
                Trial::TwoJobs([
                    (case().map_err(Error::msg)?, Launch::Own(own)),
                    (case().map_err(Error::msg)?, Launch::Using(Mpi::Muster)),
                ])
            }
        })
    }
}

/// `alternate.c` on these MPIs' builds. It lacks the last argument.
fn calls(site: &Site, language: Language, builds: [Mpi; 2]) -> Result<Case> {
    let (file, flags): (_, &[_]) = match language {
        Language::C => ("exchange.c", &["-shared", "-fPIC"]),
        Language::Fortran => ("exchange.F90", &["-shared", "-fPIC"]),
        Language::Fortran2008 => ("exchange.F90", &["-shared", "-fPIC", "-DF08"]),
    };
    let [direct, adapted] = builds.map(|mpi| site.build(file, Some(mpi), flags));
    let check = |report: &str| {
        let figure = |name| {
            let value = number_after(report, name)?;
            let unit = "ns";
            Ok(Figure { name, unit, value })
        };
        let figures: packages::Result<_> = ["direct", "adapted"].map(figure).into_iter().collect();
        Ok(Findings {
            checks: 1,
            figures: figures?,
        })
    };
    let driver = site.build("alternate.c", None, &["-ldl"])?;
    Ok(Case::new(driver, 1, check).args([direct?, adapted?]))
}

fn cg(site: &Site, mpi: Mpi) -> Result<Case> {
    let check = |report: &str| {
        if report != format!("ranks {RANKS}\nright {CG_SOLVES}\n") {
            return Err("a solution is wrong".into());
        }
        Ok(Findings {
            checks: CG_SOLVES,
            ..Findings::default()
        })
    };
    let program = site.build("cg.c", Some(mpi), &[])?;
    Ok(Case::new(program, RANKS, check).args([CG_SOLVES.to_string()]))
}
