//! PCO IR: every op of the table, in the forms that Mesa's `pco_trans_nir.c` gives it.

use super::{RESULTS, assert_refused, assert_round_trip, results};
use crate::error::Result;
use crate::ir::Shader;
use crate::isa::Core;
use crate::read::pco::table::{ROWS, Row, find};
use crate::read::{Options, read};
use crate::testing::shader;

/// Each op's first line is its plainest. `%1` to `%4` are words, `%5` an address, `%6` a vector of 16.
const EXAMPLES: &str = "\
mov %9, %1 | mov %9, %6 | rpt4 mov %9, vi0..3 | mov.olchk po3, %1 | mov.olchk po0, po0 | mov.olchk %9, po7
mov %9, sr51 | mov %9, sh300[idx0] | rpt4 mov sh40..43[idx0..3], %6 | rpt16 mov sh40..55, %6 | mov %9, sc143
mbyp %9, %1 | mbyp $1, %1 | rpt3 mbyp %9, cf3000..3002 | rpt2 mbyp cf3000..3001, %5 | if(!p0) mbyp $0, %2.neg
movs1 %9, sr51
movi32 %9, 0x12345678 | movi32 %9, 7u | movi32 %9, -7i | movi32 %9, -0.500000f | movi32 %9, -inff | movi32 %9, nanf
rpt2 mov.offset.src %9, sh40..41, %7 | rpt2 mov.offset.dest cf40..41, %5, %7
dynidx %9, %10, sh40, sh41, %7, sc4 | rpt4 dynidx %9, _, sh300..303, _, %7, sc4
vec %9, %1, %5 | vec %9, sr52, sr53, sc0
comp %9, %6, 0xf
fadd %9, %1, %2 | fadd %9, %1.neg, %2 | fadd.sat %9, %1, sc0
fmul %9, %1, %2 | fmad %9, %1, %2, %3 | fmad %9, %1.abs.neg, %2.abs, %3.flr
fneg %9, %1 | fabs %9, %1 | fflr %9, %1 | fceil %9, %1 | fsign %9, %1
frcp %9, %1 | frsq %9, %1 | flog %9, %1 | flogcn %9, %1 | fexp %9, %1
fred.sin.a _, %9, _, %1, _, 0x0 | fred.cos.b %9, _, _, %1, %2, 0x0
fsinc %9, p0, %1 | psel_trig %9, p0, %1, %2
fdsx %9, %1 | fdsy %9, %1 | fdsxf %9, %1 | fdsyf %9, %1
pck.u32 %9, %1 | pck.cov %9, sc64 | rpt4 pck.scale.s1010102 %9, %6 | rpt3 pck.f111110 %9, %6 | rpt2 pck.f16f16 %9, %6
pck.prog %9, %1, %2 | rpt4 pck.prog.scale.roundzero %9, %6, %2
unpck.u32 %9, %1.e0 | rpt4 unpck.scale.u1010102 %9, %1.e0 | rpt3 unpck.f111110 %9, %1.e0 | unpck.u8888 %9, %1.e3
iadd32 %9, %1, %2, _ | iadd32.s %9, %1.neg, sc0, _ | iadd32.s %9, %1.abs, sc0, _
imul32 %9, %1, %2, _ | imadd32 %9, %1, %2, %3, _ | isign %9, %1
add64_32 %9, %10, %1, %2, %3, _ | add64_32.s.olchk %9, %10, sh0, sh1, sr54, _
imadd64 %9, %10, %1, %2, %3, %4, _ | imadd64.s _, %10, %1, %2, sc0, sc0, _ | imadd64 %9, _, %1, %2, sc0, sc0, _
uadd_carry %9, %10, %1, %2 | uadd_carry _, %10, %1.neg, %2
uadd_sat %9, %1, %2, sc143 | uadd_sat %9, %1.neg, %2, sc0
bcmp.f32.l %9, %1, %2 | scmp.ge %9, %1, %2 | tstz.u32 %9, _, %1 | tstz.u32 _, p0, %1
bcsel %9, %1, %2, %3 | psel %9, p0, sc64, sc0 | csel.s32.gz %9, %1, %2, %3
min.f32 %9, %1, %2 | max.u32 %9, %1, %2
logical.and %9, _, %1, _, %2 | shift.lsl %9, %1, %2, _ | copysign %9, %1, %2
ubfe %9, %1, %2, %3 | ibfe %9, %1, %2, %3 | bfi %9, %1, %2, %3, %4
cbs %9, %1 | ftb %9, %1 | rev %9, %1 | shuffle %9, %1, %2
ld %9, drc0, 0x1, %5 | ld %9, drc0, 0x10, %5
st32 %1, drc0, 0x1, %5, _ | st32.writethrough.idf %6, drc0, 0x10, %5, _
st.tiled.olchk %6, 0x2, drc0, 0x4, %5, %1
ld.regbl sh40[idx0], drc0, %8, %5 | ld.regbl po0[idx0], drc0, %8, %5
st32.regbl sh40[idx0], drc0, %8, %5, _
idf drc0, %5 | flush.dma %9, %5 | atomic.add %9, drc0, %6
iadd32.atomic %9, cf40, cf40, %1, _ | xchg.atomic %9, cf3000, cf3000, %1 | cmpxchg.atomic.u32 %9, cf40, cf40, %1, %2
min.atomic.u32 %9, cf40, cf40, %1 | max.atomic.u32 %9, cf40, cf40, %1 | logical.atomic.or %9, cf40, cf40, %1
op.atomic.offset.add %9, cf40, cf40, %1, _, %7 | op.atomic.offset.cmpxchg %9, cf40, cf40, %1, %2, %7
mutex.lock 0x1 | mutex.release.wakeup 0x0
smp.2d %9, drc0, sh8..11, %6, sh12..15, _, 0x4 | smp.2d.replace %9, drc0, sh8..11, %6, sh12..15, sh16..17, 0x1
smp.3d.proj.fcnorm.nncoords.gradients.tao.soo.sno.array.integer %9, drc0, sh8..11, %6, sh12..15, _, 0x4
smp.wrt.2d drc0, sh8..11, %6, sh12..15, _, 0x4 | smp.2d.wrt _, drc0, sh8..11, %6, sh12..15, _, 0x4
smp.dynidx.2d %9, drc0, sh8..11, %6, sh12..15, _, 0x4, %7, sc20, _, _
smp.dynidx.2d.wrt _, drc0, sh8..11, %6, sh12..15, _, 0x4, _, _, %7, sc4
smp.wrt.dynidx.2d drc0, sh8..11, %6, sh12..15, _, 0x4, %7, sc20, %7, sc4
fitr.pixel %9, drc0, cf4..7, 0x1 | fitrp.pixel %9, drc0, cf4..19, cf0..3, 0x4 | fitrp.pixel %9, drc0, cf440..455, cf4..7, 0x4
ditr.pixel %9, drc0, cf4..7, 0x1 | ditrp.pixel %9, drc0, cf4..19, cf0..3, 0x4 | ditrp.pixel %9, drc0, cf440..455, cf4..7, 0x4
uvsw.write %1, 0x0 | rpt4 uvsw.write %6, 0x7c
alphaf.olchk _, drc0, sc0, sc0, sc7 | if(p0) alphaf.olchk _, drc0, sc0, sc0, sc7
alphatst p0, drc0, %1, %2, %3 | depthf.olchk drc0, %1 | if(p0) depthf.olchk drc0, %1
savmsk.vm %9, _ | savmsk.caxy %9, %10
emitpix %1, %2 | wop | vote.any %9, %1 | setl %1 | savl %9 | break | if(p0) continue";

/// The line that [`around`] puts an example on.
pub const LINE: u32 = 15;

/// A shader in which all that an example reads is unknown, and all that it writes is stored.
pub fn around(line: &str) -> String {
    let start = "ld %6, drc0, 16, sh0..1\ncomp %1, %6, 4\ncomp %2, %6, 5\ncomp %3, %6, 6\ncomp %4, %6, 7\n\
        rpt2 mov %5, sh4..5\nlogical.and %7, _, %3, _, 3\nmovi32 %8, 2\nmov idx0, %7\nmov $0, %1\nmov $1, %2\n\
        tstz.u8 _, p0, %4\nsetl %2\n";
    let is_jump = line.contains("break") || line.contains("continue");
    let (before, after) = if is_jump { ("loop {", "break\n}") } else { ("", "") };
    let stored = |name: &str| if line.contains(name) { name } else { "%1" }.to_owned();
    format!(
        "{start}{before}\n{line}\n{after}\ncomp %20, {}, 0\npsel %21, p0, $0, $1\nvec %22, %20, {}, %21\n\
         st32 %22, drc0, 3, sh2..3, _\n",
        stored("%9"),
        stored("%10"),
    )
}

/// The core that a shader's interpolation op is for.
pub fn core(text: &str) -> Core {
    if text.contains("fitr") { Core::Gx6250 } else { Core::default() }
}

pub fn read_example(line: &str) -> Result<Shader> {
    read(&around(line), Options { core: core(line), ..Options::default() })?.remove(0).shader
}

fn examples() -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().flat_map(|line| line.split(" | "))
}

fn mnemonic(line: &str) -> &str {
    line.split(' ').find(|word| find(word).is_some()).unwrap()
}

pub fn plainest(row: &Row) -> &'static str {
    let example = examples().find(|line| find(mnemonic(line)).unwrap().name == row.name);
    example.unwrap_or_else(|| panic!("`{}` has no example", row.name))
}

/// The modifiers that the reader says the op takes, when it is given one that no op does.
pub fn modifiers(row: &Row) -> Vec<String> {
    let line = plainest(row);
    let error =
        read_example(&line.replacen(mnemonic(line), &format!("{}.wrong", mnemonic(line)), 1)).unwrap_err();
    let help = error.help.unwrap();
    help.split([' ', ','])
        .filter(|word| word.starts_with('.') && *word != ".olchk")
        .map(str::to_owned)
        .collect()
}

/// The op's example with this modifier beside its others, or else in the place of one.
fn with_modifier(row: &Row, modifier: &str) -> Option<String> {
    let line = plainest(row);
    let (mnemonic, own) = (mnemonic(line), &mnemonic(line)[row.name.len()..]);
    let replaced =
        own.split('.').skip(1).map(|old| [row.name, &own.replacen(&format!(".{old}"), modifier, 1)].concat());
    let mnemonics = [format!("{mnemonic}{modifier}")].into_iter().chain(replaced);
    mnemonics.map(|new| line.replacen(mnemonic, &new, 1)).find(|line| read_example(line).is_ok())
}

/// The examples, and each op with each of its modifiers.
pub fn allowed() -> Vec<String> {
    let modified =
        ROWS.iter().flat_map(|row| modifiers(row).into_iter().filter_map(|name| with_modifier(row, &name)));
    let mut lines: Vec<String> = examples().map(str::to_owned).chain(modified).collect();
    lines.sort();
    lines.dedup();
    lines
}

#[test]
fn every_op_is_read_with_each_of_its_modifiers() {
    for line in allowed() {
        assert_round_trip(&read_example(&line).unwrap_or_else(|error| panic!("{line}: {error}")));
    }
    // These need other operands, as further examples have, and `unpck` lacks some formats of `pck`.
    for row in ROWS.iter().filter(|row| row.name != "unpck") {
        for modifier in modifiers(row).iter().filter(|name| with_modifier(row, name).is_none()) {
            let shows =
                |line: &str| mnemonic(line).starts_with(row.name) && mnemonic(line).contains(&**modifier);
            assert!(examples().any(shows), "{}{modifier}", row.name);
        }
    }
}

/// A shader that stores `$0`, which starts at zero.
fn storing(lines: &str) -> String {
    format!("mov $0, 0\n{lines}\nvec %99, {RESULTS}, 0\nst32 $0, drc0, 1, %99, _\n")
}

#[test]
fn variables_follow_ifs_loops_and_predicates() {
    // The sum of the odd numbers up to sh0, doubled unless it is zero.
    let lines = "mov $1, 0
        loop L0 {
            iadd32 $1, $1, 1, _
            bcmp.u32.g %0, $1, sh0
            if I0 (%0) {
                break
            }
            logical.and %1, _, $1, _, 1
            if I1 (%1) {
            } else {
                continue
            }
            iadd32 $0, $0, $1, _
        }
        tstz.u32 _, p0, $0
        if(!p0) iadd32 $0, $0, $0, _
        if(p0) mov $0, 0xffffffff";
    let shader = shader(&storing(lines));
    assert_eq!([0, 1, 2, 7].map(|limit| results::<1>(&shader, &[limit])[0]), [u32::MAX, 2, 2, 32]);
}

#[test]
fn vectors_are_lists_of_words_and_cost_no_instruction() {
    let moved = "rpt4 mov %0, vi0..3\ncomp %1, %0, 2\nvec %2, %1, %0\nmbyp %3, %2\nrpt2 uvsw.write %3, 0";
    let body = shader(moved).to_string().split_once("\n\n").unwrap().1.to_owned();
    assert_eq!(body, "%0 = input vi0; %1 = input vi2\noutput 0, %1; output 1, %0\n");
}

#[test]
fn mistakes_are_refused_where_they_are() {
    for (lines, words) in [
        ("«fdiv» %0, sh0, sh1", "unknown op `fdiv`"),
        ("fadd %0, «%7», sh1", "%7 is undefined"),
        ("fadd %0, «$7», sh1", "`$7` is undefined"),
        ("mov %0, sh0\nmov «%0», sh1", "defined twice"),
        ("fadd «%0, sh0»", "`fadd d, a, b`"),
        ("fadd.«fast» %0, sh0, sh1", ".lp or .sat"),
        ("min.f32.«u32» %0, sh0, sh1", "another of its kind"),
        ("«min» %0, sh0, sh1", "needs one of .f32"),
        ("cbs %0, sh0.«neg»", "does not take the modifier"),
        ("«rpt2» fadd %0, sh0, sh1", "cannot repeat"),
        ("fadd %0, «sh0..1», sh1", "one word"),
        ("ld %0, drc0, 1, «$0»", "expected 2 words"),
        ("comp %0, sh0..3, «4»", "from 0 to 3"),
        ("mov %0, «sc40»", "there is no register"),
        ("mov %0, «1e99»", "a 32-bit number"),
        ("«break»", "outside any loop"),
        ("«loop {»", "cut off"),
        ("«}»", "closes nothing"),
        ("loop {\n«} else {»\n}", "belongs to no `if`"),
    ] {
        assert_refused(&storing(lines), words);
    }
}

#[test]
fn ir_alone_may_state_its_workgroup() {
    let body = "mov %0, vi0\nst32 %0, drc0, 1, sh0..1, _";
    for (size, lanes) in [("4, 2, 3", 24), ("64", 64)] {
        let shader = super::first(&format!("workgroup_size: {size}\n{body}")).unwrap();
        assert_eq!(shader.workgroup_size, Some(lanes));
    }
    for size in ["0, 1, 1", "64, 64, 1", "8 8", "1, 1, 1, 1"] {
        assert_refused(&format!("workgroup_size: «{size}»\n{body}"), "1 to 1024 lanes");
    }
    assert_refused(&format!("{body}\n«workgroup_size:» 1, 1, 1"), "before the instructions");
    assert_refused("«workgroup_size: 1, 1, 1»\nmov %0, vi0\nuvsw.write %0, 0", "has no workgroup");
}
