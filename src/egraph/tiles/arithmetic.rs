//! Tiles for phases 0 and 1, the pack unit and the complex ops.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Source, Sources, Tiler, register};
use crate::isa::{Condition, Field, Group, Instr, Opcode, ReducePart};
use crate::mir::{self, Kind, Operand};
use crate::numerics::{Op, Width, float};

/// The fields for floor, abs and neg on each operand. No op has a floor on its second.
const MODIFIERS: [(Option<Field>, Field, Field); 3] = [
    (Some(Field::FloorA), Field::AbsA, Field::NegA),
    (None, Field::AbsB, Field::NegB),
    (Some(Field::FloorC), Field::AbsC, Field::NegC),
];

/// The op with its operands' modifiers, if it takes them all.
pub(super) fn with_modifiers(instr: Instr, sources: &[Source]) -> Option<Instr> {
    sources.iter().zip(MODIFIERS).try_fold(instr, |instr, (source, (floor, abs, neg))| {
        let instr = if source.floor { instr.try_with(floor?, true)? } else { instr };
        instr.try_with(abs, source.sign.abs)?.try_with(neg, source.sign.neg)
    })
}

/// A complex op on its first argument, into its result.
fn complex(instr: Instr) -> Group {
    let mut group = Group::of(instr);
    (group.sources[0], group.dests[0]) = (Kind::arg(0), Kind::result(0));
    group
}

fn float_instr(op: Op) -> Option<Instr> {
    let opcode = match op {
        Op::FAdd | Op::FAddLp => Opcode::Fadd,
        Op::FMul | Op::FMulLp => Opcode::Fmul,
        Op::FMad | Op::FMadLp => Opcode::Fmad,
        _ => return None,
    };
    Some(Instr::new(opcode).with(Field::LowPrecision, matches!(op, Op::FAddLp | Op::FMulLp | Op::FMadLp)))
}

impl Tiler<'_> {
    pub(super) fn floats(&self, class: Id) -> Sources {
        self.signed(class, [Op::ModNeg, Op::ModAbs], |class| {
            let floored = |args: &[Id]| Source { floor: true, ..self.plain(args[0]) };
            [self.plain(class)]
                .into_iter()
                .chain(self.applications(class, Op::ModFloor).map(floored))
                .collect()
        })
    }

    fn integers(&self, class: Id) -> Sources {
        self.signed(class, [Op::ModINeg, Op::ModIAbs], |class| smallvec![self.plain(class)])
    }

    /// The low and the high word of a wide class.
    fn halves(&self, class: Id) -> SmallVec<[[Source; 2]; 2]> {
        let pairs =
            self.applications(class, Op::Pair).map(|words| [self.plain(words[0]), self.plain(words[1])]);
        pairs.chain([[false, true].map(|high| Source::new(register(class, high)))]).collect()
    }

    pub(super) fn alu(&mut self, instr: Instr, sources: &[Source]) {
        if let Some(instr) = with_modifiers(instr, sources) {
            self.offer(Kind::Alu(instr), sources);
        }
    }

    /// Offers a float or integer op with every choice of sources, and its first two in either order.
    fn commuting(&mut self, instr: Instr, choices: &[Sources]) {
        let third: SmallVec<[Option<Source>; 4]> =
            choices.get(2).map_or(smallvec![None], |sources| sources.iter().copied().map(Some).collect());
        for (&a, &b) in choices[0].iter().flat_map(|a| choices[1].iter().map(move |b| (a, b))) {
            // Routing exchanges the operands by itself, as long as their modifiers allow.
            let orders = if a.floor || b.floor || b.sign.neg { &[(a, b), (b, a)][..] } else { &[(a, b)] };
            for (&(a, b), c) in orders.iter().flat_map(|order| third.iter().map(move |c| (order, c))) {
                // The short forms negate only the first factor.
                let is_product = matches!(instr.op, Opcode::Fmul | Opcode::Fmad);
                let (a, b) = if is_product && b.sign.neg { (a.negated(), b.negated()) } else { (a, b) };
                let signed = instr.op == Opcode::Imadd32 && [a, b].iter().chain(c).any(|it| it.sign.abs);
                let sources: Sources = [a, b].into_iter().chain(*c).collect();
                self.alu(instr.with(Field::Signed, signed), &sources);
            }
        }
    }

    fn float(&mut self, op: Op, args: &[Id], saturate: bool) {
        if let Some(instr) = float_instr(op) {
            let choices: SmallVec<[Sources; 3]> = args.iter().map(|&arg| self.floats(arg)).collect();
            self.commuting(instr.with(Field::Saturate, saturate), &choices);
        }
    }

    /// Offers a complex op. Each is alone in its group, and reads its first source with modifiers.
    fn whole(&mut self, group: Group, args: &[Id]) {
        let Some((phase, instr)) = group.ops().next() else { return };
        for source in self.floats(args[0]) {
            if let Some(instr) = with_modifiers(instr, &[source]) {
                let mut group = group;
                group.set(phase, instr);
                let sources: Sources =
                    [source].into_iter().chain(args.get(1).map(|&it| self.plain(it))).collect();
                self.offer(Kind::whole(group), &sources);
            }
        }
    }

    /// Offers `fsinc` and then ops under the predicate that it sets.
    fn sinc(&mut self, angle: Id, then: impl Fn(Operand, Operand) -> SmallVec<[mir::Op; 2]>) {
        let result = register(self.class, false);
        let kind = Kind::whole(complex(Instr::new(Opcode::Fsinc)));
        for first in self.legal(kind, &[self.plain(angle)], &[result]) {
            let rest = then(result, first.args[0]);
            self.keep([first].into_iter().chain(rest).collect());
        }
    }

    pub(super) fn arithmetic(&mut self, op: Op, args: &[Id]) {
        let simple = |opcode| complex(Instr::new(opcode));
        match op {
            Op::FRcp => self.whole(simple(Opcode::Frcp), args),
            Op::FRsq => self.whole(simple(Opcode::Frsq), args),
            Op::FLog => self.whole(simple(Opcode::Flog), args),
            Op::FLogCn => self.whole(simple(Opcode::Flogcn), args),
            Op::FExp => self.whole(simple(Opcode::Fexp), args),
            Op::Sinc => self.whole(simple(Opcode::Fsinc), args),
            Op::ReduceA(wave) => {
                let mut group = complex(Instr::new(Opcode::Fred).with(Field::Wave, wave));
                group.dests.swap(0, 1);
                self.whole(group, args);
            }
            Op::ReduceB(wave) => {
                let mut group = complex(
                    Instr::new(Opcode::Fred).with(Field::Wave, wave).with(Field::Part, ReducePart::B),
                );
                group.sources[3] = Kind::arg(1);
                self.whole(group, args);
            }
            Op::Sine => self.sinc(args[0], |result, angle| {
                let scale = mir::Op::new(Kind::Alu(Instr::new(Opcode::Fmul)), &[result, angle], &[result]);
                smallvec![scale.when(Condition::P0)]
            }),
            Op::SincScales => self.sinc(args[0], |result, _| {
                let one = mir::Op::copy(result, Source::small(1).operand);
                // A plain write would leave `fsinc` with a dead result, and it would be dropped with its p0.
                let zero = mir::Op::copy(result, Operand::ZERO);
                smallvec![zero.when(Condition::NotP0), one.when(Condition::P0)]
            }),
            Op::ModSat => {
                for (op, args) in self.nodes(args[0]) {
                    self.float(op, args, true);
                }
                for source in self.floats(args[0]) {
                    self.alu(
                        Instr::new(Opcode::Fadd).with(Field::Saturate, true),
                        &[source, Source::small(0)],
                    );
                }
            }
            // Adding zero would be shorter, but would lose the sign of -0.
            Op::ModFloor => {
                let floored = Source { floor: true, ..self.plain(args[0]) };
                self.alu(Instr::new(Opcode::Fmul), &[floored, Source::small(float::ONE)]);
            }
            Op::IMad => {
                self.commuting(Instr::new(Opcode::Imadd32), &[0, 1, 2].map(|at| self.integers(args[at])))
            }
            Op::Pack(conversion) => self.offer(Kind::Pack(Instr::pack(conversion)), &[self.plain(args[0])]),
            Op::Unpack(conversion, element) => {
                for word in self.agreeing(args[0], conversion.format.element_bits(element)) {
                    self.alu(Instr::unpack(conversion, element), &[self.plain(word)]);
                }
            }
            Op::Pair
            | Op::Low
            | Op::High
            | Op::AddWide
            | Op::Offset { .. }
            | Op::MadWide { .. }
            | Op::ModNegWide => {
                self.wide(op, args);
            }
            _ => self.float(op, args, false),
        }
    }

    fn wide(&mut self, op: Op, args: &[Id]) {
        let product = Instr::new(Opcode::Imadd64);
        let Some(&wide) = op.operands().iter().rposition(|&width| width == Width::Wide).map(|at| &args[at])
        else {
            let copy = |at: usize| mir::Op::copy(register(self.class, at == 1), self.plain(args[at]).operand);
            return self.keep(smallvec![copy(0), copy(1)]);
        };
        let plain = self.halves(wide).into_iter();
        let negated = self.applications(wide, Op::ModNegWide).flat_map(|inner| self.halves(inner[0]));
        let addends: SmallVec<[_; 2]> =
            plain.chain(negated.map(|[low, high]| [low.negated(), high])).collect();
        for [low, high] in addends {
            match op {
                Op::MadWide { signed } => {
                    self.alu(
                        product.with(Field::Signed, signed),
                        &[self.plain(args[0]), self.plain(args[1]), low, high],
                    );
                }
                Op::ModNegWide => {
                    self.alu(product, &[Source::small(0), Source::small(0), low.negated(), high])
                }
                _ if low.sign.neg => {}
                Op::Low => self.offer(Kind::Copy, &[low]),
                Op::High => self.offer(Kind::Copy, &[high]),
                Op::Offset { signed } => {
                    self.alu(
                        Instr::new(Opcode::Add64_32).with(Field::Signed, signed),
                        &[low, high, self.plain(args[1])],
                    );
                }
                _ => {
                    for [first_low, first_high] in self.halves(args[0]) {
                        self.alu(Instr::new(Opcode::Add64), &[first_low, first_high, low, high]);
                    }
                }
            }
        }
    }

    /// Offers the class as a modifier that no other op absorbs.
    pub(super) fn modified(&mut self) {
        for source in self.floats(self.class) {
            self.alu(Instr::new(Opcode::Mbyp), &[source]);
        }
        for source in self.integers(self.class) {
            self.commuting(
                Instr::new(Opcode::Imadd32),
                &[source, Source::small(1), Source::small(0)].map(|it| smallvec![it]),
            );
        }
    }
}
