//! Value numbering: which values are computed in the same way. It knows no algebra, and ignores scopes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Inst, Kind, Shader, Value};

pub struct Numbering<'a> {
    /// By value, the first that is computed in the same way.
    pub leaders: Vec<Value>,
    expressions: FxHashMap<(Kind, SmallVec<[Value; 4]>), &'a [Value]>,
}

impl<'a> Numbering<'a> {
    /// Each value starts as its own leader.
    pub fn new(shader: &Shader) -> Self {
        Self {
            leaders: (0..shader.widths.len() as u32).map(Value).collect(),
            expressions: FxHashMap::default(),
        }
    }

    pub fn leader(&self, value: Value) -> Value {
        self.leaders[value.index()]
    }

    /// Takes an instruction whose results depend only on its operands, and says whether it repeats an earlier one.
    pub fn repeats(&mut self, inst: &'a Inst) -> bool {
        let args = inst.args.iter().map(|&arg| self.leader(arg)).collect();
        let first = *self.expressions.entry((inst.kind, args)).or_insert(&inst.results);
        // Two unpacks may differ in nothing but how many elements they give.
        let repeats = first != inst.results && first.len() >= inst.results.len();
        if repeats {
            inst.results.iter().zip(first).for_each(|(own, &leader)| self.leaders[own.index()] = leader);
        }
        repeats
    }
}
