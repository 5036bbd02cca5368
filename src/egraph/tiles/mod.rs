//! The candidates for each value: the machine ops that cover some of its terms.
//!
//! The selection rules give nearly all of them, in `matching`. Two kinds are no patterns, and are made here: the
//! recipes for constants, which take a search, and the chains of tests in p0, which have a state.

mod constant;
mod matching;
mod predicate;

pub use matching::Labels;
pub use predicate::Truth;

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cost::{Cost, Target};
use super::language::Node;
use super::machine::{Piece, Source, Step};
use super::selection::{Goal, Grammar};
use super::terms::Terms;
use crate::isa::Bank;
use crate::mir::{self, Kind, Operand, VReg, ValueNumber};
use crate::numerics::{Op, Width};
use crate::pass::{Pass, Passes};

type Ops = SmallVec<[mir::Op; 1]>;
/// The numbers of selection rules, outermost first.
pub type Derivation = SmallVec<[u16; 8]>;

/// Stands for the tile's own register in code that other tiles may share.
const RESULT: Operand = Operand::Unused;

/// A way to compute a class. Its virtual registers are those of [`register`].
#[derive(Clone, Debug, Default)]
pub struct Tile {
    /// None for a leaf, and more than one only where a predicate comes between them.
    pub ops: Ops,
    /// Nodes of the candidates: classes, and last the base if there is one.
    pub needs: SmallVec<[Id; 4]>,
    pub cost: Cost,
    pub rules: Derivation,
    /// What p0 must hold first. If its sense is open, the ops are written as if it were true.
    pub base: Option<Truth>,
}

pub fn value_number(class: Id) -> ValueNumber {
    ValueNumber(usize::from(class) as u32)
}

/// The virtual register that stands for a class, or for the high word of a wide one.
pub fn register(class: Id, high: bool) -> Operand {
    value_number(class).word(high)
}

/// The inverse of [`register`].
pub fn class_of(vreg: VReg) -> (Id, bool) {
    let (value, high) = ValueNumber::named_by(vreg);
    (Id::from(value.0 as usize), high)
}

/// How much a tile may cover.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// One op, whose operands are registers.
    PlainForms,
    Folds,
}

/// All that the tiles of a shader depend on.
#[derive(Clone, Copy)]
pub struct Selector<'a> {
    pub terms: &'a Terms,
    pub grammar: &'a Grammar<'a>,
    pub target: &'a Target,
    pub reach: Reach,
    pub passes: Passes,
}

/// The tiles that are worth keeping, and the rules that had a part in any tile, kept or not.
#[derive(Default)]
pub struct Found {
    pub tiles: Vec<Tile>,
    pub matched: SmallVec<[u16; 16]>,
}

/// The single ops that set p0 for a class in a sense. Each chain that ends in the class asks for them again.
pub type Tests = FxHashMap<(Id, bool), Vec<(Ops, Derivation)>>;

struct Tiler<'a> {
    selector: Selector<'a>,
    labels: &'a Labels,
    class: Id,
    /// The tiles are to set p0, and may then read the class itself.
    testing: bool,
    found: Found,
}

impl Selector<'_> {
    /// The ways to get a class into a register.
    pub fn value_tiles(self, class: Id, may_write_p0: bool, labels: &Labels) -> Found {
        let mut tiler = Tiler { selector: self, labels, class, testing: false, found: Found::default() };
        if let [Node::Leaf(..)] = self.terms[class].nodes[..] {
            return Found { tiles: vec![Tile::default()], ..Found::default() };
        }
        if may_write_p0 && self.passes.has(Pass::PredicatedSelects) {
            tiler.overwrites();
        }
        tiler.by_rules();
        if self.passes.has(Pass::ConstantRecipes) {
            tiler.constant_recipes();
        }
        tiler.found
    }

    pub fn truth_tiles(self, truth: Truth, labels: &Labels, tests: &mut Tests) -> Found {
        let mut tiler =
            Tiler { selector: self, labels, class: truth.class, testing: true, found: Found::default() };
        tiler.truth(truth, tests);
        tiler.found
    }
}

impl<'a> Tiler<'a> {
    fn by_rules(&mut self) {
        let results = [false, true].map(|high| register(self.class, high));
        let words = 1 + usize::from(self.is_wide(self.class));
        let mut found = std::mem::take(&mut self.found);
        self.select(Goal::Value, self.class, &results[..words], &mut |ops, rules| {
            found.keep(self.tile(None, ops, rules))
        });
        self.found = found;
    }

    /// Whether the tile may compute this class itself, instead of reading it from a register.
    fn may_cover(&self, class: Id) -> bool {
        match self.selector.reach {
            Reach::PlainForms => class == self.class && !self.testing,
            Reach::Folds => true,
        }
    }

    /// The nodes of a class that the tile may cover.
    fn coverable(&self, class: Id) -> &'a [Node] {
        if self.may_cover(class) { &self.selector.terms[class].nodes } else { &[] }
    }

    fn applications(&self, class: Id) -> impl Iterator<Item = (Op, &'a [Id])> + use<'a> {
        let nodes = self.coverable(class).iter();
        nodes.filter_map(|node| if let Node::Apply(op, args) = node { Some((*op, &args[..])) } else { None })
    }

    fn is_wide(&self, class: Id) -> bool {
        matches!(self.selector.terms[class].nodes[0], Node::Apply(op, _) if op.result() == Width::Wide)
    }

    fn source(&self, class: Id) -> Source {
        match self.selector.terms[class].register() {
            Some(reg) if reg.bank == Bank::Const || reg.bank == Bank::VertexIn => {
                Source::new(Operand::Fixed(reg))
            }
            Some(reg) => Source { copy: Some(register(class, false)), ..Source::new(Operand::Fixed(reg)) },
            None => Source::new(register(class, false)),
        }
    }

    /// Reports the op as it is if it fits a group, or else with as few operands in temporaries as will do.
    fn legal(&self, step: &Step, results: &[Operand], found: &mut dyn FnMut(mir::Op)) {
        let copyable =
            step.sources.iter().rfold(0_u32, |set, source| set << 1 | u32::from(source.copy.is_some()));
        for size in 0..=copyable.count_ones() {
            let mut fits = false;
            for copies in (0..=copyable).filter(|set| set & !copyable == 0 && set.count_ones() == size) {
                let mut op = step.op(copies, results);
                op.args
                    .iter_mut()
                    .filter(|arg| **arg == RESULT)
                    .for_each(|arg| *arg = register(self.class, false));
                // With no choice to make, the question can wait until the tile is kept.
                if copyable == 0 || self.selector.target.cost(&op).is_some() {
                    fits = true;
                    found(op);
                }
            }
            if fits {
                return;
            }
        }
    }

    /// Reports the ways to run a piece of code. Several ops are run in one way only.
    fn ways(&self, piece: Piece, results: &[Operand], found: &mut dyn FnMut(Ops)) {
        let is_single = !matches!(piece, Piece::Sequence(_) | Piece::Wide(_));
        let (mut ops, mut steps) = (Ops::new(), 0);
        let finished = piece.steps(results, |step, results| {
            steps += 1;
            self.legal(step, results, &mut |op| match ops.len() + 1 == steps {
                _ if is_single => found(Ops::from_buf([op])),
                true => ops.push(op),
                false => {}
            });
        });
        if finished.is_ok() && !is_single && ops.len() == steps {
            found(ops);
        }
    }

    fn keep(&mut self, base: Option<Truth>, ops: Ops, rules: &[u16]) {
        let tile = self.tile(base, ops, rules);
        self.found.keep(tile);
    }

    /// `None` if no group holds one of the ops, or they need what cannot be there yet.
    fn tile(&self, base: Option<Truth>, ops: Ops, rules: &[u16]) -> Option<Tile> {
        let Selector { terms, target, .. } = self.selector;
        let (mut needs, mut written) = (SmallVec::<[Id; 4]>::new(), false);
        for op in &ops {
            for (class, _) in op.args.iter().filter_map(|arg| arg.vreg()).map(class_of) {
                if !(written && class == self.class || needs.contains(&class)) {
                    needs.push(class);
                }
            }
            written |= !op.results.is_empty() && !matches!(op.kind, Kind::Copy);
        }
        needs.sort_unstable();
        // Equal terms may stand on leaves that come later, or on the class itself.
        let is_late = |class: Id| terms[class].available > terms[self.class].available;
        let is_circular = !self.testing && needs.contains(&self.class);
        if is_circular || needs.iter().copied().chain(base.map(|base| base.class)).any(is_late) {
            return None;
        }
        let cost = ops.iter().try_fold(Cost::default(), |sum, op| Some(sum + target.cost(op)?))?;
        Some(Tile { ops, needs, cost, rules: Derivation::from_slice(rules), base })
    }
}

impl Found {
    /// Keeps a tile, unless one that needs no more is as cheap.
    fn keep(&mut self, tile: Option<Tile>) {
        let Some(tile) = tile else { return };
        let Self { tiles, matched } = self;
        for rule in &tile.rules {
            if !matched.contains(rule) {
                matched.push(*rule);
            }
        }
        if !tiles.iter().any(|other| other.beats(&tile)) {
            tiles.retain(|other| !tile.beats(other));
            tiles.push(tile);
        }
    }
}

impl Tile {
    /// The classes that the ops read.
    pub fn inputs(&self) -> &[Id] {
        &self.needs[..self.needs.len() - usize::from(self.base.is_some())]
    }

    fn beats(&self, other: &Self) -> bool {
        self.cost.groups <= other.cost.groups
            && self.cost.bytes <= other.cost.bytes
            && self.base.is_none_or(|base| other.base == Some(base))
            && self.needs.iter().all(|need| other.needs.contains(need))
    }
}
