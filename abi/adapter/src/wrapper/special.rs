//! What the table's meanings do not say about a function.

use muster_abi_table::{Direction, Extent, Function, Parameter};

/// Whether the skeleton defines the whole function.
pub(super) fn is_local(function: &Function) -> bool {
    let base = function.base;
    let field = (base.strip_prefix("Status_get_")).or(base.strip_prefix("Status_set_"));
    matches!(field, Some("source" | "tag" | "error"))
        || base.ends_with("_toint")
        || base.ends_with("_fromint")
        || base.starts_with("Aint_")
        || matches!(base, "Get_version" | "Abi_get_version")
        || matches!(base, "Type_extent" | "Type_lb" | "Type_ub")
}

/// The conversion that a value needs, if the two ABIs differ in it.
pub(super) fn meaning(function: &Function, parameter: &Parameter) -> &'static str {
    let is_output = parameter.direction == Direction::Out;
    match (function.base, parameter.name, parameter.meaning.name) {
        ("Add_error_class", ..) => "new_class",
        ("Add_error_code", "errorcode", _) => "new_code",
        ("File_set_view", "disp", _) => "offset",
        (.., "offset") => "int",
        (.., "root") => "rank",
        (.., "color" | "precision") | (_, "outcount", "length") => "undefined",
        (_, "index", "index") => "undefined",
        (_, "count" | "size", "count" | "large_count") if is_output => "undefined",
        (.., meaning) => meaning,
    }
}

/// The argument for a parameter that no general rule converts.
pub(super) fn argument(
    function: &Function,
    parameter: &Parameter,
    other: &Parameter,
) -> Option<String> {
    let name = parameter.name;
    Some(match (function.base, name) {
        ("Register_datarep", "extra_state") => format!(
            "new_datarep(read_conversion_fn, write_conversion_fn, dtype_file_extent_fn, \
             extra_state, {})",
            function.is_large()
        ),
        ("Register_datarep", "dtype_file_extent_fn") => format!("{name} ? call_{name} : NULL"),
        ("Register_datarep", "read_conversion_fn" | "write_conversion_fn") => {
            let form = other
                .meaning
                .c_type
                .strip_prefix("MPI_Datarep_conversion_function")?;
            format!(
                "(void *){name} == MPI_CONVERSION_FN_NULL ? (void *)TO_CONVERSION_FN_NULL : call_{name}{form}"
            )
        }
        ("Comm_spawn", "argv") => "argv == MPI_ARGV_NULL ? TO_ARGV_NULL : argv".into(),
        (_, "array_of_argv") => format!("{name} == MPI_ARGVS_NULL ? TO_ARGVS_NULL : {name}"),
        // Only the root knows how many there are, so the target writes to the program's array.
        (_, "array_of_errcodes") => {
            format!("{name} == MPI_ERRCODES_IGNORE ? TO_ERRCODES_IGNORE : {name}")
        }
        (base, "obj_handle") => {
            let class = base.strip_prefix("T_")?.strip_suffix("_handle_alloc")?;
            format!("bound_object({class}_binding({class}_index), {name}, &(word){{0}})")
        }
        _ => return None,
    })
}

/// A statement that runs before any argument is converted.
pub(super) fn prologue(function: &Function) -> Option<String> {
    Some(String::from(match function.base {
        base if attaches_buffer(base) => "size = lend_buffer(&buffer, size, &refusal);",
        "Error_class" => {
            "if (errorclass && is_predefined_error(errorcode)) return *errorclass = errorcode, 0;"
        }
        "Type_struct" | "Type_create_struct" if !function.is_large() => {
            "if (has_bound_markers(count, array_of_types)) return struct_with_bounds(count, \
             array_of_blocklengths, array_of_displacements, array_of_types, newtype);"
        }
        // Which sized datatypes a program has depends on the release that compiled it.
        "Abi_get_fortran_info" => "if (info && !IS_STANDARD_ABI) return *info = MPI_INFO_NULL, 0;",
        "Error_string" => "if (describe_latest_error(errorcode, string, resultlen)) return 0;",
        _ => return None,
    }))
}

/// A statement that runs after every argument has been converted back.
pub(super) fn epilogue(function: &Function) -> Option<String> {
    let name = |index: usize| function.parameters[index].name;
    Some(match function.base {
        base if attaches_buffer(base) => "if (code) return_buffer(&buffer, size);".into(),
        "Buffer_detach" | "Comm_detach_buffer" | "Session_detach_buffer" => {
            "if (!code) *size = return_buffer(buffer_addr, *size);".into()
        }
        "Remove_error_class" | "Remove_error_code" => {
            format!("if (!code) forget_error({});", name(0))
        }
        "Comm_create_keyval" | "Type_create_keyval" | "Win_create_keyval" | "Keyval_create" => {
            format!(
                "if (!code) note_callbacks(*{}, {}, {});",
                name(2),
                name(0),
                name(1)
            )
        }
        "Comm_get_attr" | "Win_get_attr" | "Attr_get" => {
            format!(
                "if (!code && *flag) attribute_out({}, attribute_val);",
                name(1)
            )
        }
        "Type_get_contents" => "if (!code) contents_out(datatype_to, array_of_integers);".into(),
        "Comm_spawn" => {
            "if (is_root(comm, root)) errcodes_out(array_of_errcodes, maxprocs);".into()
        }
        "Comm_spawn_multiple" => "if (is_root(comm, root)) \
            errcodes_out(array_of_errcodes, sum(array_of_maxprocs, count));"
            .into(),
        _ => return None,
    })
}

fn attaches_buffer(base: &str) -> bool {
    base == "Buffer_attach" || base.ends_with("_attach_buffer")
}

/// The condition under which the standard lets a count be garbage, if there is one.
pub(super) fn is_ignored(function: &Function, parameter: &Parameter) -> Option<&'static str> {
    let has_root = function.parameter("root").is_some();
    let is_collective = function.chapter == "Collective communication";
    let scatters = function.base.to_lowercase().contains("scatter");
    Some(match (parameter.name, has_root) {
        ("origin_count", _) if function.parameter("result_count").is_some() => "op == MPI_NO_OP",
        _ if !is_collective => return None,
        ("sendcount", false) => "sendbuf == MPI_IN_PLACE",
        ("sendcount", true) if scatters => "!is_root(comm, root)",
        ("sendcount", true) => "sendbuf == MPI_IN_PLACE || is_in_roots_group(root)",
        ("recvcount", true) if scatters => "recvbuf == MPI_IN_PLACE || is_in_roots_group(root)",
        ("recvcount", true) => "!is_root(comm, root)",
        ("count", true) => "root == MPI_PROC_NULL",
        _ => return None,
    })
}

/// How many elements of an array may be read: none, where the standard lets it be garbage.
pub(super) fn length(function: &Function, parameter: &Parameter) -> String {
    let name = parameter.name;
    let operation = function.base.to_lowercase();
    let is = |part: &str| operation.contains(part);
    let is_sent = name.starts_with('s');
    String::from(match parameter.extent {
        _ if name == "array_of_info" => "is_root(comm, root) ? count : 0",
        Extent::Length(length) => length,
        _ if name == "destinations" => "sum(degrees, n)",
        _ if name == "edges" => "index && nnodes > 0 ? index[nnodes - 1] : 0",
        _ if is("t_event_get_info") => "num_elements ? *num_elements : 0",
        _ if is("neighbor") && is_sent => "neighbour_count(comm, OUTGOING)",
        _ if is("neighbor") => "neighbour_count(comm, INCOMING)",
        _ if is("reduce_scatter") => "local_count(comm)",
        _ if is("alltoall") && is_sent => "sendbuf == MPI_IN_PLACE ? 0 : peer_count(comm)",
        _ if is("alltoall") || is("allgatherv") => "peer_count(comm)",
        _ if is("gatherv") || is("scatterv") => "is_root(comm, root) ? peer_count(comm) : 0",
        _ => panic!("nothing gives the length of {name} in {}", function.name),
    })
}
