//! Random and damaged code must never panic, and whatever is accepted must survive every round trip.

use quickcheck::Gen;

use crate::choice::Choice;
use crate::egraph::check::Draw;
use crate::isa::{
    Alu, Bank, Bus, Census, Condition, Field, Forms, Group, Instr, Opcode, Reg, Route, assemble, decode,
    encode, listing,
};
use crate::testing::fuzz_seeds;

fn number(random: &mut Gen) -> u32 {
    random.noise() >> random.pick(&[0, 16, 22, 24, 27, 29, 30, 30, 31, 31, 31])
}

fn register(random: &mut Gen) -> Option<Reg> {
    let bank = if random.one_in(2) { random.pick(Bank::ALL) } else { Bank::Temp };
    let direct = Reg::new(bank, number(random) as u16);
    let register = if random.one_in(12) { direct.indexed(random.below(2) as u8) } else { direct };
    Some(register).filter(|register| register.exists() && !random.one_in(4))
}

fn form(random: &mut Gen) -> Option<u8> {
    random.one_in(8).then(|| random.below(8) as u8)
}

/// Any mix of ops, operands and forms, with no regard for sense.
fn any_group(random: &mut Gen) -> Group {
    let mut group = Group::new(random.pick(&[Alu::Main, Alu::Main, Alu::Main, Alu::Bitwise, Alu::Control]));
    for &phase in group.alu.phases() {
        let ops: Vec<Opcode> =
            Opcode::ALL.iter().copied().filter(|op| op.info().phases.contains(&phase)).collect();
        let mut instr = Instr::new(random.pick(&ops));
        let sparse = random.one_in(2);
        for &(_, field) in instr.op.info().fields {
            let value = if sparse && !random.one_in(4) { 0 } else { number(random) };
            instr = instr.try_with(field, value).unwrap_or(instr);
        }
        if random.one_in(2) {
            group.set(phase, instr.try_with(Field::EndsPhase2, group.ends_phase_two(phase)).unwrap_or(instr));
            group.encoding.ops[phase.index()] = form(random).map(|form| form % 2);
        }
    }
    if group.has_sources() {
        group.sources =
            std::array::from_fn(|slot| register(random).filter(|reg| slot % 3 == 0 || reg.fits_slot(slot)));
    }
    group.dests = [register(random), register(random)];
    group.route = Route {
        free_slot: random.below(6) as u8,
        test_left: random.pick(&[Bus::Ft0, Bus::Fte]),
        test_right: random.pick(&[Bus::Ft1, Bus::Fte]),
        pack: random.pick(&[Bus::Ft0, Bus::Ft1, Bus::Fte]),
        outputs: [random.pick(Bus::ALL), random.pick(Bus::ALL)],
    };
    group.condition = random.pick(Condition::ALL);
    group.repeat = random.pick(&[1, 1, 1, 1, 1, 2, 3, 4]);
    [group.end, group.atomic, group.overlap_check, group.encoding.long_header] =
        [(); 4].map(|()| random.one_in(6));
    (group.encoding.sources, group.encoding.dests) = ([form(random), form(random)], form(random));
    group.encoding.padding = form(random).unwrap_or(0);
    group
}

/// A few groups that decode.
fn any_binary(random: &mut Gen) -> Vec<u8> {
    let count = 1 + random.below(3);
    let encodings = std::iter::repeat_with(|| encode(&[any_group(random)]).ok()).flatten();
    encodings.filter(|bytes| decode(bytes).is_ok()).take(count).flatten().collect()
}

fn damage<T: Copy>(items: &mut Vec<T>, random: &mut Gen, other: impl Fn(T, &mut Gen) -> T) {
    for _ in 0..=random.below(3) {
        let at = random.noise() as usize % items.len();
        match random.below(4) {
            0 if items.len() > 1 => drop(items.remove(at)),
            1 => items.insert(at, other(items[at], random)),
            _ => items[at] = other(items[at], random),
        }
    }
}

fn assert_round_trip(binary: &[u8], groups: &[Group]) {
    let text = listing(groups);
    assert_eq!(encode(groups).unwrap(), binary, "{text}");
    assert_eq!(Census::of(groups).bytes as usize, binary.len());
    let assembly = assemble(&text, false).unwrap_or_else(|error| panic!("{text}{error:?}"));
    assert_eq!(encode(&assembly.groups).unwrap(), binary, "{text}");
    for group in groups {
        assert!(
            group.check(Forms::documented()).is_ok() || group.check(Forms::attested()).is_err(),
            "{text}"
        );
    }
}

#[test]
fn fuzz_the_decoder() {
    for seed in fuzz_seeds(5000) {
        let random = &mut Gen::from_size_and_seed(0, seed);
        let mut binary = any_binary(random);
        assert_round_trip(&binary, &decode(&binary).unwrap());
        damage(&mut binary, random, |byte, random| byte ^ 1 << random.below(8));
        if let Ok(groups) = decode(&binary) {
            assert_round_trip(&binary, &groups);
        }
    }
}

const PIECES: &str = "_ - | ( ) # @ , ; = { } : . .. \n \r \0 é \u{feff} // floor( @s5 @w1 [idx1] p0 ft0 ft1 ft2 fte ft4 w0 w1 \
    r0 r0..65535 r65535 sh2047 sh9..8 cf4 idx0 0 1.5 1e99 1h 0x 4294967295 4294967296 #-1 L0 L0: rpt4 if(!p0) \
    end nobits pad=15 form.lower=15 form.p0=1 is3=ft2 s4=_ bits bits.imm movc ditr smp.channels0 ld.count0 br.abs";

#[test]
fn fuzz_the_assembler() {
    let known: Vec<&str> = PIECES.split(' ').collect();
    for seed in fuzz_seeds(5000) {
        let random = &mut Gen::from_size_and_seed(0, seed);
        let original = listing(&decode(&any_binary(random)).unwrap());
        let own: Vec<&str> = original.split_inclusive([' ', '.']).collect();
        let mut pieces = own.clone();
        damage(&mut pieces, random, |_, random| {
            if random.one_in(2) { random.pick(&known) } else { own[random.noise() as usize % own.len()] }
        });
        let text = pieces.join(random.pick(&["", "", " "]));
        match assemble(&text, false) {
            Ok(assembly) => {
                let binary = encode(&assembly.groups).unwrap();
                assert_round_trip(&binary, &decode(&binary).unwrap_or_else(|error| panic!("{text}{error}")));
            }
            Err(error) => {
                assert!(error.span.is_some() || error.message.contains("no instructions"), "{text}")
            }
        }
    }
}
