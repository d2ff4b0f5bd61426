//! The table is whole and consistent, and the generator refuses what does not fit it.

use std::collections::HashSet;
use std::fs;

use muster_abi_table::{Extent, Function, Implementations, Table};
use muster_abi_table::{entry_points, header, version_script};

fn scan(source: &str) -> Implementations {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("x.rs"), format!("//! X.\n{source}")).unwrap();
    Implementations::scan(directory.path()).unwrap()
}

/// The generated source of one entry point.
fn entry_point(source: &str, name: &str) -> String {
    let all = entry_points(&scan(source)).unwrap();
    let start = format!("fn PMPI_{name}(");
    let found = all.split("\n\n").find(|item| item.contains(&start));
    found.unwrap().to_owned()
}

#[test]
fn the_table_has_every_function_once() {
    let functions = Table::load().functions;
    let count = |wanted: fn(&Function) -> bool| functions.iter().filter(|f| wanted(f)).count();
    assert_eq!(count(Function::is_standard), 664);
    assert_eq!(count(Function::is_large), 161);
    assert_eq!(count(|function| !function.is_standard()), 10);
    let names: HashSet<_> = functions.iter().map(|function| &function.name).collect();
    assert_eq!(names.len(), functions.len());
}

#[test]
fn an_extension_has_one_form_and_its_own_prefix() {
    let extensions = Table::load().extensions;
    assert_eq!(extensions.len(), 3);
    let (header, exports) = (header(), version_script());
    for function in extensions {
        assert!(!function.is_standard() && !function.is_large());
        let name = function.name;
        assert!(header.contains(&format!("int MPIX_{name}(")));
        assert!(!header.contains(&format!("MPI_{name}")));
        assert!(exports.contains(&format!("MPIX_{name} = PMPIX_{name};")));
    }
    assert!(header.contains("int *indegree, int **sources, MPI_Count **recvcounts, void *recvbuf"));
}

#[test]
fn every_extent_names_a_parameter_or_a_constant() {
    let table = Table::load();
    for function in table.functions.iter().chain(&table.extensions) {
        let meaning = |name| function.parameter(name).map(|p| p.meaning.name);
        for parameter in &function.parameters {
            let is_sound = match parameter.extent {
                Extent::Single | Extent::Implied => true,
                Extent::Length(name) => {
                    matches!(meaning(name), Some("count" | "length" | "dimension"))
                        || table.constants.iter().any(|constant| constant.name == name)
                }
                Extent::Elements { count, datatype } => {
                    matches!(meaning(count), Some("count" | "large_count"))
                        && meaning(datatype) == Some("datatype")
                }
            };
            assert!(is_sound, "{} of {}", parameter.name, function.name);
        }
    }
}

#[test]
fn one_function_serves_both_forms_unless_the_large_one_has_its_own() {
    let both = "pub(crate) fn type_size(size: OutCount) {}\n";
    assert!(entry_point(both, "Type_size_c").contains("calls::x::type_size("));
    let own = format!("{both}pub(crate) unsafe fn type_size_c(size: OutCount) {{}}");
    assert!(entry_point(&own, "Type_size_c").contains("calls::x::type_size_c("));
}

#[test]
fn an_alias_takes_its_parameters_by_position() {
    let source = "pub(crate) fn comm_delete_attr(comm_keyval: i32) {}\n\
                  pub(crate) use comm_delete_attr as attr_delete;";
    assert!(entry_point(source, "Attr_delete").contains("from_c(keyval,"));
}

#[test]
fn a_private_function_implements_nothing() {
    let source = "fn barrier() {}\npub(super) fn barrier() {}";
    assert!(entry_point(source, "Barrier").contains("compile_error!"));
}

#[test]
fn parameters_that_do_not_fit_the_table_are_refused() {
    let refusal = |source| entry_points(&scan(source)).unwrap_err();
    assert_eq!(
        refusal("pub(crate) fn comm_rank(communicator: MPI_Comm, rank: Out<i32>) {}"),
        "calls::x::comm_rank takes `communicator`, but the parameters of MPI_Comm_rank are: comm, rank"
    );
    assert_eq!(
        refusal("pub(crate) fn comm_rank(comm: MPI_Comm) {}"),
        "calls::x::comm_rank leaves out the output `rank`"
    );
}
