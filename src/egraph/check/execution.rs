//! What a form's code computes, according to the simulator.
//!
//! The code takes the compiler's own way to bytes: it is assembled, routed through a group, and encoded. The bytes are
//! decoded again, and the simulator's circuit for that group is read as a term.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::forms::Form;
use crate::egraph::Term;
use crate::egraph::machine::{Code, Leaves, Misfit, Piece, Source};
use crate::isa::{self, Condition, Forms, Group, Reg, constant_register};
use crate::mir::{self, Kind, Operand};
use crate::numerics::{Op, Width, float};
use crate::sim::{Circuit, Gate, Wire};

/// An immediate that is not yet known is encoded as this plus its number, and recognized in the circuit.
const FIRST_MARKER: u32 = 0xa5c3_9600;
/// How many coincidences among its operands a form may need to fit a group.
const MOST_COINCIDENCES: usize = 2;

/// A form as groups, and their result or what they leave in p0.
pub struct Execution {
    pub form: Form,
    pub groups: Vec<Group>,
    pub value: Term,
}

/// Gives each term that the code reads a temp of its own. The result goes to the first two.
struct Registers<'a> {
    form: &'a Form,
    words: RefCell<IndexSet<Term, FxBuildHasher>>,
}

impl Registers<'_> {
    fn number(&self, word: &Term) -> usize {
        self.words.borrow_mut().insert_full(word.clone()).0
    }

    fn source(&self, word: &Term) -> Source {
        let in_bank = if let Term::Const(bits) = word { constant_register(*bits) } else { None };
        Source::new(Operand::Fixed(in_bank.unwrap_or_else(|| Reg::temp(2 + self.number(word) as u16))))
    }
}

impl Leaves for Registers<'_> {
    fn variable(&self, _: usize) -> Option<Piece> {
        None
    }

    fn register(&self, term: &Term) -> Option<Piece> {
        Some(match term.width(&self.form.variables) {
            Width::Word => Piece::Word(self.source(term)),
            Width::Wide => {
                Piece::Wide([Op::Low, Op::High].map(|half| self.source(&apply(half, vec![term.clone()]))))
            }
        })
    }

    fn immediate(&self, term: &Term) -> Option<u32> {
        Some(FIRST_MARKER + self.number(term) as u32)
    }

    fn result(&self) -> Operand {
        Operand::Fixed(Reg::temp(0))
    }
}

/// The ways in which a form runs. Routing depends on the operands, so these are tried too: the other order of those
/// that commute, and a zero on either side of a test. A form that fits no group may do so where operands coincide, as
/// in `a < b ? a : b`, or are constants that need no bus.
pub fn executions(form: &Form, sets_p0: bool) -> Result<Vec<Execution>, &'static str> {
    let mut found = Vec::new();
    explore(form, sets_p0, (MOST_COINCIDENCES, 0), &mut found)?;
    Ok(found)
}

/// Each coincidence replaces a word by an earlier one or a constant. `first` keeps them in order, so that none is
/// tried twice.
fn explore(
    form: &Form,
    sets_p0: bool,
    (room, first): (usize, usize),
    found: &mut Vec<Execution>,
) -> Result<(), &'static str> {
    let registers = Registers { form, words: RefCell::default() };
    let words = if form.left.width(&form.variables) == Width::Wide { 2 } else { usize::from(!sets_p0) };
    let results = [0, 1].map(|number| Operand::Fixed(Reg::temp(number)));
    let mut ops = Vec::new();
    let assembled = form.code.assemble(&registers);
    match assembled
        .and_then(|piece| piece.steps(&results[..words], |step, results| ops.push(step.op(0, results))))
    {
        Err(Misfit::Malformed(reason)) => return Err(reason),
        Err(Misfit::NoInverse) => return Ok(()),
        Ok(()) | Err(Misfit::Operands) => {}
    }
    let known = registers.words.into_inner();
    let before = found.len();
    for ops in [Some(ops.clone()), commuted(&ops)].into_iter().flatten().filter(|ops| !ops.is_empty()) {
        let fit = |op| mir::fit(std::slice::from_ref(op), Forms::documented());
        if let Some(groups) = ops.iter().map(fit).collect::<Option<Vec<_>>>() {
            let form = Form { left: simplified(&form.left), ..form.clone() };
            found.push(Execution { form, value: run(&groups, &known, words)?, groups });
        }
    }
    let fits = found.len() > before;
    // The words that a test or a select reads, with their modifiers. Only like signals can share a bus.
    let signs: &[_] = match ops.first().map(|op| &op.kind) {
        Some(Kind::Test(_, signs)) => signs,
        Some(Kind::Select(_, signs)) => signs,
        _ => &[],
    };
    let place = |word: usize| {
        ops.first()?.args.iter().position(|arg| *arg == Operand::Fixed(Reg::temp(2 + word as u16)))
    };
    let sign = |word: usize| place(word).and_then(|at| signs.get(at).copied()).unwrap_or_default();
    for (word, term) in known.iter().enumerate().skip(first).filter(|_| room > 0) {
        let is_plain = sign(word) == mir::Sign::default();
        let is_tested = !signs.is_empty() && place(word).is_some_and(|at| at < 2);
        let mut others = Vec::new();
        others.extend((is_plain && (is_tested || !fits)).then_some(Term::Const(0)));
        if !fits {
            others.extend((is_plain && !signs.is_empty() && !is_tested).then_some(Term::Const(float::ONE)));
            others.extend(
                (0..word)
                    .filter(|&earlier| sign(earlier) == sign(word))
                    .map(|earlier| known[earlier].clone()),
            );
            others.extend(literals(form).filter(|_| ops.is_empty()));
        }
        for (variable, value) in others.iter().filter_map(|other| unify(term, other)) {
            let terms: Vec<Term> = (0..form.variables.len())
                .map(|at| if at == variable { value.clone() } else { Term::Variable(at) })
                .collect();
            explore(&form.substituted(&terms), sets_p0, (room - 1, word), found)?;
        }
    }
    Ok(())
}

/// The constants that the code names, with which a variable may share a slot.
fn literals(form: &Form) -> impl Iterator<Item = Term> {
    let found = RefCell::new(Vec::new());
    form.code.map_leaves(&|leaf| {
        if let Code::Register(term @ Term::Const(1..)) = leaf {
            found.borrow_mut().push(term.clone());
        }
        leaf.clone()
    });
    found.into_inner().into_iter()
}

fn commuted(ops: &[mir::Op]) -> Option<Vec<mir::Op>> {
    let [op @ mir::Op { kind: Kind::Alu(instr), .. }] = ops else { return None };
    let mut exchanged = mir::Op { kind: Kind::Alu(mir::commuted(*instr)?), ..op.clone() };
    exchanged.args.swap(0, 1);
    Some(vec![exchanged])
}

/// A variable, and the value with which it makes two terms the same.
fn unify<'a>(a: &'a Term, b: &'a Term) -> Option<(usize, &'a Term)> {
    match (a, b) {
        (Term::Variable(variable), _) if !b.subterms().contains(&a) => Some((*variable, b)),
        (_, Term::Variable(variable)) if !a.subterms().contains(&b) => Some((*variable, a)),
        (Term::Apply(op, inner), Term::Apply(other_op, other)) if op == other_op && inner.len() == 1 => {
            unify(&inner[0], &other[0])
        }
        _ => None,
    }
}

/// The op on its operands. It undoes what only comes of the way in which operands reach an op.
fn apply(op: Op, mut operands: Vec<Term>) -> Term {
    match (op, &mut operands[..]) {
        (Op::ModNeg | Op::ModINeg, [Term::Apply(inner, twice)]) if *inner == op => twice.remove(0),
        (Op::Pair, [Term::Apply(Op::Low, low), Term::Apply(Op::High, high)]) if low == high => low.remove(0),
        _ => Term::Apply(op, operands),
    }
}

/// The term as [`apply`] would have built it.
fn simplified(term: &Term) -> Term {
    match term {
        Term::Apply(op, operands) => apply(*op, operands.iter().map(simplified).collect()),
        _ => term.clone(),
    }
}

/// What the registers and p0 hold.
struct State<'a> {
    known: &'a IndexSet<Term, FxBuildHasher>,
    registers: FxHashMap<Reg, Term>,
    p0: Option<Term>,
}

/// What the groups leave in this many words of the result, or with none in p0.
fn run(groups: &[Group], known: &IndexSet<Term, FxBuildHasher>, words: usize) -> Result<Term, &'static str> {
    const UNDEFINED: &str = "the code reads p0 or `result` before it has written them";
    let registers = (2..).map(Reg::temp).zip(known.iter().cloned()).collect();
    let mut state = State { known, registers, p0: None };
    let decoded = isa::encode(groups).and_then(|bytes| isa::decode(&bytes));
    for group in &decoded.map_err(|_| "the code has no encoding")? {
        group.check(Forms::documented()).map_err(|_| "the code gives a group that is not legal")?;
        let circuit = Circuit::new(group).map_err(|_| "what one of the ops does is not public")?;
        let mut written = Vec::new();
        for &(reg, wire) in &circuit.writes {
            let new = state.term(&circuit, wire)?;
            let (p0, old) = (state.p0.clone(), state.registers.get(&reg).cloned());
            written.push(match group.condition {
                Condition::P0 => {
                    (reg, apply(Op::Select, vec![p0.ok_or(UNDEFINED)?, new, old.ok_or(UNDEFINED)?]))
                }
                Condition::NotP0 => {
                    (reg, apply(Op::Select, vec![p0.ok_or(UNDEFINED)?, old.ok_or(UNDEFINED)?, new]))
                }
                _ => (reg, new),
            });
        }
        if let Some(wire) = circuit.p0 {
            let is_whole = group.condition == Condition::Enabled;
            state.p0 = is_whole.then(|| state.term(&circuit, wire)).transpose()?;
        }
        state.registers.extend(written);
    }
    let word = |number| state.registers.get(&Reg::temp(number)).cloned().ok_or(UNDEFINED);
    match words {
        0 => state.p0.clone().ok_or(UNDEFINED),
        1 => word(0),
        _ => Ok(apply(Op::Pair, vec![word(0)?, word(1)?])),
    }
}

impl State<'_> {
    fn term(&self, circuit: &Circuit, wire: Wire) -> Result<Term, &'static str> {
        let node = &circuit.nodes[usize::from(wire)];
        let op = match node.gate {
            Gate::Const(bits) => {
                let marked = self.known.get_index(bits.wrapping_sub(FIRST_MARKER) as usize);
                return Ok(marked.cloned().unwrap_or(Term::Const(bits)));
            }
            Gate::Read(reg) => {
                return self.registers.get(&reg).cloned().ok_or("the code reads `result` too early");
            }
            Gate::P0 => return self.p0.clone().ok_or("the code reads p0 before it has written it"),
            Gate::Apply(op) => op,
            Gate::PackElement(conversion, 0) => {
                let packed = apply(Op::Pack(conversion), vec![self.term(circuit, node.inputs[0])?]);
                return Ok(apply(Op::AND, vec![packed, Term::Const(conversion.format.element_bits(0))]));
            }
            _ => return Err("the simulator gives this code no defined value"),
        };
        Ok(apply(op, node.inputs.iter().map(|&input| self.term(circuit, input)).collect::<Result<_, _>>()?))
    }
}
