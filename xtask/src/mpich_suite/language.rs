//! The languages of the suite's programs, each of which has a build of its own.

/// Each has a build directory of its own, so the C programs need no Fortran compiler.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Fortran,
}

impl Language {
    pub fn of(directory: &str) -> Self {
        match directory
            .split('/')
            .any(|part| matches!(part, "f77" | "f90" | "f08"))
        {
            true => Self::Fortran,
            false => Self::C,
        }
    }
}
