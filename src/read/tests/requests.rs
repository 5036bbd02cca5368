//! Requests: a header, and then a log.

use crate::isa::Core;
use crate::read::{Entry, Options, read};

const LOG: &str = include_str!("../../../bench/shaders/sprite.vert.log");
const HEADER: &str = "\
rogueopt-request 1
core: 36.52.104.182
source: f2e17675a423a259b6998a301b457bb112369f8432df89a125073fb066d95d47
temp-limit: 40
optimal-temps: 24
vertex-inputs: 12
free-shared: sh23
spill-info: sh20
shared-limit: sh99

";

fn entry(text: &str) -> Entry {
    read(text, Options::default()).unwrap().remove(0)
}

#[test]
fn the_header_gives_the_context_and_the_log_the_rest() {
    let request = entry(&format!("{HEADER}{LOG}"));
    let context = request.context.unwrap();
    assert_eq!((context.core, context.temp_limit, context.optimal_temps), (Core::Bxm4_64, 40, 24));
    assert_eq!((context.free_shared, context.shared_limit, context.spill_info), (23, Some(99), Some(20)));
    let (shader, log) = (request.shader.unwrap(), entry(LOG));
    assert_eq!((shader.vertex_inputs, request.mesa), (12, log.mesa));
    assert!(request.name.starts_with("vertex-f2e17675-"));
}

#[test]
fn a_name_follows_the_input_and_not_the_way_it_was_saved() {
    let request = format!("{HEADER}{LOG}");
    let name = entry(&request).name;
    assert_eq!(entry(&format!("\u{feff}\n{}", request.replace('\n', " \r\n"))).name, name);
    assert_eq!(entry(&request.replace("20 temp count", "21 temp count")).name, name);

    let variant = request.replacen("fadd %11", "fmul %11", 1);
    let both = read(&format!("{request}{variant}"), Options::default()).unwrap();
    assert_eq!((&both[0].name, &both[1].name[..16]), (&name, &name[..16]));
    assert_eq!(both[1].name, entry(&variant).name);
    assert_ne!(both[1].name, name);
}

#[test]
fn a_bad_header_is_refused_at_its_line() {
    for (from, to, line, message) in [
        ("request 1", "request 2", 1, "reads version 1 of requests, not `2`"),
        ("36.52.104.182", "1.2.3.4", 2, "expected a core that rogueopt knows"),
        ("source: f2e1", "source: é", 3, "64 hexadecimal digits"),
        ("temp-limit: 40\n", "", 1, "has no `temp-limit`"),
        ("optimal-temps", "temp-limit", 5, "`temp-limit` twice"),
        ("inputs: 12", "inputs: 999", 6, "a number of vertex inputs"),
        ("spill-info", "spil-info", 8, "a field of the request"),
        ("sh20", "r20", 8, "a shared register"),
    ] {
        let error = read(&(HEADER.replace(from, to) + LOG), Options::default()).unwrap_err();
        assert!(error.message.contains(message), "{error}");
        assert_eq!(error.span.map(|span| span.line), Some(line), "{error}");
    }
}

#[test]
fn a_request_holds_one_shader_and_shares_no_file_with_a_log() {
    for (text, message) in [
        (HEADER.to_owned(), "cut off"),
        (format!("{HEADER}{LOG}{LOG}"), "exactly one shader"),
        (format!("{LOG}{HEADER}{LOG}"), "follows a log"),
    ] {
        assert!(read(&text, Options::default()).unwrap_err().message.contains(message), "{message}");
    }
}
