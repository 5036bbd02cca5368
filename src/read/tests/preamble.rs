//! A shader with two functions. Mesa 26.1 printed the log, with a call of `nir_opt_preamble` added to it.

use crate::compile::{self, compile};
use crate::ir::Stage;
use crate::read::{Entry, Options, read};
use crate::sim;

const LOG: &str = include_str!("preamble.log");

fn both(text: &str) -> [Entry; 2] {
    read(text, Options::default()).unwrap().try_into().unwrap()
}

#[test]
fn each_function_is_a_shader_with_its_own_nir_and_its_part_of_the_binary() {
    let [preamble, main] = both(LOG).map(|entry| (entry.name, entry.shader.unwrap()));
    assert_eq!((&*preamble.0, preamble.1.stage), ("vertex-preamble", Stage::Compute));
    assert_eq!((&*main.0, main.1.stage), ("vertex", Stage::Vertex));
    let text = preamble.1.to_string();
    assert!(
        ["ld.readonly", "const 0.1234567\n", "write sh10"].iter().all(|part| text.contains(part)),
        "{text}"
    );

    let binaries =
        [preamble, main].map(|(_, shader)| compile(&shader, &compile::Options::default()).unwrap().binary);
    let row = |(row, bytes): (usize, &[u8])| {
        format!("{:06X} {}\n", 16 * row, bytes.iter().map(|byte| format!(" {byte:02X}")).collect::<String>())
    };
    let dump: String = binaries.concat().chunks(16).enumerate().map(row).collect();
    let whole = format!("{LOG}shader binary after encoding:\nstage: MESA_SHADER_VERTEX\n{dump}");
    for (entry, binary) in both(&whole).into_iter().zip(binaries) {
        assert_eq!(entry.mesa.unwrap().binary, binary);
        assert!(sim::verify(&entry.shader.unwrap(), &binary, &sim::Options::default()).unwrap().conclusive);
    }
}

#[test]
fn damage_to_one_function_is_found_at_its_line_and_spares_the_other() {
    let line_of = |text: &str| LOG[..LOG.find(text).unwrap()].lines().count() as u32;
    for (lost, damaged) in [("0016: mov sh8, %5;", 0), ("0002: mov %2, sh9;", 1)] {
        let entries = both(&LOG.replace(lost, ""));
        let error = entries[damaged].shader.clone().unwrap_err();
        assert_eq!(error.span.map(|span| span.line), Some(line_of(lost) + 1), "{error}");
        assert!(entries[1 - damaged].shader.is_ok());
    }
}

#[test]
fn the_ir_alone_gives_both_too() {
    let ir = LOG.split_once("before passes:\n").unwrap().1;
    assert_eq!(both(ir).map(|entry| entry.shader.unwrap().stage), [Stage::Compute, Stage::Vertex]);
}
