//! A generated shader.

use rustc_hash::FxHashSet;

use crate::ir::{Shader, Value};

pub struct Program {
    pub shader: Shader,
    /// The values that bound loops and keep the lanes' memory apart.
    pub fixed: FxHashSet<Value>,
}
