//! What is hoisted and what must stay, and that the check notices a wrong upload or preamble.

use crate::compile::{Compiled, Options, compile};
use crate::hoist::{Hoist, Limits, copy_factors};
use crate::ir::{Shader, Upload};
use crate::isa::{self, Census};
use crate::{sim, testing};

const FREE: u16 = 16;

/// Lines that load words at an offset in the buffer whose descriptor starts at a shared register.
fn load(words: &str, memory: &str, descriptor: u16, offset: &str) -> String {
    let (name, [low, high, dynamic]) = (&words[1..2], [0, 1, 3].map(|word| descriptor + word));
    format!(
        "%{name}_base = pair sh{low}, sh{high}\n%{name}_at = offset.s %{name}_base, {offset}
        %{name}_address = offset.s %{name}_at, sh{dynamic}\n{words} = ld.{memory} %{name}_address\n"
    )
}

fn vertex(body: &str) -> Shader {
    testing::shader(&format!("rogueopt-ir 1\nstage vertex\n{body}"))
}

fn options(hoist: Hoist, free: u16) -> Options {
    Options { hoist, shared: Limits { free_shared: Some(free), shared_limit: None }, ..Options::default() }
}

fn hoisted(shader: &Shader, hoist: Hoist, free: u16) -> Compiled {
    let compiled = compile(shader, &options(hoist, free)).unwrap();
    assert!(compiled.verdict.unwrap().conclusive);
    compiled
}

fn uploads(compiled: &Compiled) -> Vec<String> {
    compiled.uploads().iter().map(Upload::to_string).collect()
}

/// The loads of each lane, and those of the preamble.
fn loads(compiled: &Compiled) -> (u32, u32) {
    (isa::loads(&compiled.groups), compiled.preamble().map_or(0, |preamble| isa::loads(&preamble.groups)))
}

/// Has two runs of one buffer, a literal, and arithmetic on uniform values.
fn typical() -> Shader {
    vertex(&format!(
        "{}{}%root = frsq %a\n%gain = fmul %root, %b\n%x = fmad vi0, %gain, %c\n%y = fmul %x, 1.2345678\noutput 0, %y",
        load("%a, %unread, %b", "readonly", 4, "16"),
        load("%c", "readonly", 4, "400"),
    ))
}

#[test]
fn loads_become_runs_of_registers_and_arithmetic_a_preamble() {
    let [plain, loaded, all] =
        [Hoist::None, Hoist::Loads, Hoist::All].map(|level| hoisted(&typical(), level, FREE));
    let runs = ["sh16..18 = buffer sh4 from byte 16", "sh19 = buffer sh4 from byte 400"];
    assert_eq!(uploads(&loaded), [runs[0], runs[1], "sh20 = 0x3f9e0651"]);
    assert_eq!(uploads(&all), [runs[0], runs[1], "sh21 = 0x3f9e0651"]);
    assert!(plain.hoisted.is_none() && loaded.preamble().is_none());
    assert_eq!([&plain, &loaded, &all].map(loads), [(2, 0), (0, 0), (0, 0)]);
    assert!(all.groups.len() < loaded.groups.len() && loaded.groups.len() < plain.groups.len());
    assert_eq!(all.preamble().unwrap().offset, Census::of(&all.groups).bytes);
    assert_eq!(isa::encode(&all.all_groups()).unwrap(), all.binary);
}

#[test]
fn a_load_stays_if_its_memory_may_change_or_its_offset_is_not_a_plain_constant() {
    let cases =
        [("global", "16"), ("coherent", "16"), ("readonly", "sh9"), ("readonly", "-16"), ("readonly", "6")];
    for (memory, offset) in cases {
        let shader = vertex(&format!("{}output 0, %a", load("%a", memory, 4, offset)));
        for hoist in [Hoist::Loads, Hoist::All] {
            assert_eq!(loads(&hoisted(&shader, hoist, FREE)), (1, 0), "{memory} {offset} {hoist}");
        }
    }
}

#[test]
fn a_guarded_load_is_uploaded_but_a_preamble_keeps_its_guard() {
    let robust = "%outside = ge.u32 19, sh6\n%offset = select %outside, 0, 16\n";
    let guarded = |condition: &str, offset: &str| {
        let load = load("%a", "readonly", 4, offset);
        vertex(&format!(
            "{robust}%x = if {condition} {{\n{load}yield %a\n}} else {{\nyield 0\n}}\noutput 0, %x"
        ))
    };
    assert_eq!(loads(&hoisted(&guarded("vi0", "16"), Hoist::Loads, FREE)), (0, 0));
    assert_eq!(loads(&hoisted(&guarded("sh4", "%offset"), Hoist::Loads, FREE)), (1, 0));
    assert_eq!(loads(&hoisted(&guarded("sh4", "%offset"), Hoist::All, FREE)), (0, 1));
    assert_eq!(loads(&hoisted(&guarded("vi0", "%offset"), Hoist::All, FREE)), (1, 0));
}

#[test]
fn a_fragment_shaders_preamble_must_earn_more() {
    let shader = |stage: &str, end: &str| {
        testing::shader(&format!(
            "rogueopt-ir 1\nstage {stage}\n%x = frcp sh0\n%y = fmul %x, sr53\n{end}, %y"
        ))
    };
    assert!(hoisted(&shader("vertex", "output 0"), Hoist::All, FREE).preamble().is_some());
    assert!(hoisted(&shader("fragment", "write po0"), Hoist::All, FREE).preamble().is_none());
}

#[test]
fn scarce_registers_go_to_the_load_in_a_loop_and_end_before_sh255() {
    let shader = vertex(&format!(
        "{}%sum = loop %x = %a {{\n{}%next = fmad %x, %c, %d\n%done = ge.u32 %next, vi0
        if %done {{\nbreak %next\n}}\ncontinue %next\n}}\noutput 0, %sum\noutput 1, %b",
        load("%a, %b", "readonly", 0, "0"),
        load("%c, %d", "readonly", 4, "8"),
    ));
    assert_eq!(uploads(&hoisted(&shader, Hoist::Loads, 252)), ["sh252..253 = buffer sh4 from byte 8"]);
    for free in [255, 256, 3000] {
        assert_eq!(hoisted(&shader, Hoist::All, free).binary, hoisted(&shader, Hoist::None, free).binary);
    }
}

#[test]
fn scattered_words_take_no_more_uploads_than_the_driver_has() {
    let word = |at: u32| {
        let name = char::from(b'a' + at as u8);
        let load = load(&format!("%{name}"), "readonly", 4, &(at * (at + 4) * 4).to_string());
        format!("{load}output {at}, %{name}\n")
    };
    let compiled = hoisted(&vertex(&(0..10).map(word).collect::<String>()), Hoist::Loads, FREE);
    assert_eq!((compiled.uploads().len(), loads(&compiled)), (Upload::MOST - 1, (0, 0)));
    assert_eq!(uploads(&compiled)[0], "sh16..37 = buffer sh4 from byte 0");
}

#[test]
fn a_product_of_two_matrices_in_shared_registers_pairs_its_ops() {
    let mut body = String::new();
    for at in 0..16 {
        let factors = |k: usize| format!("sh{}, sh{}", 4 * k + at % 4, 16 + at / 4 * 4 + k);
        body += &format!("%s{at}_0 = fmul {}\n", factors(0));
        body.extend((1..4).map(|k| format!("%s{at}_{k} = fmad {}, %s{at}_{}\n", factors(k), k - 1)));
    }
    for row in 0..4 {
        body += &format!("%v{row}_0 = fmul %s{row}_3, vi0\n");
        let term = |k: usize| format!("%v{row}_{k} = fmad %s{}_3, vi{k}, %v{row}_{}\n", 4 * k + row, k - 1);
        body.extend((1..4).map(term));
        body += &format!("output {row}, %v{row}_3\n");
    }
    let shader = vertex(&body);
    let copied = copy_factors(&shader).unwrap();
    let [plain, paired] = [&shader, &copied].map(|shader| compile(shader, &Options::default()).unwrap());
    assert!(paired.groups.len() < plain.groups.len(), "{}", isa::listing(&paired.groups));
    assert!(sim::verify(&shader, &paired.binary, &sim::Options::default()).unwrap().conclusive);
}

#[test]
fn registers_that_are_in_use_are_never_given_out() {
    let error = compile(&typical(), &options(Hoist::Loads, 7)).unwrap_err();
    assert_eq!(error.message, "the registers from sh7 are not free: the shader uses sh7");
    let shared = Limits { free_shared: Some(0), shared_limit: Some(0) };
    assert!(compile(&typical(), &Options { shared, ..options(Hoist::All, 0) }).unwrap().uploads().is_empty());
    let spilling = Options { spill_info: Some(FREE + 1), ..options(Hoist::All, FREE) };
    assert_eq!(compile(&typical(), &spilling).unwrap().hoisted.unwrap().free_shared, FREE + 4);
    let writing = vertex("%x = frcp sh0\nwrite sh2, %x\noutput 0, %x");
    assert!(hoisted(&writing, Hoist::All, FREE).preamble().is_none());
}

#[test]
fn the_check_refuses_each_wrong_upload() {
    let (shader, compiled) = (typical(), hoisted(&typical(), Hoist::All, FREE));
    let right = compiled.hoisted.as_ref().unwrap().for_check();
    let refusal = |spoil: &dyn Fn(&mut sim::Hoisting)| {
        let mut wrong = right.clone();
        spoil(&mut wrong);
        sim::verify_hoisted(&shader, &compiled.binary, &wrong, &sim::Options::default()).unwrap_err().message
    };
    let buffer = |register, descriptor, offset, words| Upload::Buffer { register, descriptor, offset, words };
    for (upload, why) in [
        (buffer(16, 4, 20, 3), "of the IR has"),
        (buffer(16, 4, 16, 2), "sh18, which no upload or preamble fills"),
        (buffer(16, 8, 16, 3), "depends on sh"),
        (buffer(16, 4, 17, 3), "starts within a word"),
        (buffer(16, 5, 16, 3), "names no descriptor"),
        (buffer(16, 16, 16, 3), "names no descriptor"),
        (buffer(16, 4, 16, 0), "is empty"),
        (buffer(15, 4, 12, 4), "is outside the registers"),
    ] {
        let message = refusal(&|hoisting| hoisting.uploads[0] = upload.clone());
        assert!(message.contains(why), "{upload}: {message}");
    }
    let literal = Upload::Literals { register: 21, values: vec![0x3f9e_0652] };
    assert!(refusal(&|hoisting| hoisting.uploads[2] = literal.clone()).contains("of the IR has"));
    assert!(
        refusal(&|hoisting| hoisting.uploads.resize(9, buffer(19, 4, 400, 1))).contains("may have 8 uploads")
    );
    assert!(refusal(&|hoisting| hoisting.registers.end = 256).contains("sh255 is past"));
    assert!(refusal(&|hoisting| hoisting.preamble.as_mut().unwrap().temps = 249).contains("249 temps"));
    assert!(refusal(&|hoisting| hoisting.registers.start = 7).contains("sh7 is not free"));
    assert!(
        refusal(&|hoisting| hoisting.preamble = None).contains("the end flag comes before the last group")
    );
}

#[test]
fn the_check_refuses_each_wrong_preamble() {
    let shader = vertex("%x = frcp sh0\noutput 0, %x");
    let check = |preamble: &str| {
        let lane = crate::assemble("r0 = mbyp sh16\nuvsw.write.emit.endtask 0, r0 {end}").unwrap();
        let binary = [&lane[..], &crate::assemble(&format!("{preamble}\nnop {{end}}")).unwrap()].concat();
        let launch = sim::Launch { offset: lane.len(), temps: 2 };
        let hoisting = sim::Hoisting { registers: 16..17, uploads: Vec::new(), preamble: Some(launch) };
        sim::verify_hoisted(&shader, &binary, &hoisting, &sim::Options::default())
    };
    assert!(check("sh16 = frcp sh0").unwrap().conclusive);
    for (preamble, why) in [
        ("sh16 = frsq sh0", "of the IR has"),
        ("r0 = frcp sh0", "sh16, which no upload or preamble fills"),
        ("sh16 = frcp sh0\nsh1 = mbyp 0", "sh1 gets a write, which no preamble may give it"),
        ("sh16 = frcp vi0", "it has no vi0"),
        ("r2 = frcp sh0\nsh16 = mbyp r2", "it has no r2"),
        (
            "r0 = mbyp 0 ; r1 = mbyp 0\nr0 = ld.drc0 r0..1\nwdf.drc0\nsh16 = frcp sh0",
            "which the IR does not read",
        ),
    ] {
        let message = check(preamble).unwrap_err().message;
        assert!(message.contains(why), "{preamble}: {message}");
    }
}
