//! The entry points that take descriptors. `c/sections.h` says what becomes of an array section.

use muster_abi_table::{Direction, Extent, Parameter};

use crate::c_function::{body_name, c_parameters, function};
use crate::procedure::{Procedure, Type};

pub(crate) fn definition(procedure: Procedure) -> String {
    let is_buffer = |p: &&Parameter| procedure.type_of(p) == Type::Choice;
    let buffers: Vec<_> = procedure.parameters().filter(is_buffer).collect();
    let body = body_name(procedure);
    let call = |argument: &dyn Fn(String) -> String| {
        let names = c_parameters(procedure).into_iter().map(|p| argument(p.1));
        format!("{body}({});", names.collect::<Vec<_>>().join(", "))
    };
    let direct = call(
        &|name| match buffers.iter().any(|buffer| buffer.name == name) {
            true => format!("first_element({name})"),
            false => name,
        },
    );
    if procedure.only_locates() {
        return function(procedure, &format!("{body}_ts"), &[direct]);
    }

    let mut slow = vec![format!(
        "struct sections sections = {{.use = {}}};",
        usage(procedure)
    )];
    for buffer in &buffers {
        slow.extend(preparation(procedure, buffer));
    }
    let indirect = call(&|name| {
        if name == "ierror" {
            "&sections.code".to_owned()
        } else {
            name
        }
    });
    slow.push(format!("if (!sections.code) {indirect}"));
    slow.push(format!("else {};", complaint(procedure)));
    let request = procedure.new_request().map_or("0", |request| request.name);
    slow.push(format!("finish_sections(&sections, {request}, ierror);"));

    let tests: Vec<_> = buffers
        .iter()
        .map(|b| format!("is_contiguous({})", b.name))
        .collect();
    let choice = [
        format!("if ({}) {direct}", tests.join(" && ")),
        format!("else {}", call(&|name| name).replacen('(', "_sections(", 1)),
    ];
    function(procedure, &format!("{body}_sections"), &slow).replacen("static", "SELDOM static", 1)
        + &function(procedure, &format!("{body}_ts"), &choice)
}

/// The variant of `enum use`.
fn usage(procedure: Procedure) -> &'static str {
    let is_kept = |p: &Parameter| p.meaning.name == "memory";
    match procedure.new_request() {
        _ if !procedure.is_asynchronous() => "DURING_CALL",
        Some(_) if procedure.name().contains("_init") => "AT_EACH_START",
        Some(_) => "UNTIL_COMPLETE",
        None if procedure.parameters().any(is_kept) => "AS_MEMORY",
        None => "UNTIL_SYNCHRONISED",
    }
}

/// Replaces a descriptor by an address, and perhaps the count and datatype by others.
fn preparation(procedure: Procedure, buffer: &Parameter) -> Vec<String> {
    let name = buffer.name;
    let is_written = buffer.direction != Direction::In || buffer.meaning.name == "memory";
    let common = format!("&sections, {name}, {is_written}");
    // In a collective they count for each peer, or for two buffers, or meet an operation.
    let is_collective = matches!(
        procedure.0.chapter,
        "Collective communication" | "Topologies"
    );
    match buffer.extent {
        Extent::Elements { count, datatype } if !is_collective => {
            let count_type = procedure.0.parameter(count).expect("the table is sound");
            let count_type = procedure.type_of(count_type).in_c();
            vec![
                format!("{count_type} one_{name} = 1;"),
                format!("MPI_Fint *{name}_type = {datatype};"),
                format!("{name} = typed_section({common}, *{count}, &{datatype});"),
                format!("if ({datatype} != {name}_type) {count} = &one_{name};"),
            ]
        }
        _ if procedure.is_partitioned() => {
            vec![format!(
                "{name} = partitioned_section({common}, *partitions, *count, *datatype);"
            )]
        }
        _ => {
            let mut names = ["recvtype", "datatype"].into_iter();
            let datatype = names.find(|name| procedure.0.parameter(name).is_some());
            let is_typed = buffer.meaning.name == "buffer";
            let datatype = datatype.filter(|_| is_typed).unwrap_or("0");
            vec![format!("{name} = copied_section({common}, {datatype});")]
        }
    }
}

/// Gives a refusal to the error handler of the call's object.
fn complaint(procedure: Procedure) -> String {
    let has_handler = |p: &&Parameter| {
        p.direction == Direction::In
            && matches!(p.meaning.name, "comm" | "win" | "file" | "session")
    };
    let Some(object) = procedure.parameters().find(has_handler) else {
        return "PMPI_Comm_call_errhandler(MPI_COMM_SELF, sections.code)".to_owned();
    };
    let (name, kind, c_type) = (object.name, object.meaning.name, &object.meaning.c_type);
    format!("P{c_type}_call_errhandler({kind}_f2c(*{name}), sections.code)")
}
