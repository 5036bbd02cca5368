//! PCO IR as Mesa prints it before its passes. docs/pco-ir.md describes it.

mod alu;
mod call;
mod effects;
mod state;
mod syntax;
pub mod table;

use self::call::Call;
pub use self::state::Origin;
use self::state::State;
use self::syntax::{Instruction, Operand, Place};
use self::table::Row;
use super::builder::Builder;
use super::limits::MAX_WORKGROUP;
use super::modifiers::Modifiers;
use super::nir::workgroup_lanes;
use super::source::{Line, Section, dotted, first_word, quoted};
use super::{Entry, Options, damage};
use crate::choice::Choice;
use crate::error::Result;
use crate::ir::{Shader, Stage};
use crate::isa::{LoadCache, StoreCache};

struct Reader<'a> {
    builder: Builder<'a>,
    state: State<'a>,
    stage: Option<Stage>,
    /// The line `workgroup_size: …`, and its lanes.
    workgroup: Option<(Line<'a>, u32)>,
    /// The line `func …`, until its closing brace.
    function: Option<Line<'a>>,
    has_ended: bool,
    has_instructions: bool,
    needs_overlap_check: bool,
    has_overlap_check: bool,
}

/// Whether the line can be PCO IR and nothing else.
pub fn is_telling(line: Line<'_>) -> bool {
    let names_value = |pair: &[u8]| matches!(pair[0], b'%' | b'$') && pair[1].is_ascii_digit();
    let is_instruction = || line.text.as_bytes().windows(2).any(names_value) && !line.text.contains(" = ");
    matches!(first_word(line.code()).0, "stage:" | "func") || is_instruction()
}

/// Whether the IR is from a Mesa that chooses cache modes. Mesa 26.1 has only the default ones, which for a
/// store is printed as `.writethrough`.
fn marks_cache_modes(code: Section<'_>) -> bool {
    let is_chosen = |modifier: &str| {
        LoadCache::from_name(modifier).is_some_and(|mode| mode != LoadCache::Normal)
            || StoreCache::from_name(modifier).is_some_and(|mode| mode != StoreCache::Through)
    };
    let instructions = code.lines().filter(|line| line.code().ends_with(';'));
    instructions.flat_map(|line| line.text.split_whitespace()).flat_map(dotted).any(is_chosen)
}

pub fn read(section: Section<'_>, origin: Origin<'_>, options: Options) -> Entry {
    let name = section.lines().take(3).find_map(|line| line.code().strip_prefix("name:"));
    let text = section.without_comments();
    let section = Section { text: &text, ..section };
    let (vectors, words, scratch_addresses) = Default::default();
    let mut reader = Reader {
        builder: Builder::default(),
        state: State {
            section,
            origin,
            options,
            vectors,
            words,
            sinc: None,
            scratch_addresses,
            has_flushed: false,
            hides_coherence: matches!(origin, Origin::Log(None)) && !marks_cache_modes(section),
        },
        stage: None,
        workgroup: None,
        function: None,
        has_ended: false,
        has_instructions: false,
        needs_overlap_check: false,
        has_overlap_check: false,
    };
    let outcome = reader.lines();
    let stage = reader.stage;
    Entry::new(name.unwrap_or_default(), stage, outcome.and_then(|()| reader.finish()), section)
}

impl<'a> Reader<'a> {
    fn lines(&mut self) -> Result<()> {
        let in_log = matches!(self.state.origin, Origin::Log(_));
        for line in self.state.section.lines() {
            if self.has_ended {
                // In a log, the application's own output may follow.
                return if in_log { Ok(()) } else { Err(line.expected(line.code(), "the end of the file")) };
            }
            self.builder.start(line)?;
            self.line(line)?;
        }
        let open = self.builder.innermost().or(self.function);
        open.map_or(Ok(()), |open| Err(open.refuse("the text is cut off: no `}` closes this")))
    }

    fn line(&mut self, line: Line<'a>) -> Result<()> {
        let (word, rest) = first_word(line.code());
        match word {
            "name:" | "internal:" if !self.has_instructions => {}
            "stage:" if !self.has_instructions => {
                let stage = Stage::from_name(&rest.trim_start_matches("MESA_SHADER_").to_ascii_lowercase());
                let expected = "MESA_SHADER_VERTEX, MESA_SHADER_FRAGMENT or MESA_SHADER_COMPUTE";
                self.stage = Some(stage.ok_or_else(|| line.expected(rest, expected))?);
            }
            "workgroup_size:" if self.has_instructions || self.workgroup.is_some() => {
                return Err(line.error(word, "`workgroup_size:` may stand once, before the instructions"));
            }
            "workgroup_size:" => {
                let expected = format!("a size such as `8, 8, 1`, of 1 to {MAX_WORKGROUP} lanes in all");
                let lanes = workgroup_lanes(rest).ok_or_else(|| line.expected(rest, expected))?;
                self.workgroup = Some((line, lanes));
            }
            "func" if rest.starts_with("PREAMBLE") => return Err(damage::other_function(line)),
            "func" if self.function.is_none() && !self.has_instructions => self.function = Some(line),
            "{" if self.function.is_some() && !self.has_instructions && rest.is_empty() => {}
            "block" if rest.ends_with(':') => {}
            "if" | "loop" | "}" => {
                self.state.sinc = None;
                self.has_instructions = true;
                self.control(line, word, rest)?;
            }
            _ => {
                self.has_instructions = true;
                let (row, instruction) = table::parse(line)?;
                self.instruction(row, instruction)?;
            }
        }
        Ok(())
    }

    fn control(&mut self, line: Line<'a>, word: &'a str, rest: &'a str) -> Result<()> {
        match (word, rest.strip_suffix('{').map(str::trim_end)) {
            ("}", Some("else")) => self.builder.otherwise(),
            ("}", _) if !rest.is_empty() => Err(line.expected(rest, "`else {` or the end of the line")),
            ("}", _) if self.builder.innermost().is_none() && self.function.is_some() => {
                (self.function, self.has_ended) = (None, true);
                Ok(())
            }
            ("}", _) => self.builder.close(),
            ("loop", Some(_)) => self.builder.open(None),
            (_, Some(head)) => {
                let inside = head.split_once('(').and_then(|(_, inside)| inside.strip_suffix(')'));
                let operand = Operand::parse(
                    line,
                    inside.ok_or_else(|| line.expected(head, "a condition, as in `if (%1) {`"))?.trim(),
                )?;
                let instruction = Instruction {
                    condition: None,
                    repeat: None,
                    modifiers: Modifiers::new(line, word, word.len()),
                    operands: [operand].into_iter().collect(),
                };
                let condition =
                    Call { builder: &mut self.builder, state: &mut self.state, instruction }.word(0)?;
                self.builder.open(Some(condition))
            }
            (_, None) => Err(line.expected(&rest[rest.len()..], "`{` at the end of the line")),
        }
    }

    fn instruction(&mut self, row: &Row, mut instruction: Instruction<'a>) -> Result<()> {
        let is_feedback = matches!(row.name, "alphaf" | "depthf");
        let is_ordered =
            |operand: &Operand<'_>| matches!(operand.place, Place::Reg(reg, _) if reg.needs_overlap_check());
        self.needs_overlap_check |= is_feedback || instruction.operands.iter().any(is_ordered);
        self.has_overlap_check |= instruction.modifiers.flag("olchk");

        let predicate = instruction.condition.filter(|_| !is_feedback);
        if let Some((text, wanted)) = predicate {
            let condition = self.builder.predicate(wanted, text);
            self.builder.open(Some(condition))?;
        }
        let line = self.builder.line;
        let mut call = Call { builder: &mut self.builder, state: &mut self.state, instruction };
        (row.lower)(&mut call)?;
        call.instruction.modifiers.finish()?;
        if let Some((text, 2..)) = call.instruction.repeat {
            return Err(line.error(text, format!("{} cannot repeat", quoted(row.name))));
        }
        if predicate.is_some() {
            self.state.sinc = None;
            self.builder.close_predicated()?;
        }
        Ok(())
    }

    fn finish(self) -> Result<Shader> {
        let mut shader = self.builder.finish(self.stage)?;
        if let Some(nir) = self.state.origin.nir().filter(|_| shader.stage == Stage::Vertex) {
            shader.vertex_inputs = shader.vertex_inputs.max(nir.vertex_inputs());
        }
        let nir = self.state.origin.nir().filter(|_| shader.stage == Stage::Compute);
        shader.workgroup_size = match self.workgroup {
            Some((_, lanes)) if shader.stage == Stage::Compute => Some(lanes),
            Some((line, _)) => return Err(line.refuse(format!("a {} shader has no workgroup", shader.stage))),
            None => nir.and_then(|nir| nir.workgroup_size),
        };
        shader.skips_overlap_checks =
            shader.stage == Stage::Fragment && self.needs_overlap_check && !self.has_overlap_check;
        Ok(shader)
    }
}
