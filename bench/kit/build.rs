//! Declares the standard ABI's constants, and the calls that benchmarks make, from the table.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use muster_abi_table::{Constant, Direction, Family, Function, Meaning, Parameter, Table};

const CALLS: &str = "
    Init Finalize Abort Get_library_version Get_processor_name Error_string
    Comm_rank Comm_size Comm_free Comm_dup_with_info Comm_split_type
    Comm_set_errhandler Info_create Info_set Info_free
    Send Recv Isend Irecv Send_init Recv_init Start Startall Wait Waitall Request_free
    Barrier Bcast Gather Scatter Allgather Allgatherv Alltoall Alltoallv
    Reduce Allreduce Dist_graph_create_adjacent Neighbor_alltoallv Neighbor_alltoallv_init
    T_init_thread T_finalize T_pvar_get_index T_pvar_session_create T_pvar_session_free
    T_pvar_handle_alloc T_pvar_start T_pvar_read
";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let table = Table::load();
    let handles = table.meanings.iter().filter(|it| is_handle(it));
    let mut text: String = handles
        .map(|it| format!("pub type {} = usize;\n", it.c_type))
        .collect();
    text.extend(table.constants.iter().filter_map(constant));

    let (mut fields, mut values) = (String::new(), String::new());
    for name in CALLS.split_whitespace() {
        let function = table.functions.iter().find(|it| it.name == name);
        let function = function.ok_or(format!("the table has no MPI_{name}"))?;
        fields += &format!("pub {name}: {},\n", signature(function));
        values += &format!("{name}: library.require(c\"MPI_{name}\")?,\n");
    }
    text += &format!(
        "pub struct Calls {{\n{fields}}}
        impl Calls {{
            pub(super) fn of(library: &super::library::Library) -> crate::Result<Self> {{
                // SAFETY: each field has the type that the standard ABI gives the function.
                Ok(unsafe {{ Self {{\n{values}}} }})
            }}
        }}\n"
    );
    let out = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(out.join("c.rs"), text)?)
}

fn is_handle(meaning: &Meaning) -> bool {
    matches!(meaning.family, Family::Handle | Family::ToolHandle)
}

fn constant(constant: &Constant) -> Option<String> {
    let Constant { name, value, .. } = constant;
    let meaning = &constant.meaning;
    let is_address = constant.replaces_array || meaning.family == Family::Pointer;
    let rust_type = match meaning.c_type.as_str() {
        _ if is_address || is_handle(meaning) => "usize",
        "int" => "c_int",
        _ => return None,
    };
    Some(format!("pub const MPI_{name}: {rust_type} = {value};\n"))
}

fn signature(function: &Function) -> String {
    let parameters = Vec::from_iter(function.parameters.iter().map(parameter_type));
    format!("unsafe extern \"C\" fn({}) -> c_int", parameters.join(", "))
}

fn parameter_type(parameter: &Parameter) -> String {
    let value = match parameter.meaning.c_type.as_str() {
        "int" => "c_int",
        "char" => "c_char",
        "char **" => "*mut *mut c_char",
        "void" => "c_void",
        "void *" => "*mut c_void",
        name => name,
    };
    match (parameter.is_indirect(), parameter.direction) {
        (false, _) => value.into(),
        (true, Direction::In) => format!("*const {value}"),
        (true, _) => format!("*mut {value}"),
    }
}
