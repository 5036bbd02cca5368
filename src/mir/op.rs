//! One machine op, before it has a phase, slots or registers.

use std::rc::Rc;

use smallvec::SmallVec;

use super::template::{Binding, Template};
use crate::isa::{Alu, Bank, Condition, Field, Group, Instr, Opcode, Reg, Unit, constant_register};
use crate::numerics::Compare;

/// A virtual register. Most are written once; those that join control flow are written on each path.
/// The lowest numbers stand for the vertex inputs, so that liveness covers those too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(pub u32);

impl VReg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Pure ops with the same number give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueNumber(pub u32);

impl ValueNumber {
    /// Until an op is placed in a program, its virtual registers name values: the low or the `high` word of each.
    pub fn word(self, high: bool) -> Operand {
        Operand::Virtual(VReg(2 * self.0 + u32::from(high)))
    }

    /// The inverse of [`ValueNumber::word`].
    pub fn named_by(vreg: VReg) -> (Self, bool) {
        (Self(vreg.0 / 2), vreg.0 % 2 == 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Virtual(VReg),
    Fixed(Reg),
    /// A result of another op of the same group, taken from its bus.
    Wire {
        op: u8,
        result: u8,
    },
    /// A result that reaches no register.
    Unused,
}

impl Operand {
    pub const ZERO: Self = Self::Fixed(Reg::ZERO);

    /// One of the constants 0..32, 1.0 and all ones, which the bank is known to hold.
    pub fn constant(bits: u32) -> Self {
        Self::Fixed(constant_register(bits).expect("the bank holds this constant"))
    }

    #[inline]
    pub fn vreg(self) -> Option<VReg> {
        if let Self::Virtual(vreg) = self { Some(vreg) } else { None }
    }

    /// The virtual register, or the one that stands for a vertex input.
    #[inline]
    pub fn in_lane(self) -> Option<VReg> {
        match self {
            Self::Fixed(Reg { bank: Bank::VertexIn, number, index: None }) => Some(VReg(number.into())),
            _ => self.vreg(),
        }
    }

    #[inline]
    pub fn fixed(self) -> Option<Reg> {
        if let Self::Fixed(reg) = self { Some(reg) } else { None }
    }
}

/// Float modifiers, which an `mbyp` applies on the way to a test or a select.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sign {
    pub abs: bool,
    pub neg: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Copy,
    /// An op of phase 0 or 1. A fourth argument is the high word of a wide addend.
    Alu(Instr),
    Pack(Instr),
    /// Compares two arguments into p0.
    Test(Compare, [Sign; 2]),
    /// Compares two arguments, and gives the third if that holds, else the fourth.
    Select(Compare, [Sign; 4]),
    /// These bytes of the first argument, and the others of the second.
    Bytes(u8),
    /// Writes the vertex output at this address.
    Output(u8),
    /// Takes a group to itself.
    Whole(Rc<Template>),
    /// A `wdf`. Its arguments are the registers that the requests before it hold until then.
    Wait,
    /// No code: keeps its arguments in their registers up to here.
    Keep,
}

impl Kind {
    pub fn whole(template: Template) -> Self {
        Self::Whole(Rc::new(template))
    }

    /// The unit that does the work, for an op that can share a group.
    pub fn unit(&self) -> Option<Unit> {
        match self {
            Self::Copy => Some(Unit::Output),
            Self::Alu(instr) => Some(Unit::of(instr.op)),
            Self::Pack(_) => Some(Unit::Pack),
            Self::Test(..) => Some(Unit::Test),
            Self::Select(..) | Self::Bytes(_) => Some(Unit::Move),
            Self::Output(_) => Some(Unit::Backend),
            Self::Whole(_) | Self::Wait | Self::Keep => None,
        }
    }
}

/// Words of scratch memory: a base address by its number, and a range of bytes from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub base: u32,
    pub start: i64,
    pub end: i64,
}

impl Extent {
    pub fn is_apart_from(self, other: Self) -> bool {
        self.base == other.base && (self.end <= other.start || other.end <= self.start)
    }
}

/// What orders an op, apart from its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    None,
    /// Stays between the [`Access::Effect`]s around it.
    Observe,
    /// Changes or shows something that other lanes or the driver can see.
    Effect,
    /// As [`Access::Effect`], for a read that has a wait to itself.
    Coherent,
    /// As [`Access::Observe`], and touches `count` vertex or pixel outputs.
    Outputs { first: u8, count: u8 },
    /// Touches memory that is the lane's own.
    Private { writes: bool, extent: Extent },
}

#[derive(Debug, PartialEq)]
pub struct Op {
    pub kind: Kind,
    pub args: SmallVec<[Operand; 4]>,
    pub results: SmallVec<[Operand; 2]>,
    /// Under a predicate, the results keep their old values in the other lanes.
    pub condition: Condition,
    pub access: Access,
    /// Only for a pure op, which may be moved, merged or repeated.
    pub value: Option<ValueNumber>,
    pub line: u32,
}

/// A `SmallVec` clones itself element by element, and the passes clone many ops.
impl Clone for Op {
    fn clone(&self) -> Self {
        let (args, results) = (SmallVec::from_slice(&self.args), SmallVec::from_slice(&self.results));
        Self { kind: self.kind.clone(), args, results, ..*self }
    }
}

impl Op {
    pub fn new(kind: Kind, args: &[Operand], results: &[Operand]) -> Self {
        Self {
            kind,
            args: SmallVec::from_slice(args),
            results: SmallVec::from_slice(results),
            condition: Condition::Enabled,
            access: Access::None,
            value: None,
            line: 0,
        }
    }

    pub fn copy(to: Operand, from: Operand) -> Self {
        Self::new(Kind::Copy, &[from], &[to])
    }

    /// The `wdf` after some requests. It does not hold the last one's operands, so that request's results may overwrite
    /// them. Whatever moves other work before the wait must keep that work off them.
    pub fn wait_for(requests: &[&Self]) -> Self {
        let operands = requests.iter().rev().skip(1).flat_map(|request| &request.args);
        let results = requests.iter().flat_map(|request| &request.results);
        let in_lane = |operand: &Operand| operand.fixed().is_none_or(|reg| reg.bank == Bank::VertexIn);
        let held: Vec<Operand> = operands.chain(results).copied().filter(in_lane).collect();
        Self { line: requests[0].line, ..Self::new(Kind::Wait, &held, &[]) }
    }

    pub fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    pub fn with_access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    pub fn operand(&self, binding: Binding) -> Operand {
        match binding {
            Binding::Arg(number) => self.args[usize::from(number)],
            Binding::Result(number) => self.results[usize::from(number)],
        }
    }

    #[inline]
    pub fn whole_group(&self) -> Option<&Group> {
        if let Kind::Whole(template) = &self.kind { Some(&template.group) } else { None }
    }

    /// Whether some group can have both the op and this user of its result.
    pub fn can_feed(&self, user: &Self) -> bool {
        match (self.kind.unit(), user.kind.unit()) {
            // The user reads a copy's source instead.
            _ if self.kind == Kind::Copy => true,
            (Some(unit), Some(users_unit)) => unit.feeds(users_unit),
            // A whole group has no bus, but it can write where a copy would have taken its result.
            (None, _) => user.kind == Kind::Copy && !self.is_request() && !self.is_repeated(),
            (_, None) => false,
        }
    }

    #[inline]
    pub fn is_predicated(&self) -> bool {
        matches!(self.condition, Condition::P0 | Condition::NotP0)
    }

    /// Whether a whole group has an op that passes the test.
    pub fn has_instr(&self, test: impl Fn(Instr) -> bool) -> bool {
        self.whole_group().is_some_and(|group| group.ops().any(|(_, instr)| test(instr)))
    }

    #[inline]
    pub fn is_request(&self) -> bool {
        self.has_instr(|instr| instr.op.is_request())
    }

    /// Whether a fence must follow the op.
    pub fn is_fenced(&self) -> bool {
        self.has_instr(|instr| instr.op == Opcode::Ditr)
    }

    pub fn is_bitwise(&self) -> bool {
        self.whole_group().is_some_and(|group| group.alu == Alu::Bitwise)
    }

    pub fn is_derivative(&self) -> bool {
        matches!(self.kind, Kind::Alu(instr) if instr.op.is_derivative())
    }

    pub fn writes_p0(&self) -> bool {
        matches!(self.kind, Kind::Test(..))
            || self.has_instr(|instr| instr.has(Field::WritesP0) || instr.op == Opcode::Fsinc)
    }

    pub fn is_repeated(&self) -> bool {
        self.cycles() > 1
    }

    /// Whether the op does more than write virtual registers and p0.
    pub fn has_side_effect(&self) -> bool {
        let quiet =
            matches!(self.access, Access::None | Access::Observe | Access::Private { writes: false, .. });
        !quiet || self.kind == Kind::Keep || self.results.iter().any(|result| result.fixed().is_some())
    }

    /// The destination and the source of a plain copy between virtual registers.
    pub fn as_virtual_copy(&self) -> Option<(VReg, VReg)> {
        (self.kind == Kind::Copy && !self.is_predicated()).then_some(())?;
        Some((self.results[0].vreg()?, self.args[0].vreg()?))
    }

    /// The virtual registers whose values the op needs.
    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = VReg> + '_ {
        let kept = if self.is_predicated() { &self.results[..] } else { &[] };
        self.args.iter().chain(kept).filter_map(|operand| operand.vreg())
    }

    /// As [`Op::uses`], and also the vertex inputs that the op reads. This is what liveness counts.
    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = VReg> + '_ {
        let kept = if self.is_predicated() { &self.results[..] } else { &[] };
        self.args.iter().chain(kept).filter_map(|operand| operand.in_lane())
    }

    #[inline]
    pub fn defs(&self) -> impl Iterator<Item = VReg> + '_ {
        self.results.iter().filter_map(|operand| operand.vreg())
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.args.iter_mut().chain(&mut self.results)
    }

    /// Replaces each virtual register.
    pub fn rename(&mut self, mut new: impl FnMut(VReg) -> Operand) {
        for operand in self.operands_mut() {
            if let Operand::Virtual(vreg) = *operand {
                *operand = new(vreg);
            }
        }
    }

    /// Issue slots, of which a repeat takes several.
    pub fn cycles(&self) -> u32 {
        match &self.kind {
            Kind::Whole(template) => template.group.repeat.into(),
            Kind::Keep => 0,
            _ => 1,
        }
    }
}
