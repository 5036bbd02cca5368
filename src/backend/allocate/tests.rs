use super::{Assignment, allocate, check_assignment};
use crate::backend::layout::Layout;
use crate::isa::{Bank, Field, Instr, Opcode, Reg};
use crate::mir::{Access, Block, Bundle, Kind, Op, Operand, Packed, VReg, Whole};

const INPUT: Operand = Operand::Fixed(Reg::new(Bank::VertexIn, 0));
/// Number 0 stands for the input.
const REGISTERS: [VReg; 4] = [VReg(1), VReg(2), VReg(3), VReg(4)];

fn set(vreg: VReg) -> Op {
    Op::copy(Operand::Virtual(vreg), Operand::ZERO)
}

fn read(vreg: VReg) -> Op {
    Op::new(Kind::Output(0), &[Operand::Virtual(vreg)], &[])
}

fn allocated(ops: &[Op], vector: &[VReg], budget: u32) -> Assignment {
    let blocks = vec![Block::new(ops.iter().cloned().map(Bundle::from).collect())];
    let program = Packed { blocks, vectors: vec![vector.to_vec()], vreg_count: 5, ..Packed::new(1) };
    let assignment = allocate(&program, &Layout::default(), budget, 4);
    check_assignment(&program, &Layout::default(), &|vreg| assignment.of(vreg), &|_| unreachable!()).unwrap();
    assignment
}

#[test]
fn a_vector_chooses_before_the_words_that_would_leave_a_gap() {
    let [a, b, c, d] = REGISTERS;
    let assignment =
        allocated(&[set(a), set(d), read(a), set(b), set(c), read(d), read(b), read(c)], &[b, c], 16);
    assert_eq!(REGISTERS.map(|vreg| assignment.of(vreg).number), [0, 0, 1, 2]);
}

#[test]
fn a_dead_input_is_taken_only_past_the_budget() {
    let [a, b, ..] = REGISTERS;
    let ops = [Op::copy(Operand::Virtual(a), INPUT), set(b), read(a), read(b)];
    assert_eq!([2, 1].map(|budget| allocated(&ops, &[], budget).temps), [2, 1]);
    let still_live = [&ops[..], &[Op::new(Kind::Output(1), &[INPUT], &[])]].concat();
    assert_eq!(allocated(&still_live, &[], 1).temps, 2);
}

#[test]
fn a_request_never_writes_an_input() {
    let [a, ..] = REGISTERS;
    let address = [0, 1].map(|number| Operand::Fixed(Reg::new(Bank::Shared, number)));
    let load =
        Whole::load(Instr::new(Opcode::Ld).with(Field::Count, 1_u32), &address, &[Operand::Virtual(a)]);
    let load = load.op(Access::None);
    assert_eq!(allocated(&[load.clone(), Op::wait_for(&[&load]), read(a)], &[], 0).of(a), Reg::temp(0));
}

#[test]
fn a_varying_gets_registers_that_were_not_in_use_if_the_budget_allows() {
    let [a, b, ..] = REGISTERS;
    let ditr = Whole::of(Instr::new(Opcode::Ditr)).filling(0, &[Operand::Virtual(b)]).op(Access::None);
    let ops = [set(a), read(a), ditr.clone(), Op::wait_for(&[&ditr]), read(b)];
    let roomy = allocated(&ops, &[], 2);
    assert_ne!(roomy.of(a), roomy.of(b));
    assert_eq!(allocated(&ops, &[], 0).temps, 1);
}
