//! Says for each kind of handle which objects it stands for.

mod datatype;
mod op;
