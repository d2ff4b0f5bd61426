//! What the library must know of each ABI, from the descriptions that the adapters are made of.

use muster_abi_description::{Description, FAMILIES, Representation, Value, ready_made};

/// The C array `abis`, and the size of the largest status in whole words.
pub fn definitions() -> (String, usize) {
    let families = FAMILIES.map(|name| ready_made(name).expect("it is a family's name"));
    let entries: String = families.iter().map(entry).collect();
    let sizes = families.iter().map(|family| family.status.size);
    (
        format!("\nconst struct abi abis[] = {{\n{entries}    {{0}},\n}};\n"),
        sizes.max().unwrap_or(0).next_multiple_of(8),
    )
}

fn entry(abi: &Description) -> String {
    let sonames = abi.library.sonames.iter();
    let sonames: String = sonames.map(|name| format!("\"{name}\", ")).collect();
    let handle_size = match abi.handles["comm"].representation {
        Representation::Int => 4,
        Representation::Pointer => 8,
    };
    let has_large_partitions = abi.large_count_functions.contains("MPI_Psend_init");
    let mut fields = vec![
        format!(".sonames = (const char *const[]){{{sonames}0}}"),
        format!(".handle_size = {handle_size}"),
        format!(".status_size = {}", abi.status.size),
        format!(".has_large_partitions = {has_large_partitions}"),
        format!(".world = {}", predefined(abi, "COMM_WORLD", "Comm_f2c")),
        format!(".byte = {}", predefined(abi, "BYTE", "Type_f2c")),
        format!(".no_op = {}", predefined(abi, "NO_OP", "Op_f2c")),
    ];
    let addresses = ["IN_PLACE", "STATUS_IGNORE", "STATUSES_IGNORE"];
    let numbers = ["PROC_NULL", "ROOT", "CART", "GRAPH", "DIST_GRAPH"];
    for name in addresses.into_iter().chain(numbers) {
        let value = abi.integer(name).unwrap_or_else(|| lacks(abi, name));
        fields.push(format!(".{} = {value}", name.to_lowercase()));
    }
    format!("    {{{}}},\n", fields.join(",\n     "))
}

fn predefined(abi: &Description, name: &str, from_fortran: &str) -> String {
    let constant = abi.constant(name).unwrap_or_else(|| lacks(abi, name));
    match (&constant.value, constant.fortran) {
        (Value::Integer(value), _) => format!("{{{value}}}"),
        (_, Some(integer)) => format!("{{{integer}, &mpi.{from_fortran}}}"),
        _ => lacks(abi, name),
    }
}

fn lacks(abi: &Description, name: &str) -> ! {
    panic!("{} has no usable MPI_{name}", abi.name)
}
