//! The shape of the C functions that stand for a procedure.

use crate::procedure::{Procedure, Type};

/// The name of the static function that every link name of a procedure leads to.
pub(crate) fn body_name(procedure: Procedure) -> String {
    format!("f_{}", procedure.name().to_lowercase())
}

/// The type and name of each C parameter. Fortran puts the lengths of strings last.
pub(crate) fn c_parameters(procedure: Procedure) -> Vec<(String, String)> {
    let mut all = Vec::new();
    let mut lengths = Vec::new();
    for parameter in procedure.parameters() {
        let (name, type_of) = (parameter.name, procedure.type_of(parameter));
        all.push((format!("{} *", type_of.in_c()), name.to_owned()));
        if type_of == Type::Text {
            lengths.push(("size_t ".to_owned(), format!("{name}_length")));
        }
    }
    if procedure.has_ierror() {
        all.push(("MPI_Fint *".to_owned(), "ierror".to_owned()));
    }
    [all, lengths].concat()
}

/// A static function with the parameters of a procedure.
pub(crate) fn function(procedure: Procedure, name: &str, statements: &[String]) -> String {
    let parameters = c_parameters(procedure).into_iter();
    let parameters: Vec<_> = parameters.map(|(c_type, name)| c_type + &name).collect();
    let parameters = if parameters.is_empty() {
        "void".to_owned()
    } else {
        parameters.join(", ")
    };
    let result = procedure.result().map_or("void", Type::in_c);
    let statements = statements.join("\n    ");
    format!("\nstatic {result} {name}({parameters})\n{{\n    {statements}\n}}\n")
}
