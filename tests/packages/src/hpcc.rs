//! Debian's HPC Challenge, built for Open MPI.

use crate::{Case, Figure, Findings, Result, installed, number_after, read, with_values};

/// The counts of errors in its summary.
const ERROR_COUNTS: [&str; 2] = ["MPIRandomAccess_Errors=", "MPIRandomAccess_LCG_Errors="];

/// The same, as shares of the table, and the share that hpcc itself accepts.
const ERROR_SHARES: [&str; 2] = [
    "MPIRandomAccess_ErrorsFraction=",
    "MPIRandomAccess_LCG_ErrorsFraction=",
];
const ACCEPTED_SHARE: f64 = 0.01;

/// With more ranks than this, RandomAccess loses a few updates in many runs, on Open MPI too. It
/// also takes many seconds on few CPUs, so the problem is smaller.
const FEW_RANKS: usize = 4;

/// The bound that it applies itself to scaled residuals.
const THRESHOLD: f64 = 16.0;

const FIGURES: [(&str, &str, &str); 4] = [
    ("HPL", "s", "HPL_time="),
    ("PTRANS", "s", "PTRANS_time="),
    ("RandomAccess", "s", "MPIRandomAccess_time="),
    ("ring latency", "µs", "RandomlyOrderedRingLatency_usec="),
];

/// Its example input, on a grid of so many rows and columns of ranks.
pub fn case(rows: usize, columns: usize) -> Result<Case> {
    let prefix = installed("hpcc")?;
    let example = read(&prefix.join("usr/share/doc/hpcc/examples/_hpccinf.txt"))?;
    let ranks = rows * columns;
    let order = if ranks > FEW_RANKS { "350" } else { "1000" };
    let values = [
        ("Ps", &*rows.to_string()),
        ("Qs", &*columns.to_string()),
        (" Ns", order),
    ];
    Ok(Case {
        name: format!("{rows}x{columns}"),
        libraries: Some(prefix.join("lib")),
        inputs: vec![("hpccinf.txt".into(), with_values(&example, &values)?)],
        report: Some("hpccoutf.txt"),
        ..Case::new(prefix.join("usr/bin/hpcc"), ranks, move |report| {
            check(report, ranks)
        })
    })
}

fn check(report: &str, ranks: usize) -> Result<Findings> {
    let exact = [("Success=", 1.0), ("CommWorldProcs=", ranks as f64)];
    let errors = match ranks {
        ..=FEW_RANKS => ERROR_COUNTS.map(|label| (label, 0.0..=0.0)),
        _ => ERROR_SHARES.map(|label| (label, 0.0..=ACCEPTED_SHARE)),
    };
    let exact = exact.map(|(label, value)| (label, value..=value));
    let ranges = exact.into_iter().chain(errors).chain([
        ("PTRANS_residual=", 0.0..=THRESHOLD),
        ("MPIFFT_maxErr=", 0.0..=1e-12),
    ]);
    let mut checks = 0;
    for (label, range) in ranges {
        let value = number_after(report, label)?;
        if !range.contains(&value) {
            return Err(format!("it reports {label}{value}"));
        }
        checks += 1;
    }
    let residuals = report.matches("PASSED").count();
    if residuals == 0 || report.contains("FAILED") {
        return Err("a residual of HPL or PTRANS did not pass".into());
    }
    let figures = FIGURES.iter().map(|&(name, unit, label)| {
        let value = number_after(report, label)?;
        Ok(Figure { name, unit, value })
    });
    Ok(Findings {
        checks: checks + residuals,
        figures: figures.collect::<Result<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = "... PASSED\nSuccess=1\nCommWorldProcs=4\nHPL_time=0.5\nPTRANS_time=1\n\
        PTRANS_residual=0\nMPIRandomAccess_LCG_Errors=0\nMPIRandomAccess_Errors=0\n\
        MPIRandomAccess_time=1\nMPIFFT_maxErr=1e-15\nRandomlyOrderedRingLatency_usec=2\n";

    #[test]
    fn every_kind_of_wrong_result_is_noticed() {
        assert_eq!(check(REPORT, 4).unwrap().figures[0].value, 0.5);
        for (right, wrong) in [
            ("PASSED", "FAILED"),
            ("Success=1", "Success=0"),
            ("Procs=4", "Procs=1"),
            ("Errors=0", "Errors=3"),
            ("residual=0", "residual=nan"),
            ("1e-15", "0.1"),
        ] {
            assert!(check(&REPORT.replace(right, wrong), 4).is_err(), "{wrong}");
        }
    }
}
