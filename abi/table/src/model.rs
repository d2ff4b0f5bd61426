//! The table, once parsed.

/// Everything that `mpi.h` declares.
pub struct Table {
    /// Every meaning but the callback types.
    pub meanings: Vec<Meaning>,
    /// The callback types, each followed by its `_c` form if it has one.
    pub callbacks: Vec<Function>,
    /// The functions, each followed by its `_c` form if it has one.
    pub functions: Vec<Function>,
    /// Muster's own functions, which only C has.
    pub extensions: Vec<Function>,
    /// The constants, grouped by meaning.
    pub constants: Vec<Constant>,
}

/// How values of a meaning are passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// By value as an input, and by address otherwise.
    Value,
    /// A value of a C `enum`.
    Enumeration,
    /// The handle of an MPI object.
    Handle,
    /// A handle of the tool interface.
    ToolHandle,
    /// Always by address.
    Addressed,
    /// A `void *`, whatever its direction.
    Pointer,
    /// The address of a function.
    Callback,
}

/// What a value stands for, such as `rank` or `count`.
#[derive(Clone, Debug)]
pub struct Meaning {
    /// Its name in the table.
    pub name: &'static str,
    /// How it is passed.
    pub family: Family,
    /// Its C type in the function at hand.
    pub c_type: String,
    /// The C type that it takes on in a `_c` function, if that is another.
    pub(crate) large_type: Option<String>,
    /// The error class for a value that is out of range.
    pub(crate) error_class: &'static str,
}

/// Who reads and who writes a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The function reads it.
    In,
    /// The function writes it.
    Out,
    /// The function reads it and may write it.
    InOut,
}

/// How much a parameter points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// It is no array.
    Single,
    /// As many elements as this parameter or constant says.
    Length(&'static str),
    /// The objects involved decide, as the size of a communicator does.
    Implied,
    /// A buffer, described by two other parameters.
    Elements {
        /// The parameter that counts the elements.
        count: &'static str,
        /// The parameter that gives their type.
        datatype: &'static str,
    },
}

/// A parameter of a function or callback.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name in the standard.
    pub name: &'static str,
    /// What it stands for.
    pub meaning: Meaning,
    /// Who reads and who writes it.
    pub direction: Direction,
    /// How much it points to.
    pub extent: Extent,
}

/// One form of a function or callback type.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name without `MPI_` or `MPIX_`, such as `Send_c`.
    pub name: String,
    /// The name of its entry in the table, such as `Send`.
    pub base: &'static str,
    /// The heading that it stands under.
    pub chapter: &'static str,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Whether `...` follows them.
    pub(crate) variadic: bool,
    /// What it returns, if anything.
    pub result: Option<Meaning>,
}

/// A named value.
pub struct Constant {
    /// The name without `MPI_`.
    pub name: &'static str,
    /// What it stands for.
    pub meaning: Meaning,
    /// Whether it is a special address that replaces an array of that meaning.
    pub replaces_array: bool,
    /// The value, as both C and Rust write it.
    pub value: &'static str,
}

impl Function {
    /// Whether this is a `_c` form.
    pub fn is_large(&self) -> bool {
        self.name != self.base
    }

    /// Whether MPI-5.0 has it; the others were removed in MPI-3, or are extensions.
    pub fn is_standard(&self) -> bool {
        !self.chapter.starts_with("Removed") && !self.is_extension()
    }

    fn is_extension(&self) -> bool {
        self.chapter == "Extensions"
    }

    /// What C calls it. Its twin for profilers has a `P` in front.
    pub(crate) fn c_name(&self) -> String {
        let prefix = if self.is_extension() { "MPIX" } else { "MPI" };
        format!("{prefix}_{}", self.name)
    }

    /// The parameter of this name.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|p| p.name == name)
    }
}

impl Parameter {
    /// Whether it is an array of values of its meaning. Buffers and strings are not.
    pub fn is_array(&self) -> bool {
        self.extent != Extent::Single && !matches!(self.meaning.name, "buffer" | "string")
    }

    /// Whether C passes the address of a value of its meaning's type.
    pub fn is_indirect(&self) -> bool {
        self.direction != Direction::In
            || self.is_array()
            || self.meaning.family == Family::Addressed
    }

    /// Whether C declares the target `const`. It cannot for arrays of arrays or of pointers.
    pub(crate) fn is_const(&self) -> bool {
        self.direction == Direction::In
            && self.is_indirect()
            && !self.meaning.c_type.ends_with(['*', ']'])
    }
}
