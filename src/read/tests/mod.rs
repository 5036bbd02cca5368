mod bad_input;
mod compiled;
mod damaged;
mod fuzz;
mod logs;
mod pages;
mod pco;
mod preamble;
mod printed;
mod requests;
mod rogue;
mod rogue_flow;
mod rogue_table;

use crate::error::{Error, Result};
use crate::ir::{Region, Shader, Statement};
use crate::read::{Options, read};
use crate::sim::{self, Dispatch};

/// The first shader of a text, or why there is none.
fn first(text: &str) -> Result<Shader> {
    read(text, Options::default())?.remove(0).shader
}

/// Checks that a text is refused at the part between `«` and `»`, with a message or help that has these words.
#[track_caller]
fn assert_refused(marked: &str, words: &str) {
    let text = marked.replace(['«', '»'], "");
    let Error { message, span, help, .. } = match first(&text) {
        Ok(shader) => panic!("{marked}\nis read as\n{shader}"),
        Err(error) => error,
    };
    let said = format!("{message}; {}", help.unwrap_or_default());
    assert!(said.contains(words), "{marked}\n{said}");

    let (before, rest) = marked.split_once('«').expect("the text has a mark");
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    let length = rest.chars().take_while(|&c| c != '»').count().max(1);
    let found = span.map(|span| [span.line, span.column, span.length].map(|number| number as usize));
    assert_eq!(found, Some([line, column, length]), "{marked}\n{said}");
}

/// Where the shaders of these tests store their results.
const RESULTS: u64 = 0x1000;

/// The first words that one lane of a compute shader stores, given its shared registers.
#[track_caller]
fn results<const N: usize>(shader: &Shader, shared: &[u32]) -> [u32; N] {
    let mut dispatch = Dispatch { shared: shared.to_vec(), ..Dispatch::default() };
    dispatch.interpret(shader, &sim::Options::default()).unwrap_or_else(|error| panic!("{shader}{error}"));
    std::array::from_fn(|at| dispatch.memory[&(RESULTS + 4 * at as u64)])
}

fn without_lines(mut shader: Shader) -> Shader {
    fn clear(region: &mut Region) {
        for statement in &mut region.statements {
            match statement {
                Statement::Inst(inst) => inst.line = 0,
                Statement::If(branch) => branch.line = 0,
                Statement::Loop(repeat) => repeat.line = 0,
            }
            statement.regions_mut().iter_mut().for_each(clear);
        }
    }
    clear(&mut shader.body);
    shader
}

/// The printed text reads as the same shader, whose instructions share lines as before.
#[track_caller]
fn assert_round_trip(shader: &Shader) {
    let text = shader.to_string();
    let again = first(&text).unwrap_or_else(|error| panic!("{text}{error}"));
    assert!(again.to_string() == text, "{text}\nis read as\n{again}");
    assert!(without_lines(again) == without_lines(shader.clone()), "the text loses something:\n{text}");
}
