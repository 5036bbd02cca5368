//! The IR as `--emit ir` prints it, and as people type it. docs/ir.md describes it.

pub mod kind;

use std::iter::Peekable;

use rustc_hash::FxHashMap;

use super::Entry;
use super::limits::{MAX_INSTRUCTIONS, MAX_WORKGROUP, check_depth, check_length};
use super::source::{Line, Section, digits, first_word, items, number, one_of, quoted};
use crate::choice::Choice;
use crate::error::Result;
use crate::ir::{Exit, If, Inst, Kind, Loop, Region, SIGNATURE, Shader, Stage, Statement, VERSION, Value};
use crate::isa::{Bank, Reg};
use crate::numerics::Width;

pub fn is_signature(line: Line<'_>) -> bool {
    first_word(line.code()).0 == SIGNATURE
}

/// Reads a text that has no comments left. Each signature starts a shader.
pub fn read(code: Section<'_>) -> Vec<Entry> {
    let shaders = code.split(|line| is_signature(line).then_some(()));
    shaders.into_iter().map(|((), code)| shader(code)).collect()
}

fn shader(code: Section<'_>) -> Entry {
    let mut reader = Reader {
        lines: code.lines().peekable(),
        shader: Shader::new("", Stage::Compute),
        visible: FxHashMap::default(),
        scope: Vec::new(),
        instructions: 0,
    };
    let body = reader.header().and_then(|()| reader.region(None, Nesting::default()));
    let name = reader.shader.name.clone();
    Entry::new(&name, None, body.map(|(body, _)| Shader { body, ..reader.shader }), code)
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    in_loop: bool,
}

struct Reader<'a, Lines: Iterator> {
    lines: Peekable<Lines>,
    shader: Shader,
    visible: FxHashMap<&'a str, Value>,
    /// The visible names, in order of definition.
    scope: Vec<&'a str>,
    instructions: usize,
}

impl<'a, Lines: Iterator<Item = Line<'a>>> Reader<'a, Lines> {
    fn header(&mut self) -> Result<()> {
        const KEYS: [&str; 5] = ["name", "stage", "workgroup-size", "vertex-inputs", "skip-overlap-checks"];
        let first = self.lines.next().unwrap_or_default();
        let (_, version) = first_word(first.code());
        if digits(version) != Some(VERSION) {
            return Err(first.expected(
                version,
                format!("version {VERSION} of the IR, the only one that this rogueopt reads"),
            ));
        }
        let mut stage = None;
        while let Some(line) = self.lines.next_if(|line| KEYS.contains(&first_word(line.code()).0)) {
            let (key, value) = first_word(line.code());
            let up_to = |most: u32| {
                let number = digits(value).filter(|number| (1..=most).contains(number));
                number.ok_or_else(|| line.expected(value, format!("a number from 1 to {most}")))
            };
            match key {
                "name" => {
                    let name =
                        serde_json::Deserializer::from_str(value).into_iter().next().and_then(Result::ok);
                    self.shader.name = name.ok_or_else(|| line.expected(value, "a name in double quotes"))?;
                }
                "stage" => {
                    stage = Some(
                        Stage::from_name(value).ok_or_else(|| line.expected(value, one_of(Stage::ALL)))?,
                    )
                }
                "workgroup-size" => self.shader.workgroup_size = Some(up_to(MAX_WORKGROUP)?),
                "vertex-inputs" => self.shader.vertex_inputs = up_to(Bank::VertexIn.size().into())? as u16,
                _ if value.is_empty() => self.shader.skips_overlap_checks = true,
                _ => return Err(line.expected(value, "the end of the line")),
            }
        }
        let missing = || {
            first.refuse("expected a line `stage vertex`, `stage fragment` or `stage compute` after this one")
        };
        self.shader.stage = stage.ok_or_else(missing)?;
        Ok(())
    }

    /// Reads up to the `}` that matches the line `opening`, and gives that brace's line too.
    fn region(&mut self, opening: Option<Line<'a>>, nesting: Nesting) -> Result<(Region, Line<'a>)> {
        let (mut region, mut has_exit, outer) = (Region::default(), false, self.scope.len());
        let closing = loop {
            let line = match (self.lines.next(), opening) {
                (None, None) => break Line::default(),
                (None, Some(opening)) => {
                    return Err(opening.refuse("the text is cut off: no `}` closes this"));
                }
                (Some(line), Some(_)) if line.code().starts_with('}') => break line,
                (Some(line), _) => line,
            };
            for text in line.code().split(';').map(str::trim).filter(|text| !text.is_empty()) {
                if has_exit {
                    return Err(line.expected(text, format!("`}}` after `{}`", region.exit)));
                }
                let (word, rest) = first_word(text);
                match [Exit::Yield, Exit::Break, Exit::Continue].into_iter().find(|exit| exit.name() == word)
                {
                    Some(Exit::Yield) if opening.is_none() => {
                        return Err(line.error(word, "`yield` is outside any if"));
                    }
                    Some(exit) if exit != Exit::Yield && !nesting.in_loop => {
                        return Err(line.error(word, format!("`{exit}` is outside any loop")));
                    }
                    Some(exit) => {
                        region.passes = self.values(line, items(rest), &mut region.statements)?;
                        (region.exit, has_exit) = (exit, true);
                    }
                    None => self.statement(line, text, nesting, &mut region.statements)?,
                }
            }
        };
        self.forget(outer);
        Ok((region, closing))
    }

    fn forget(&mut self, outer: usize) {
        for name in self.scope.drain(outer..) {
            self.visible.remove(name);
        }
    }

    fn statement(
        &mut self,
        line: Line<'a>,
        text: &'a str,
        nesting: Nesting,
        before: &mut Vec<Statement>,
    ) -> Result<()> {
        let (names, text) = match text.split_once('=') {
            _ if !text.starts_with('%') => ("", text),
            Some((names, text)) => (names, text.trim_start()),
            None => return Err(line.expected(&text[text.len()..], "`=` after the results")),
        };
        let (word, rest) = first_word(text);
        if word != "if" && word != "loop" {
            let (kind, operands) = kind::parse(line, word, rest, items(names).count())?;
            let args = self.values(line, operands.into_iter(), before)?;
            let results = self.define_all(line, names, kind.result_width())?;
            return self.push(line, Inst { kind, args, results, line: line.number }, before);
        }
        check_depth(nesting.depth, line)?;
        let head = rest.strip_suffix('{').filter(|_| line.code().ends_with('{')).map(str::trim_end);
        let head = head.ok_or_else(|| line.expected(&rest[rest.len()..], "`{` at the end of the line"))?;
        let nesting = Nesting { depth: nesting.depth + 1, ..nesting };
        let statement = if word == "if" {
            let (condition, arms) = (self.value(line, head, before)?, self.arms(line, nesting)?);
            Statement::If(If {
                condition,
                arms,
                results: self.define_all(line, names, Width::Word)?,
                line: line.number,
            })
        } else {
            let mut repeat = self.repeat(line, head, nesting, before)?;
            repeat.results = self.define_all(line, names, Width::Word)?;
            Statement::Loop(repeat)
        };
        before.push(statement);
        Ok(())
    }

    fn last_region(&mut self, opening: Line<'a>, nesting: Nesting) -> Result<Region> {
        let (region, closing) = self.region(Some(opening), nesting)?;
        (closing.code() == "}").then_some(region).ok_or_else(|| closing.expected(closing.code(), "`}` alone"))
    }

    fn arms(&mut self, opening: Line<'a>, nesting: Nesting) -> Result<[Region; 2]> {
        let (first, closing) = self.region(Some(opening), nesting)?;
        match closing.code().split_whitespace().take(4).collect::<Vec<_>>()[..] {
            ["}"] => Ok([first, Region::default()]),
            ["}", "else", "{"] => Ok([first, self.last_region(closing, nesting)?]),
            _ => Err(closing.expected(closing.code(), "`}` or `} else {`")),
        }
    }

    fn repeat(
        &mut self,
        line: Line<'a>,
        head: &'a str,
        nesting: Nesting,
        before: &mut Vec<Statement>,
    ) -> Result<Loop> {
        let split = |item: &'a str| {
            item.split_once('=').ok_or_else(|| line.expected(item, "a parameter, as in `%i = 0`"))
        };
        let pairs: Vec<_> = items(head).map(split).collect::<Result<_>>()?;
        let initial = self.values(line, pairs.iter().map(|(_, first)| first.trim()), before)?;
        let outer = self.scope.len();
        let parameters = pairs
            .iter()
            .map(|(name, _)| self.define(line, name.trim(), Width::Word))
            .collect::<Result<_>>()?;
        let body = self.last_region(line, Nesting { in_loop: true, ..nesting })?;
        self.forget(outer);
        Ok(Loop { parameters, initial, body, results: Vec::new(), line: line.number })
    }

    fn push(&mut self, line: Line<'a>, inst: Inst, statements: &mut Vec<Statement>) -> Result<()> {
        if let Kind::Input(Reg { bank: Bank::VertexIn, number, .. }) = inst.kind {
            self.shader.vertex_inputs = self.shader.vertex_inputs.max(number + 1);
        }
        statements.push(Statement::Inst(inst));
        self.instructions += 1;
        // One op of another language may be printed as several.
        check_length(self.instructions, 8 * MAX_INSTRUCTIONS, line)
    }

    fn define(&mut self, line: Line<'a>, name: &'a str, width: Width) -> Result<Value> {
        let is_word = |rest: &str| {
            !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !name.strip_prefix('%').is_some_and(is_word) {
            return Err(line.expected(name, "a name such as `%1` or `%sum`"));
        }
        let value = self.shader.new_value(width);
        if self.visible.insert(name, value).is_some() {
            return Err(line.error(name, format!("{} is defined twice", quoted(name))));
        }
        self.scope.push(name);
        Ok(value)
    }

    fn define_all(&mut self, line: Line<'a>, names: &'a str, width: Width) -> Result<Vec<Value>> {
        items(names).map(|name| self.define(line, name, width)).collect()
    }

    /// A number or a register stands for a `const` or an `input` just before its user.
    fn value(&mut self, line: Line<'a>, text: &'a str, before: &mut Vec<Statement>) -> Result<Value> {
        if text.starts_with('%') {
            let undefined = || line.error(text, format!("{} is undefined here", quoted(text)));
            return self.visible.get(text).copied().ok_or_else(undefined);
        }
        let kind = match number(text) {
            Some(bits) => Kind::Const(bits),
            None if Reg::from_name(text).is_some() => Kind::Input(kind::register(line, text)?),
            None => return Err(line.expected(text, "a value, a 32-bit number or an input register")),
        };
        let value = self.shader.new_value(Width::Word);
        self.push(line, Inst { kind, args: Vec::new(), results: vec![value], line: line.number }, before)?;
        Ok(value)
    }

    fn values(
        &mut self,
        line: Line<'a>,
        texts: impl Iterator<Item = &'a str>,
        before: &mut Vec<Statement>,
    ) -> Result<Vec<Value>> {
        texts.map(|text| self.value(line, text, before)).collect()
    }
}
