//! Debian's testers of ScaLAPACK, PBLAS and BLACS, built for each MPI.

mod verdict;

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Abi, Case, Figure, Findings, Result, installed, read, with_values};
use verdict::Form;

/// The largest grid of the input files.
const RANKS: usize = 4;

/// The order of the timed matrices, near the most that the tester has room for.
const ORDER: usize = 700;
const TIMED_SOLVES: usize = 6;

/// The line of an input file that asks for condition estimates and iterative refinement.
const ESTIMATES: &str = "Iter. Ref. Routines";

fn programs(prefix: &Path, abi: Abi) -> PathBuf {
    let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
    prefix.join(format!("usr/lib/{triplet}/scalapack/{}-tests", abi.name()))
}

fn files_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory)
        .map_err(|error| format!("cannot read {}: {error}", directory.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    Ok(files)
}

/// `p?lacon` of version 2.2.1 reads its estimate before setting it. The ranks then take different
/// branches in most runs, on any MPI.
fn without_estimates(input: String) -> Result<String> {
    if input.contains(ESTIMATES) {
        with_values(&input, &[(ESTIMATES, "F")])
    } else {
        Ok(input)
    }
}

/// Every tester, with the package's own input files.
pub fn testers(abi: Abi) -> Result<Vec<Case>> {
    let prefix = installed("scalapack")?;
    let mut cases = Vec::new();
    for part in ["", "PBLAS", "BLACS"] {
        let (mut inputs, mut testers) = (Vec::new(), Vec::new());
        for file in files_in(&programs(&prefix, abi).join(part))? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let form = Form::of(&name);
            if name.ends_with(".dat") {
                inputs.push((name.into_owned(), without_estimates(read(&file)?)?));
            } else if file.is_file() && !name.contains('.') {
                // The testers of BLACS are also in the top directory, without their input.
                testers
                    .extend(((form == Form::Blacs) == (part == "BLACS")).then_some((file, form)));
            }
        }
        cases.extend(testers.into_iter().map(|(program, form)| Case {
            libraries: Some(prefix.join("lib")),
            inputs: inputs.clone(),
            // Their last test aborts the job with -1.
            exit_code: if form == Form::Blacs { 255 } else { 0 },
            ..Case::new(program, RANKS, move |report| form.check(report))
        }));
    }
    Ok(cases)
}

/// The tester of LU factorization, on matrices that are worth timing, on a grid of ranks and on
/// its transpose.
pub fn timed_lu(abi: Abi, rows: usize, columns: usize) -> Result<Case> {
    let prefix = installed("scalapack")?;
    let orders = format!("{ORDER} ").repeat(TIMED_SOLVES / 2);
    let input = with_values(
        &read(&prefix.join("usr/share/scalapack/LU.dat"))?,
        &[
            ("number of problems sizes", &(TIMED_SOLVES / 2).to_string()),
            ("values of M", &orders),
            ("values of N", &orders),
            ("number of NB's", "1"),
            ("values of NB", "16"),
            ("number of NRHS's", "1"),
            ("Number of NBRHS's", "1"),
            ("(ordered pairs of P & Q)", "2"),
            ("values of P", &format!("{rows} {columns}")),
            ("values of Q", &format!("{columns} {rows}")),
            (ESTIMATES, "F"),
        ],
    )?;
    Ok(Case {
        libraries: Some(prefix.join("lib")),
        inputs: vec![("LU.dat".into(), input)],
        ..Case::new(
            programs(&prefix, abi).join("xdlu"),
            rows * columns,
            check_timed,
        )
    })
}

/// Its times have two decimals, so the figure comes from its rates.
fn check_timed(report: &str) -> Result<Findings> {
    let mut findings = Form::Totals.check(report)?;
    let rates: Vec<f64> = (report.lines())
        .filter_map(|line| line.strip_prefix("WALL")?.trim_end().strip_suffix("PASSED"))
        .filter_map(|line| line.split_whitespace().last()?.parse().ok())
        .collect();
    if rates.len() != TIMED_SOLVES {
        return Err(format!("it timed {} of {TIMED_SOLVES} solves", rates.len()));
    }
    let megaflops = 2.0 / 3.0 * (ORDER as f64).powi(3) / 1e6;
    findings.figures.push(Figure {
        name: "solving",
        unit: "s",
        value: rates.iter().map(|rate| megaflops / rate).sum(),
    });
    Ok(findings)
}
