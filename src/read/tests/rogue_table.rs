//! Walks the tables of the Rogue IR, so that no op, modifier, class or operand form is missed.

use super::{assert_refused, assert_round_trip, first, without_lines};
use crate::read::rogue::table::{BUSES, CLASSES, EXCLUSIVE, Form, REQUIRED, ROWS, Row, Size, Slot};
use crate::testing::shader;

const FORMS: [Form; 6] = [Form::Register, Form::Array, Form::Number, Form::Io, Form::Counter, Form::Label];

/// An instruction in parts, which starts out as the plainest good one of its op.
#[derive(Clone)]
struct Case {
    row: &'static Row,
    prefix: &'static str,
    modifiers: Vec<&'static str>,
    operands: Vec<String>,
}

/// Results go to the registers from r0, and values come from those from r20.
fn operand(row: &Row, at: usize, form: Form) -> String {
    let slot = row.slots().nth(at).unwrap();
    let is_result = at < row.destinations.len();
    let (class, first) = match slot.name {
        "vo" => ("vo", 3),
        "coefficients" => ("cf", 4),
        "w" => ("cf", 0),
        "image" => ("sh", 4),
        "sampler" => ("sh", 8),
        "level" => ("sh", 12),
        _ => ("r", if is_result { at } else { 20 + at }),
    };
    let size = match slot.size {
        Size::Exactly(size) => size,
        Size::Repeated => 1,
        Size::Open => 9 << usize::from(is_result),
    };
    match (form, slot.name) {
        (Form::Register, _) => format!("{class}{first}"),
        (Form::Array, _) => format!("{class}[{first}..{}]", first + size - 1),
        (Form::Number, "size") => "2".into(),
        (Form::Number, "count" | "channels") => "1".into(),
        (Form::Number, "address") if row.name == "ba" => "0".into(),
        (Form::Number, _) => "0x12345".into(),
        (Form::Io, "ftt") => "ftt".into(),
        (Form::Io, "level") => "_".into(),
        (Form::Io, _) => "p0".into(),
        (Form::Counter, _) => "drc1".into(),
        (Form::Label, _) => "over".into(),
    }
}

impl Case {
    fn plain(row: &'static Row) -> Self {
        let form = |slot: &Slot| match slot.size {
            Size::Open if slot.forms.contains(&Form::Array) => Form::Array,
            _ if slot.forms.contains(&Form::Label) => Form::Label,
            _ => slot.forms[0],
        };
        let operands = row.slots().enumerate().map(|(at, slot)| operand(row, at, form(slot))).collect();
        Self {
            row,
            prefix: "",
            modifiers: if row.name == "tst" { vec!["l", "u8"] } else { vec![] },
            operands,
        }
    }

    fn of(name: &str) -> Self {
        Self::plain(ROWS.iter().find(|row| row.name == name).unwrap())
    }

    fn with_operand(&self, at: usize, text: impl Into<String>) -> Self {
        let mut case = self.clone();
        case.operands[at] = text.into();
        case
    }

    /// Takes off the modifiers that this one excludes, and adds one that it requires.
    fn with_modifier(&self, name: &'static str) -> Self {
        let mut case = self.clone();
        case.modifiers.retain(|old| !EXCLUSIVE.iter().any(|all| all.contains(old) && all.contains(&name)));
        case.modifiers
            .extend(REQUIRED.iter().filter(|(modifier, _)| *modifier == name).map(|(_, needed)| needed[0]));
        case.modifiers.push(name);
        case
    }

    fn mnemonic(&self) -> String {
        [&[self.row.name], &self.modifiers[..]].concat().join(".")
    }

    fn line(&self) -> String {
        format!("{}{} {}", self.prefix, self.mnemonic(), self.operands.join(", "))
    }

    fn text(&self) -> String {
        around(&self.line())
    }
}

/// A shader in which all that a case reads is unknown, and all that it writes is stored.
pub fn around(lines: &str) -> String {
    format!(
        "ld r[0..15], drc0, 16, sh[0..1]\nadd64 r16, r17, p0, sh0, sh1, 64, _, _\n\
         ld r[18..33], drc0, 16, r[16..17]\n{lines}\nmov r19, 7\nover: cmov r18, p0, r19, sc0\n\
         st r[0..15], 2, drc0, 16, sh[2..3], _\nst r[16..18], 2, drc0, 3, sh[14..15], _\nend\n"
    )
}

fn cases_of(row: &'static Row) -> Vec<Case> {
    let plain = Case::plain(row);
    let mut cases = vec![plain.clone()];
    cases.extend(row.all_modifiers().map(|name| plain.with_modifier(name)));
    // The end of a task, and so the last emit, can have no condition.
    if !row.name.contains("emit") && row.name != "uvsw.endtask" || row.name == "emitpix" {
        cases.extend(["if(p0) ", "if(!p0) "].map(|prefix| Case { prefix, ..plain.clone() }));
    }
    for (at, slot) in row.slots().enumerate() {
        cases.extend(
            slot.modifiers
                .iter()
                .map(|name| plain.with_operand(at, format!("{}.{name}", plain.operands[at]))),
        );
        for &form in slot.forms {
            let mut case = plain.with_operand(at, operand(row, at, form));
            match (slot.name, form) {
                // One register holds the coordinates of `smp1d` alone.
                ("data", Form::Register) if ["smp2d", "smp3d"].contains(&row.name) => continue,
                // A jump to the start must not be taken for ever.
                ("address", Form::Number) => case.prefix = "if(p0) ",
                _ => {}
            }
            cases.push(case);
        }
    }
    cases
}

/// A few lines for everything that the tables allow.
pub fn allowed() -> Vec<String> {
    let mut cases: Vec<Case> = ROWS.iter().flat_map(cases_of).collect();
    let (mov, pack) = (Case::of("mov"), Case::of("pck.u8888"));
    cases.extend(["if(pe) ", "any(pe) ", "(rpt1) "].map(|prefix| Case { prefix, ..mov.clone() }));
    for (last, prefix) in (21..).zip(["(rpt2) ", "(rpt3) ", "(rpt4) "]) {
        cases.push(Case { prefix, ..pack.with_operand(1, format!("r[20..{last}]")) });
    }
    let mut lines: Vec<String> = cases.iter().map(Case::line).collect();
    lines.extend(BUSES.iter().map(|bus| format!("mbyp {bus}, r20\nmovc r0, _, _, {bus}, _")));
    for &(class, _, size) in CLASSES {
        for register in [format!("{class}1"), format!("{class}[{}]", size - 1)] {
            let (write, read) = (format!("mov {register}, r20"), format!("mov r0, {register}"));
            lines.extend(match class {
                "sc" | "sr" => vec![read, "mov r0, sr51".into()],
                "vo" => vec![write],
                "R" | "r" | "i" => vec![format!("{write}\n{read}")],
                _ => vec![format!("{write}\n{read}"), read],
            });
        }
    }
    lines.sort();
    lines.dedup();
    lines
}

#[test]
fn all_that_the_tables_allow_is_read() {
    for text in allowed().iter().map(|lines| around(lines)) {
        assert_round_trip(&first(&text).unwrap_or_else(|error| panic!("{text}{error}")));
    }
}

#[test]
fn only_defaults_and_hints_change_nothing() {
    let mut idle = Vec::new();
    for row in ROWS {
        let plain = Case::plain(row);
        let read = |case: &Case| without_lines(shader(&case.text()));
        let modifiers = row.all_modifiers().filter(|name| !plain.modifiers.contains(name));
        idle.extend(modifiers.filter(|name| read(&plain.with_modifier(name)) == read(&plain)));
        for (at, slot) in row.slots().enumerate() {
            let modified = |name| plain.with_operand(at, format!("{}.{name}", plain.operands[at]));
            idle.extend(slot.modifiers.iter().filter(|&name| read(&modified(name)) == read(&plain)));
        }
    }
    idle.sort_unstable();
    idle.dedup();
    let expected = "anyinst e0 link slcbypass slcnoalloc slcwriteback slcwritethrough writethrough";
    assert_eq!(idle.join(" "), expected);
}

#[test]
fn every_exclusion_and_requirement_is_refused() {
    for row in ROWS {
        let takes = |name: &&&str| row.all_modifiers().any(|own| own == **name);
        let operands = Case::plain(row).operands.join(", ");
        for family in EXCLUSIVE {
            for first in family.iter().filter(takes) {
                for second in family.iter().filter(takes).filter(|&second| second != first) {
                    let line = format!("{}.{first}.«{second}» {operands}", row.name);
                    assert_refused(&around(&line), &format!("`.{first}` excludes `.{second}`"));
                }
            }
        }
        for (name, needed) in REQUIRED.iter().filter(|(name, _)| takes(&name)) {
            let line = format!("{}.«{name}» {operands}", row.name);
            assert_refused(&around(&line), &format!("requires `.{}`", needed[0]));
        }
    }
}

#[test]
fn a_modifier_is_refused_wherever_the_tables_lack_it() {
    let of_operands = ROWS.iter().flat_map(Row::slots).flat_map(|slot| slot.modifiers.iter().copied());
    // The last four are modifiers of the bitwise ALU that no op takes.
    let mut all: Vec<&str> = ROWS
        .iter()
        .flat_map(Row::all_modifiers)
        .chain(of_operands)
        .chain(["twb", "pwb", "mtb", "ftb"])
        .collect();
    all.sort_unstable();
    all.dedup();
    for (row, name) in ROWS.iter().flat_map(|row| all.iter().map(move |name| (row, name))) {
        let (plain, words) = (Case::plain(row), format!("does not take the modifier `{name}`"));
        if row.all_modifiers().all(|own| own != *name) {
            assert_refused(
                &around(&format!("{}.«{name}» {}", plain.mnemonic(), plain.operands.join(", "))),
                &words,
            );
        }
        for (at, slot) in row.slots().enumerate() {
            if !slot.modifiers.contains(name) && slot.forms.contains(&Form::Register) {
                assert_refused(
                    &plain.with_operand(at, format!("{}.«{name}»", plain.operands[at])).text(),
                    &words,
                );
            }
        }
    }
}

#[test]
fn operands_of_another_count_form_or_size_are_refused() {
    for row in ROWS {
        let plain = Case::plain(row);
        let extra = [&plain.operands[..], &["r0".to_owned()]].concat().join(", ");
        assert_refused(&around(&format!("{} «{extra}»", plain.mnemonic())), &row.usage());
        if row.slots().all(|slot| slot.size != Size::Repeated) {
            assert_refused(&Case { prefix: "«(rpt2)» ", ..plain.clone() }.text(), "cannot repeat");
        }
        for (at, slot) in row.slots().enumerate() {
            for form in FORMS.into_iter().filter(|form| !slot.forms.contains(form)) {
                // A block may have any name, that of a register too.
                if !slot.forms.contains(&Form::Label) || matches!(form, Form::Array | Form::Number) {
                    let case = plain.with_operand(at, format!("«{}»", operand(row, at, form)));
                    assert_refused(&case.text(), slot.forms[0].describe());
                }
            }
            if slot.forms.contains(&Form::Array) && slot.size != Size::Open {
                assert_refused(&plain.with_operand(at, "«r[20..24]»").text(), "found one of 5");
            }
        }
    }
}

#[test]
fn a_register_past_the_end_of_its_class_is_refused() {
    for (class, _, size) in CLASSES {
        assert_refused(&around(&format!("mov «{class}{size}», r0")), &format!("{class}{}", size - 1));
        assert_refused(&around(&format!("idf drc0, «{class}[{}..{size}]»", size - 1)), "runs past");
    }
}
