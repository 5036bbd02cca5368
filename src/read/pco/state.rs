//! What the reader knows of a shader as it goes through the instructions.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::read::Options;
use crate::read::nir::Nir;
use crate::read::source::Section;
use crate::read::steps::Var;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// A file of IR alone, whose decimals mean what they say.
    Bare,
    Log(Option<&'a Nir<'a>>),
}

impl<'a> Origin<'a> {
    pub fn nir(self) -> Option<&'a Nir<'a>> {
        if let Self::Log(nir) = self { nir } else { None }
    }
}

/// What one instruction leaves for those after it.
pub struct State<'a> {
    pub section: Section<'a>,
    pub origin: Origin<'a>,
    pub options: Options,
    pub vectors: FxHashMap<u32, Vector>,
    pub words: Vec<Var>,
    /// The result and operand of the `fsinc` that p0 is known to come from.
    pub sinc: Option<(Var, Var)>,
    /// The low words of the addresses that point into scratch memory.
    pub scratch_addresses: FxHashSet<Var>,
    /// There has been an `idf`.
    pub has_flushed: bool,
    /// Neither a NIR nor cache modes tell the coherent reads from the others.
    pub hides_coherence: bool,
}

/// What a `%N` stands for: a run of [`State::words`].
#[derive(Clone, Copy)]
pub struct Vector {
    pub start: usize,
    pub length: usize,
    /// A `comp` prints no width. It is one word, unless its user needs those that follow too.
    pub reach: usize,
}
