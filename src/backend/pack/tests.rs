use super::{Packing, Tactic, pack};
use crate::isa::{Bank, Field, Forms, Instr, Opcode, Reg};
use crate::mir::{Access, Block, Fitter, Kind, Op, Operand, Program, Sign, VReg, Whole};
use crate::numerics::{Compare, Relation, TestType};

fn word(number: u32) -> Operand {
    Operand::Virtual(VReg(number))
}

fn alu(op: Opcode, result: u32, args: [u32; 2]) -> Op {
    Op::new(Kind::Alu(Instr::new(op)), &args.map(word), &[word(result)])
}

fn load(result: u32) -> Op {
    let address = [0, 1].map(|number| Operand::Fixed(Reg::new(Bank::Shared, number)));
    Whole::load(Instr::new(Opcode::Ld).with(Field::Count, 1_u32), &address, &[word(result)]).op(Access::None)
}

/// The input lines of each group's ops, which are numbered from 1. The words in `live_out` are read afterwards.
fn packed(ops: &[Op], live_out: &[u32], temps: u32) -> Vec<Vec<u32>> {
    let code = (1..).zip(ops).map(|(line, op)| Op { line, ..op.clone() }).collect();
    let keep = Op::new(Kind::Keep, &live_out.iter().copied().map(word).collect::<Vec<_>>(), &[]);
    let blocks = vec![Block { successors: vec![1], ..Block::new(code) }, Block::new(vec![keep])];
    let program = Program { blocks, vreg_count: 16, ..Program::new(0) };
    let packing = Packing {
        fitter: &Fitter::new(Forms::documented()),
        temps,
        co_issue: true,
        tactics: &[Tactic::GREEDY],
        group_price: 8,
    };
    let lines = |step: &[Op]| step.iter().filter(|op| op.kind != Kind::Wait).map(|op| op.line).collect();
    pack(&program, &packing).blocks[0].steps().map(lines).collect()
}

#[test]
fn a_test_takes_its_operand_from_a_bus_and_other_work_beside_it() {
    let [x, y, z, a, b, c] = [0, 1, 2, 3, 4, 5];
    let compare = Compare { relation: Relation::Gt, ty: TestType::F32, element: 0 };
    let test = Op::new(Kind::Test(compare, [Sign::default(); 2]), &[word(c), Operand::ZERO], &[]);
    let ops =
        [alu(Opcode::Fmul, a, [x, y]), alu(Opcode::Fadd, b, [x, z]), alu(Opcode::Fmul, c, [a, a]), test];
    assert_eq!(packed(&ops, &[b], 16), [vec![1], vec![4, 3, 2]]);
}

#[test]
fn two_integer_ops_do_not_share_a_group() {
    let multiply =
        |result| Op::new(Kind::Alu(Instr::new(Opcode::Imadd32)), &[0, 1, 2].map(word), &[word(result)]);
    assert_eq!(packed(&[multiply(3), multiply(4)], &[3, 4], 16).len(), 2);
    assert_eq!(packed(&[multiply(3), alu(Opcode::Fadd, 4, [0, 1])], &[3, 4], 16).len(), 1);
}

#[test]
fn requests_share_a_wait_only_where_the_temps_allow() {
    let ops = [load(1), alu(Opcode::Fadd, 2, [0, 1]), load(3), alu(Opcode::Fadd, 4, [2, 3])];
    let waits = |temps| packed(&ops, &[4], temps).iter().filter(|lines| lines.is_empty()).count();
    assert_eq!([16, 2].map(waits), [1, 2]);
}
