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

impl Package {
    pub(super) fn name(self) -> String {
        match self {
            Self::Hpcc => "hpcc".into(),
            Self::Scalapack => "ScaLAPACK".into(),
            Self::Petsc(solver) => format!("PETSc with {solver}"),
        }
    }

    pub(super) fn own_mpi(self, abi: Abi) -> Mpi {
        match self {
            Self::Hpcc | Self::Scalapack => Mpi::Debian(abi),
            Self::Petsc(_) => Mpi::Conda(abi),
        }
    }

    /// `ranks` is 2 or 8, which both make a grid twice as wide as high.
    pub(super) fn case(self, abi: Abi, ranks: usize) -> Result<Case> {
        let rows = (ranks / 2).isqrt();
        let case = match self {
            Self::Hpcc => hpcc::case(rows, ranks / rows),
            Self::Scalapack => scalapack::timed_lu(abi, rows, ranks / rows),
            Self::Petsc(solver) => petsc::case(abi, solver, PETSC_SIDE, ranks),
        };
        case.map_err(Error::msg)
    }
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
            Self::Moved(package, abi) => (package.name(), abi, Mpi::Muster),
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
        let lu = |abi| Package::Scalapack.case(abi, RANKS);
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
                let own = package.own_mpi(abi);
                site.prefix(own)?;
                Trial::TwoJobs([
                    (package.case(abi, RANKS)?, Launch::Own(own)),
                    (package.case(abi, RANKS)?, Launch::Using(Mpi::Muster)),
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
