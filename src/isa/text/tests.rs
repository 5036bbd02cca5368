use std::collections::HashSet;

use super::signature::{OPERAND_MODIFIERS, suffix, suffix_choices, suffix_fields};
use super::{assemble, listing};
use crate::isa::{Field, Opcode, Phase, Values, decode, encode};
use crate::testing::assert_page_ends_with;

fn bytes(text: &str) -> Vec<u8> {
    encode(&assemble(text, false).unwrap_or_else(|error| panic!("{text}: {error}")).groups).unwrap()
}

fn listed(text: &str) -> String {
    listing(&decode(&bytes(text)).unwrap()).trim().to_owned()
}

/// The bytes follow from the layouts in Mesa's `pco_isa.py`.
#[test]
fn text_gives_the_known_bytes() {
    assert_eq!(bytes("r63 = mbyp r1 {long}"), [0x34, 0x82, 0x00, 0x87, 0x41, 0x00, 0x00, 0x7f]);
    assert_eq!(bytes("wdf.drc0"), [0x02, 0x80, 0x6a, 0xff]);
    assert_eq!(bytes("br.allinst -2"), [0x04, 0x80, 0x60, 0x04, 0xfe, 0xff, 0xff, 0xff]);
}

#[test]
fn typed_immediates_give_their_bits() {
    for (text, bits) in [
        ("12", 12),
        ("12u", 12),
        ("-1", u32::MAX),
        ("-2147483648", 1 << 31),
        ("0x1e", 30),
        ("1.5", 0x3fc0_0000),
        ("2f", 0x4000_0000),
        ("-0.0", 1 << 31),
        ("1e-3", 0x3a83_126f),
        ("-1.5h", 0xbe00),
    ] {
        let group = assemble(&format!("r0 = #{text}"), false).unwrap().groups[0];
        assert_eq!(group.op(Phase::Mask).unwrap().get(Field::Immediate), bits, "{text}");
    }
}

#[test]
fn other_spellings_list_as_the_usual_one() {
    assert_eq!(listed("r0 = fmul sc64, 0x3f000000"), "r0 = fmul 1.0, 0.5");
    assert_eq!(listed("r4 = ld.count3 r0"), "r4..6 = ld.drc0 r0..1");
    assert_eq!(listed("tst.f32.l ft0, r2@s3 ; fmul r0, r1"), "ft0 = fmul r0, r1 ; tst.l.f32 ft0, r2@s3");
    assert_eq!(listed("nop\nbr -4"), "L0:\n    nop\n    br L0");
    assert_eq!(listed("br 6"), "br 6");
}

#[test]
fn a_longer_form_or_padding_adds_bytes() {
    let size = |attributes| bytes(&format!("r0 = mbyp r1 {{{attributes}}}")).len();
    assert_eq!(["", "long", "long form.p0=1", "form.lower=2", "pad=3"].map(size), [8, 8, 10, 10, 14]);
}

#[test]
fn a_mistake_is_named_at_its_column() {
    for (text, column, message) in [
        ("r0 = fmax r1, r2", 6, "unknown op `fmax`"),
        ("r0 = frcp.sat r1", 6, "no modifier `sat`"),
        ("tst.l.g ft0, ft1", 1, "contradicts"),
        ("wdf.drc2", 1, "out of range"),
        ("r0 = fadd r1", 6, "takes 2 operands, not 1"),
        ("r0 = fadd r1, -r2", 16, "cannot take a negation"),
        ("r0 = fadd r1, 0.3", 15, "no constant register holds 0.3"),
        ("r0 = fadd r1, #1", 16, "takes an immediate"),
        ("r0 = #4294967296", 7, "fits 32 bits"),
        ("r0 = #1e39", 7, "fits 32 bits"),
        ("r248 = mbyp r0", 1, "no operand can name r248"),
        ("r0 = mbyp sh256[idx0]", 11, "no operand can name"),
        ("r0 = mbyp r1..2", 11, "expected one register"),
        ("r0..16 = ld r0..1", 1, "at most 16"),
        ("r0..1 = ld.count3 r0..1", 1, "expected 3 registers"),
        ("r0 = ld r0..2", 9, "expected 2 registers"),
        ("r0 = fadd r1, r2@s4", 18, "place is fixed"),
        ("r0 = mbyp r1 ; r2 = r3", 21, "s0 already holds r1"),
        ("tst.e.u32 r0, r1@s1", 15, "one free copy"),
        ("tst.e.u32 ft1, ft1", 11, "expected ft0 or fte"),
        ("fadd r0, r1 ; fadd r0, r1 ; fadd r0, r1", 29, "no phase is left"),
        ("r0 = fadd r0, r1 ; wdf", 20, "cannot join a main group"),
        ("r0 = mbyp r0 ; r1 = mbyp r1 ; r2 = r2@s1", 31, "w1 already goes to r1"),
        ("r0 = mbyp r0 ; r1 = movc.always ft0, ft0", 1, "beside `movc`"),
        ("p0 = fadd r0, r1", 1, "cannot write p0"),
        ("r0 = r1", 1, "no op"),
        ("r0 = fadd r1, sh2", 1, "s1 cannot read sh2"),
        ("br nowhere", 4, "no label `nowhere`"),
        ("br 3", 4, "does not fit"),
        ("r1: nop", 1, "expected a label"),
        ("rpt5 r0 = mbyp r4", 1, "`rpt1` to `rpt4`"),
        ("nop {quick}", 6, "no attribute `quick`"),
        ("nop {end", 9, "found the end of the line"),
        ("nop {pad=15}", 1, "too long"),
    ] {
        let error = assemble(&format!("// first\n{text}"), false).expect_err(text);
        assert!(error.message.contains(message), "{text}: {error}");
        assert_eq!(error.span.map(|span| (span.line, span.column)), Some((2, column)), "{text}: {error}");
    }
    assert!(assemble("a: nop\na: nop", false).unwrap_err().message.contains("defined twice"));
    assert!(assemble(&" nop".repeat(2000), false).unwrap_err().message.contains("longer than 4096"));
}

#[test]
fn no_suffix_has_two_meanings() {
    for &op in Opcode::ALL {
        let mut seen = HashSet::new();
        for field in suffix_fields(op) {
            let values = match field.values() {
                Values::Named(names) => names.iter().map(|&(code, _)| code).collect(),
                _ => vec![1],
            };
            assert!(values.into_iter().all(|value| seen.insert(suffix(field, value))), "{op:?} {field:?}");
        }
    }
}

#[test]
fn the_manuals_examples_are_what_a_listing_prints() {
    let page = include_str!("../../../docs/assembly.md");
    let examples: Vec<&str> = page.split("```").filter_map(|block| block.strip_prefix("asm")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let code = example.lines().map(|line| line.split("//").next().unwrap().trim());
        assert!(
            code.filter(|line| !line.is_empty()).eq(listed(example).lines().map(str::trim)),
            "{}",
            listed(example)
        );
        for group in assemble(example, false).unwrap().groups {
            assert_eq!(group.check(crate::isa::Forms::documented()), Ok(()), "{group}");
        }
    }
}

fn table_row(op: Opcode) -> String {
    let (info, instr) = (op.info(), crate::isa::Instr::new(op));
    let phases: Vec<String> = info.phases.iter().map(Phase::to_string).collect();
    let sizes: Vec<String> = (0..info.forms.len()).map(|form| instr.form_size(form).to_string()).collect();
    let suffixes: Vec<String> =
        suffix_fields(op).map(|field| format!("`{}`", suffix_choices(field))).collect();
    let modifiers = OPERAND_MODIFIERS.as_flattened().iter().flatten().filter(|&&field| instr.takes(field));
    let modifiers: Vec<&str> = modifiers.map(|field| field.name()).collect();
    let cells = [phases.join(", "), sizes.join(", "), suffixes.join(" "), modifiers.join(" ")];
    format!("| `{}` | {} |\n", info.name, cells.join(" | "))
}

#[test]
fn the_manuals_op_table_is_current() {
    let heading = "| Op | Phases | Bytes by form | Suffixes | Source modifiers |\n|---|---|---|---|---|\n";
    assert_page_ends_with(
        "docs/assembly.md",
        heading,
        &Opcode::ALL.iter().copied().map(table_row).collect::<String>(),
    );
}
