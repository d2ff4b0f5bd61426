//! The file format, and the ready-made descriptions against values that are known from elsewhere.

use muster_abi_description::{Description, READY_MADE, Value, ready_made};

fn text_of(name: &str) -> String {
    ready_made(name).unwrap().to_toml()
}

#[test]
fn every_ready_made_description_is_valid_and_reads_back() {
    for name in READY_MADE {
        let description = ready_made(name).unwrap();
        let read = Description::parse(&description.to_toml());
        assert!(read.unwrap() == description, "{name}");
    }
}

#[test]
fn the_mpich_family_has_what_any_member_has() {
    let mpich = ready_made("mpich").unwrap();
    assert_eq!(mpich.library.sonames, ["libmpi.so.12", "libmpich.so.12"]);
    assert_eq!(mpich.integer("COMM_WORLD"), Some(0x4400_0000));
    assert_eq!(
        mpich.integer("FLOAT_INT"),
        Some(0x8c00_0000_u32.cast_signed().into())
    );
    assert_eq!(mpich.integer("ERR_TRUNCATE"), Some(14));
    assert_eq!(mpich.integer("BSEND_OVERHEAD"), Some(88));
    assert_eq!(mpich.integer("IN_PLACE"), Some(-1));
    assert_eq!((mpich.status.size, mpich.status.source), (20, 8));
    let value = |name| &mpich.constant(name).unwrap().value;
    assert_eq!(
        value("UNWEIGHTED"),
        &Value::Variable("MPI_UNWEIGHTED".into())
    );
    assert_eq!(value("COMM_DUP_FN"), &Value::Function("MPIR_Dup_fn".into()));
    assert!(mpich.large_count_functions.contains("MPI_Psend_init"));

    let fortran = mpich.fortran.unwrap();
    assert_eq!(
        fortran.libraries[0].sonames,
        ["libmpifort.so.12", "libmpichfort.so.12"]
    );
    assert_eq!(fortran.common_blocks["mpipriv1_"], 28);
    assert_eq!(fortran.sentinels["MPI_ERRCODES_IGNORE"].offset, 20);
    assert_eq!(fortran.parameters["MPI_TAG_UB"], 0x6440_0002);
}

#[test]
fn the_open_mpi_family_has_what_any_member_has() {
    let openmpi = ready_made("openmpi").unwrap();
    let null = openmpi.constant("COMM_NULL").unwrap();
    assert_eq!(null.value, Value::Address("ompi_mpi_comm_null".into()));
    assert_eq!(openmpi.fortran_handle(null), Some(2));
    assert_eq!(openmpi.integer("ERR_TRUNCATE"), Some(15));
    assert_eq!(openmpi.data["ompi_mpi_op_sum"], 2048);
    assert_eq!((openmpi.status.size, openmpi.status.alignment), (24, 8));
    // The 12 predefined callbacks, and one function of mpi-ext.h.
    assert_eq!(openmpi.helpers.len(), 13);
    assert!(openmpi.helpers.contains("OMPI_Affinity_str"));
    // Only release 5 has the first, and only release 4 the second.
    assert!(openmpi.has_function("Session_init") && openmpi.functions.contains("MPIX_Bcast_init"));
    assert_eq!(openmpi.fortran.unwrap().libraries.len(), 3);
}

#[test]
fn free_text_stays_text() {
    let mut description = ready_made("standard").unwrap();
    description.vendor = "\"\"\" ''' \\ */ # é".into();
    description.library.path = Some("/it's \"here\"/lib.so".into());
    assert!(Description::parse(&description.to_toml()).unwrap() == description);
}

#[test]
fn a_file_from_another_editor_means_the_same() {
    let text = text_of("openmpi-4");
    let saved = format!(
        "\u{feff}{}",
        text.replace('\n', " \r\n").replace(" = ", "\t=  ")
    );
    assert!(Description::parse(&saved).unwrap() == Description::parse(&text).unwrap());
}

/// Makes each edit alone, and expects a refusal that has the third text in it.
#[track_caller]
fn assert_refused(name: &str, edits: &[[&str; 3]]) {
    let text = text_of(name);
    for [old, new, expected] in edits {
        assert!(text.contains(old), "{name} has no {old:?}");
        let Err(error) = Description::parse(&text.replace(old, new)) else {
            panic!("{new:?} was accepted");
        };
        assert!(error.to_string().contains(expected), "{new:?}: {error}");
    }
}

#[test]
#[rustfmt::skip]
fn no_text_can_become_code_or_a_path() {
    assert_refused("openmpi-4", &[
        ["\"MPI_Abort\"", "\"MPI_Abort(); exit\"", "is not a C identifier"],
        ["\"MPI_Abort\"", "\"system\"", "is not named like MPI_Send"],
        ["helpers = [", "helpers = [\"while\",", "\"while\" is not a C identifier"],
        ["[data]\n", "[data]\n\"a[1]; int b\" = 4\n", "is not a C identifier"],
        ["\"ompi_mpi_comm_world\"", "\"f()\"", "names \"f()\", which is not in [data]"],
        ["function = \"OMPI_C_MPI_DUP_FN\"", "function = \"f()\"", "not in [functions]"],
        ["MPI_ROOT =", "\"MPI_ROOT 1 */\" =", "is no constant"],
        ["[constants.tag]", "[constants.\"tag;\"]", "belongs under \"tag\""],
        ["[handles]\n", "[handles]\n\"x;\" = { type = \"int\" }\n", "is no handle type"],
        ["large_count = [", "large_count = [\"x;\"", "is in large_count"],
        ["\"libmpi.so.40\"", "\"../libmpi.so.40\"", "the soname \"../libmpi.so.40\" must be"],
        ["\"libmpi_mpifh.so.40\"", "\"-Wl,x\"", "the soname \"-Wl,x\" must be"],
        ["\nname = \"", "\nname = \"*/", "the name \"*/"],
        ["vendor = \"", "vendor = \"\\n#", "control character"],
        ["[fortran.common_blocks]\n", "[fortran.common_blocks]\n\"a b\" = 4\n", "is not a C identifier"],
        ["[fortran.parameters]\n", "[fortran.parameters]\n\"a b\" = 4\n", "not among the constants"],
        ["[fortran.modules.handles]\n", "[fortran.modules.handles]\n\"a b\" = 4\n", "is not a C identifier"],
        ["symbol = \"mpi_fortran_bottom_\"", "symbol = \"a b\"", "lies in no common block"],
    ]);
}

#[test]
#[rustfmt::skip]
fn a_mistake_is_named() {
    assert_refused("mpich-4", &[
        ["format = 1", "format = 2\nnovelty = 1", "line 2: this has format 2, and this Muster reads format 1"],
        ["format = 1\n", "", "missing field `format`"],
        ["vendor =", "vender =", "line 4: unknown field `vender`"],
        ["MPI_ROOT = -3", "MPI_ROOT = \"-3\"", "expected an integer, or a table"],
        ["MPI_ROOT = -3", "MPI_ROOT = −3", "the line has a typographic dash"],
        ["MPI_ROOT = -3", "MPI_ROOT = {}", "a constant has one of"],
        ["MPI_ROOT = -3", "MPI_ROOT = 4294967293", "does not fit an int"],
        ["MPI_ROOT = -3", "MPI_ROOT = { variable = \"MPI_UNWEIGHTED\" }", "MPI_ROOT must be an integer"],
        ["MPI_ROOT = -3", "MPI_ROOT = -3\nMPI_ANY_TAG = 1", "\"MPI_ANY_TAG\" is there twice"],
        ["MPI_ROOT = -3", "", "MPI_ROOT is missing"],
        ["MPI_WIN_NULL = 0x20000000", "", "MPI_WIN_NULL is missing"],
        ["MPI_SUCCESS = 0", "MPI_SUCCESS = 1", "MPI_SUCCESS must be 0"],
        ["MPI_MAX_PORT_NAME = 256", "MPI_MAX_PORT_NAME = 0", "must be from 1 to"],
        ["MPI_UNWEIGHTED = 8", "MPI_UNWEIGHTED = 4", "with the size 8"],
        ["\nsize = 20\nalignment", "\nsize = 16\nalignment", "the size of a status is 16"],
        ["tag = 12", "tag = 8", "are at [8, 8, 16]"],
        ["length = 5", "length = 6", "must have the layout of C's"],
        ["\"libmpichfort.so.12\"", "\"libmpich.so.12\"", "is there twice"],
        ["comm = { type = \"int\", fortran = \"cast\" }", "comm = { type = \"int\" }", "needs `fortran`"],
    ]);
}

#[test]
fn the_way_of_saving_does_not_matter() {
    let (text, file) = (text_of("mpich-4"), tempfile::NamedTempFile::new().unwrap());
    let notepad = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = Description::parse(&text).unwrap();
    for saved in [utf16, notepad.into_bytes(), text.replace('\n', "\r").into()] {
        std::fs::write(&file, saved).unwrap();
        assert!(Description::read(file.path()).unwrap() == expected);
    }
}

#[test]
fn fuzz_descriptions() {
    let fuzzer = fuzz::Fuzzer::new(["mpich-4", "openmpi-4"].map(text_of));
    fuzzer.slowness(50).allow_mib(16).text(|text| {
        let description = Description::parse(text).ok()?;
        assert!(Description::parse(&description.to_toml()).unwrap() == description);
        Some(())
    });
}
