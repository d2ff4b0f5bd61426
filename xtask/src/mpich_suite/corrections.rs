//! Tests of standard behaviour that have a slip, mostly one that MPICH forgives. They are run with the
//! slip corrected, where they would otherwise have to be left out. No check is removed.

use std::fs;
use std::path::Path;

use super::language::Language;
use crate::Result;

#[derive(Hash)]
pub struct Correction {
    files: &'static [&'static str],
    /// Each text, and what replaces it.
    edits: &'static [(&'static str, &'static str)],
}

pub const CORRECTIONS: &[Correction] = &[
    // They keep datatype handles in arrays of `int`.
    Correction {
        files: &["coll/nonblocking2.c", "coll/nonblocking3.c"],
        edits: &[
            ("int *sendtypes", "MPI_Datatype *sendtypes"),
            ("int *recvtypes", "MPI_Datatype *recvtypes"),
        ],
    },
    // It compares a message with the null request.
    Correction {
        files: &["threads/pt2pt/mt_probe_impl.c"],
        edits: &[(
            "*message != MPI_REQUEST_NULL",
            "*message != MPI_MESSAGE_NULL",
        )],
    },
    // They set the world's error handler after they have duplicated it, and expect it of the copy.
    Correction {
        files: &[
            "errors/comm/comm_create_group_nullarg.c",
            "errors/comm/comm_create_nullarg.c",
            "errors/comm/comm_split_nullarg.c",
            "errors/comm/comm_split_type_nullarg.c",
        ],
        edits: &[(
            "MPI_Comm_dup(",
            "MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); MPI_Comm_dup(",
        )],
    },
    // It expects the world's error handler of a window too.
    Correction {
        files: &["errors/attr/keyvalmis.c"],
        edits: &[(
            "MPI_Comm_set_errhandler(",
            "MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN); MPI_Comm_set_errhandler(",
        )],
    },
    // It compiles nowhere: there is no such variable, and each failure has returned 1 by then.
    Correction {
        files: &["f08/io/c2f902cio.c"],
        edits: &[("return MTestReturnValue(errs);", "return 0;")],
    },
];

/// Writes corrected copies into the build directory, where `make` looks before the source.
pub fn apply(source: &Path, build: &Path, language: Language) -> Result<()> {
    for Correction { files, edits } in CORRECTIONS {
        for file in files.iter().filter(|file| Language::of(file) == language) {
            let mut text = fs::read_to_string(source.join(file))?;
            for (slip, replacement) in *edits {
                if !text.contains(slip) {
                    return Err(format!("the suite's {file} has no {slip:?} to correct").into());
                }
                text = text.replace(slip, replacement);
            }
            let copy = build.join(file);
            if !copy.exists() {
                fs::write(copy, text)?;
            }
        }
    }
    Ok(())
}
