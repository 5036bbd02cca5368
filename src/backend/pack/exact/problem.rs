//! What any code for a region must do, and what it may use. This fixes what a proof is about.
//!
//! An op of the region has one of three roles. A *pinned* op stays as it is: an effect, a copy between temps, an op
//! that uses p0, or one with two results. A *result* is a value that a pinned op or later code reads. It keeps its
//! register, and any of its candidates may compute it. All other ops go, and their values are computed again only
//! if a chosen candidate reads them.

use crate::mir::{Alternatives, Dependences, Link, Op, VReg, ValueNumber};

/// The candidate that an op came from, unless the op is pinned. Its operands name values, not registers.
fn template<'a>(alternatives: &'a Alternatives, op: &Op) -> Option<&'a Op> {
    alternatives.of(op.value.filter(|_| op.results.len() == 1)?).first()
}

/// What a register holds from one write to the next. After coalescing, a register may be written many times.
#[derive(Clone, Copy, PartialEq)]
pub struct Definition {
    pub register: VReg,
    /// The number of the op that writes it, or `None` for an input of the region.
    pub writer: Option<usize>,
}

/// An op that every cover has in some form.
pub enum Required {
    Pinned { op: Op, reads: Vec<Definition> },
    Result { value: ValueNumber, register: VReg, line: u32 },
}

impl Required {
    pub fn writes(&self, vreg: VReg) -> bool {
        match self {
            Self::Pinned { op, .. } => op.defs().any(|def| def == vreg),
            Self::Result { register, .. } => *register == vreg,
        }
    }
}

/// That one op must not run after another, by their numbers.
#[derive(Clone, Copy)]
pub struct Dependence {
    pub earlier: usize,
    pub later: usize,
    pub link: Link,
}

pub struct Problem<'a> {
    pub alternatives: &'a Alternatives,
    /// In the order of the region. The writes of one register keep this order.
    pub required: Vec<Required>,
    /// Between pinned ops.
    pub dependences: Vec<Dependence>,
    /// The values that candidates may read without computing them, by the names that candidates give them.
    pub available: Vec<(VReg, Definition)>,
    /// The registers of the region that are read after it.
    pub live_out: &'a [VReg],
    /// The input line of each value that the region computes.
    pub lines: Vec<(ValueNumber, u32)>,
}

impl<'a> Problem<'a> {
    /// The region's one cover is its own ops.
    pub fn pinned(alternatives: &'a Alternatives, region: &[Op], live_out: &'a [VReg]) -> Self {
        Self::with_templates(alternatives, &vec![None; region.len()], region, live_out)
    }

    pub fn new(alternatives: &'a Alternatives, region: &[Op], live_out: &'a [VReg]) -> Self {
        let templates: Vec<Option<&Op>> = region.iter().map(|op| template(alternatives, op)).collect();
        Self::with_templates(alternatives, &templates, region, live_out)
    }

    fn with_templates(
        alternatives: &'a Alternatives,
        templates: &[Option<&Op>],
        region: &[Op],
        live_out: &'a [VReg],
    ) -> Self {
        let writer =
            |vreg, before: usize| region[..before].iter().rposition(|op| op.defs().any(|def| def == vreg));
        let name_of_result = |at: usize| templates[at].and_then(|template| template.results[0].vreg());

        // Each read of a register: its writer, and the name of its value if a candidate reads it.
        let mut reads: Vec<(VReg, Option<usize>, Option<VReg>)> = Vec::new();
        for (at, op) in region.iter().enumerate() {
            let kept = if op.is_predicated() { &op.results[..] } else { &[] };
            for (number, operand) in op.args.iter().chain(kept).enumerate() {
                let name = templates[at].and_then(|template| template.args.get(number)?.vreg());
                reads.extend(operand.vreg().map(|vreg| (vreg, writer(vreg, at), name)));
            }
        }
        reads.extend(live_out.iter().map(|&vreg| (vreg, writer(vreg, region.len()), None)));

        let is_required = |&at: &usize| {
            let name = name_of_result(at);
            name.is_none() || reads.iter().any(|read| read.1 == Some(at) && read.2 != name)
        };
        let places: Vec<usize> = (0..region.len()).filter(is_required).collect();
        let number = |at: usize| places.binary_search(&at).ok();
        let definition = |register, writer: Option<usize>| match writer {
            Some(at) => Some(Definition { register, writer: Some(number(at)?) }),
            None => Some(Definition { register, writer: None }),
        };

        let results =
            places.iter().filter_map(|&at| Some((region[at].defs().next()?, Some(at), name_of_result(at))));
        let mut available = Vec::new();
        for (register, writer, name) in reads.iter().copied().chain(results) {
            let value = name.zip(definition(register, writer));
            available.extend(value.filter(|value| !available.contains(value)));
        }

        let required = |&at: &usize| {
            let op = &region[at];
            match (templates[at].and(op.value), op.defs().next()) {
                (Some(value), Some(register)) => Required::Result { value, register, line: op.line },
                _ => {
                    let reads = op.uses().filter_map(|vreg| definition(vreg, writer(vreg, at))).collect();
                    Required::Pinned { op: op.clone(), reads }
                }
            }
        };
        let pinned = |at: usize| number(at).filter(|_| templates[at].is_none());
        let dependences = Dependences::of(region)
            .iter()
            .filter_map(|(earlier, later, link)| {
                Some(Dependence { earlier: pinned(earlier)?, later: pinned(later)?, link })
            })
            .collect();
        let lines = region.iter().filter_map(|op| Some((op.value?, op.line))).collect();
        Self {
            alternatives,
            required: places.iter().map(required).collect(),
            dependences,
            available,
            live_out,
            lines,
        }
    }

    /// The required op that ends a definition, by writing its register again.
    pub fn overwriter(&self, definition: Definition) -> Option<usize> {
        let first = definition.writer.map_or(0, |writer| writer + 1);
        (first..self.required.len()).find(|&number| self.required[number].writes(definition.register))
    }
}
