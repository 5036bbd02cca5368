//! The candidates for each value: the machine ops that cover some of its terms, with their modifiers.

mod arithmetic;
mod bitwise;
mod bytes;
mod constant;
mod predicate;
mod select;

pub use predicate::Truth;

use egg::Id;
use smallvec::SmallVec;

use super::cost::{Cost, Target};
use super::language::Node;
use super::terms::Terms;
use crate::isa::{Bank, constant_register};
use crate::mir::{self, Kind, Operand, Sign, VReg};
use crate::numerics::{Op, Width};

/// A way to compute a class. Its virtual registers are those of [`register`].
#[derive(Clone, Debug, Default)]
pub struct Tile {
    /// None for a leaf, and more than one only where a predicate comes between them.
    pub ops: SmallVec<[mir::Op; 1]>,
    /// Nodes of the candidates: classes, and last the base if there is one.
    pub needs: SmallVec<[Id; 4]>,
    pub cost: Cost,
    /// The outermost op that it covers, if it starts from one node.
    pub root: Option<Op>,
    /// What p0 must hold first. If its sense is open, the ops are written as if it were true.
    pub base: Option<Truth>,
}

/// The virtual register that stands for a class, or for the high word of a wide one.
pub fn register(class: Id, high: bool) -> Operand {
    Operand::Virtual(VReg(2 * usize::from(class) as u32 + u32::from(high)))
}

/// The inverse of [`register`].
pub fn class_of(vreg: VReg) -> (Id, bool) {
    (Id::from(vreg.index() / 2), vreg.0 % 2 == 1)
}

/// An operand with the modifiers that make it the wanted value.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Source {
    operand: Operand,
    /// The same value in a temporary, for a slot that cannot read the operand's bank.
    copy: Option<Operand>,
    sign: Sign,
    floor: bool,
}

type Sources = SmallVec<[Source; 4]>;

impl Source {
    fn new(operand: Operand) -> Self {
        Self { operand, copy: None, sign: Sign::default(), floor: false }
    }

    fn constant(bits: u32) -> Option<Self> {
        constant_register(bits).map(|reg| Self::new(Operand::Fixed(reg)))
    }

    fn small(bits: u32) -> Self {
        Self::new(Operand::constant(bits))
    }

    fn negated(self) -> Self {
        Self { sign: Sign { neg: !self.sign.neg, ..self.sign }, ..self }
    }
}

struct Tiler<'a> {
    terms: &'a Terms,
    target: &'a Target,
    class: Id,
    /// The tiles are to set p0, and may then read the class itself.
    testing: bool,
    may_write_p0: bool,
    root: Option<Op>,
    tiles: Vec<Tile>,
}

/// The ways to get a class into a register.
pub fn value_tiles(terms: &Terms, target: &Target, class: Id, may_write_p0: bool) -> Vec<Tile> {
    let mut tiler =
        Tiler { terms, target, class, testing: false, may_write_p0, root: None, tiles: Vec::new() };
    match terms[class].nodes[..] {
        [Node::Leaf(..)] => return vec![Tile::default()],
        [Node::Input(reg)] => tiler.offer(Kind::Copy, &[Source::new(Operand::Fixed(reg))]),
        [Node::Const(bits)] => tiler.constant(bits),
        _ => {
            for (op, args) in tiler.nodes(class) {
                tiler.root = Some(op);
                tiler.arithmetic(op, args);
                tiler.select(op, args);
            }
            tiler.root = None;
            tiler.modified();
            tiler.bitwise();
        }
    }
    tiler.tiles
}

pub fn truth_tiles(terms: &Terms, target: &Target, truth: Truth) -> Vec<Tile> {
    let mut tiler = Tiler {
        terms,
        target,
        class: truth.class,
        testing: true,
        may_write_p0: true,
        root: None,
        tiles: Vec::new(),
    };
    tiler.truth(truth);
    tiler.tiles
}

impl<'a> Tiler<'a> {
    /// The nodes of a class that the tile may cover.
    fn nodes(&self, class: Id) -> impl Iterator<Item = (Op, &'a [Id])> + use<'a> {
        let terms = self.terms;
        let own_line = terms[class].line == terms[self.class].line && !self.testing;
        let nodes = if !terms.line_by_line || own_line { &terms[class].nodes[..] } else { &[] };
        nodes
            .iter()
            .filter_map(|node| if let Node::Apply(op, args) = node { Some((*op, &args[..])) } else { None })
    }

    fn applications(&self, class: Id, wanted: Op) -> impl Iterator<Item = &'a [Id]> + use<'a> {
        self.nodes(class).filter(move |(op, _)| *op == wanted).map(|(_, args)| args)
    }

    fn plain(&self, class: Id) -> Source {
        match self.terms[class].register() {
            Some(reg) if reg.bank == Bank::Const || reg.bank == Bank::VertexIn => {
                Source::new(Operand::Fixed(reg))
            }
            Some(reg) => Source { copy: Some(register(class, false)), ..Source::new(Operand::Fixed(reg)) },
            None => Source::new(register(class, false)),
        }
    }

    /// The class as it is, and as `neg` and `abs` make it from others. `core` gives what `abs` applies to.
    fn signed(&self, class: Id, [neg, abs]: [Op; 2], core: impl Fn(Id) -> Sources) -> Sources {
        let magnitudes = |class| {
            let inner = self.applications(class, abs).flat_map(|args| core(args[0]));
            core(class)
                .into_iter()
                .chain(inner.map(|it| Source { sign: Sign { abs: true, neg: false }, ..it }))
        };
        let negations =
            self.applications(class, neg).flat_map(|args| magnitudes(args[0])).map(Source::negated);
        magnitudes(class).chain(negations).chain(self.negated_constant(class, neg)).collect()
    }

    fn results(&self) -> SmallVec<[Operand; 2]> {
        let wide = self.nodes(self.class).any(|(op, _)| op.result() == Width::Wide);
        [false, true][..1 + usize::from(wide)].iter().map(|&high| register(self.class, high)).collect()
    }

    /// The op as it is if it fits a group, or else with as few operands in temporaries as will do.
    fn legal(&self, kind: Kind, sources: &[Source], results: &[Operand]) -> SmallVec<[mir::Op; 1]> {
        let copyable =
            (0..sources.len()).filter(|&at| sources[at].copy.is_some()).fold(0_u32, |set, at| set | 1 << at);
        let with_copies = |set: u32| {
            let operand =
                |(at, it): (usize, &Source)| it.copy.filter(|_| set >> at & 1 == 1).unwrap_or(it.operand);
            let args: SmallVec<[Operand; 4]> = sources.iter().enumerate().map(operand).collect();
            let op = mir::Op::new(kind.clone(), &args, results);
            self.target.cost(&op).map(|_| op)
        };
        let of_size = |size| {
            let sets = (0..=copyable).filter(|set| set & !copyable == 0 && set.count_ones() == size);
            sets.filter_map(with_copies).collect::<SmallVec<_>>()
        };
        (0..=copyable.count_ones()).map(of_size).find(|ops| !ops.is_empty()).unwrap_or_default()
    }

    fn offer(&mut self, kind: Kind, sources: &[Source]) {
        let own = register(self.class, false);
        if sources.iter().all(|source| source.operand != own) {
            for op in self.legal(kind, sources, &self.results()) {
                self.keep(SmallVec::from_buf([op]));
            }
        }
    }

    fn keep(&mut self, ops: SmallVec<[mir::Op; 1]>) {
        self.keep_after(None, ops);
    }

    /// Keeps a tile, unless one that needs no more is as cheap.
    fn keep_after(&mut self, base: Option<Truth>, ops: SmallVec<[mir::Op; 1]>) {
        let (mut needs, mut cost) = (SmallVec::<[Id; 4]>::new(), Cost::default());
        let mut written = false;
        for op in &ops {
            let read = op.args.iter().filter_map(|arg| Some(class_of(arg.vreg()?).0));
            needs.extend(read.filter(|&class| !(written && class == self.class)));
            written |= !op.results.is_empty() && op.kind != Kind::Copy;
            let Some(share) = self.target.cost(op) else { return };
            cost = cost + share;
        }
        needs.sort_unstable();
        needs.dedup();
        // Equal terms may stand on leaves that come later, or on the class itself.
        let available = self.terms[self.class].available;
        let is_late = |class: Id| self.terms[class].available > available;
        let is_circular = !self.testing && needs.contains(&self.class);
        if is_circular || needs.iter().copied().chain(base.map(|it| it.class)).any(is_late) {
            return;
        }
        let tile = Tile { ops, needs, cost, root: self.root, base };
        if !self.tiles.iter().any(|other| other.beats(&tile)) {
            self.tiles.retain(|other| !tile.beats(other));
            self.tiles.push(tile);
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
