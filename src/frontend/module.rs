//! A SPIR-V module: its instructions, names and decorations, and the few edits that a pipeline needs.

use rustc_hash::FxHashMap;
use spirv::{Decoration, MAGIC_NUMBER, Op};

use crate::error::{Error, Result};

const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Module {
    header: [u32; HEADER_WORDS],
    pub instructions: Vec<Instruction>,
    /// By id, the place of each type, constant, string and variable.
    definitions: FxHashMap<u32, usize>,
    /// By id, member and kind, the place of each decoration.
    decorations: FxHashMap<(u32, Option<u32>, u32), usize>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: u32,
    pub operands: Vec<u32>,
}

pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

pub fn damaged(how: impl std::fmt::Display) -> Error {
    Error::new(format!("this SPIR-V is damaged: {how}")).help("`spirv-val` says more")
}

/// A string as operands: its bytes, and at least one zero.
pub fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Instruction {
    pub fn new(op: Op, operands: impl Into<Vec<u32>>) -> Self {
        Self { opcode: op as u32, operands: operands.into() }
    }

    /// An op of a later SPIR-V reads as a nop, and is left for the driver to judge.
    pub fn op(&self) -> Op {
        Op::from_u32(self.opcode).unwrap_or(Op::Nop)
    }

    /// An operand that is missing reads as 0, which is no id.
    pub fn operand(&self, at: usize) -> u32 {
        self.operands.get(at).copied().unwrap_or(0)
    }

    /// The string that starts at this operand, and the operands after it.
    pub fn string(&self, at: usize) -> (String, &[u32]) {
        let words = self.operands.get(at..).unwrap_or_default();
        let bytes: Vec<u8> =
            words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        (String::from_utf8_lossy(&bytes).into_owned(), words.get(bytes.len() / 4 + 1..).unwrap_or_default())
    }
}

impl Module {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let decode = if bytes.starts_with(&MAGIC_NUMBER.to_be_bytes()) {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        };
        let (words, odd_bytes) = bytes.as_chunks();
        let words: Vec<u32> = words.iter().map(|&word| decode(word)).collect();
        let cut_off = || damaged("it is cut off");
        let (&header, mut rest) =
            words.split_first_chunk().filter(|_| odd_bytes.is_empty()).ok_or_else(cut_off)?;
        let mut instructions = Vec::new();
        while let [first, after @ ..] = rest {
            let count = (*first as usize >> 16)
                .checked_sub(1)
                .ok_or_else(|| damaged("an instruction has no length"))?;
            let (operands, after) = after.split_at_checked(count).ok_or_else(cut_off)?;
            instructions.push(Instruction { opcode: first & 0xffff, operands: operands.to_vec() });
            rest = after;
        }
        let mut bounds = instructions
            .iter()
            .map(Instruction::op)
            .filter(|op| matches!(op, Op::Function | Op::FunctionEnd));
        if bounds.next_back() != Some(Op::FunctionEnd) {
            return Err(cut_off());
        }
        if instructions.iter().any(|instruction| instruction.op() == Op::TypeUntypedPointerKHR) {
            let error = Error::new(
                "this SPIR-V has untyped pointers, and rogueopt cannot tell its resources from them",
            );
            return Err(error.help("compile it without SPV_KHR_untyped_pointers"));
        }
        Ok(Self::new(header, instructions))
    }

    pub fn new(header: [u32; HEADER_WORDS], instructions: Vec<Instruction>) -> Self {
        let (mut definitions, mut decorations) = (FxHashMap::default(), FxHashMap::default());
        for (at, instruction) in instructions.iter().enumerate() {
            let [first, second, third] = [0, 1, 2].map(|operand| instruction.operand(operand));
            match instruction.op() {
                Op::Decorate => decorations.insert((first, None, second), at),
                Op::MemberDecorate => decorations.insert((first, Some(second), third), at),
                op if op.is_type() || op == Op::String => definitions.insert(first, at),
                op if op.is_constant() || op == Op::Variable => definitions.insert(second, at),
                _ => None,
            };
        }
        Self { header, instructions, definitions, decorations }
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for Instruction { opcode, operands } in &self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | opcode);
            words.extend(operands);
        }
        words
    }

    pub fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |instruction| instruction.opcode == op as u32)
    }

    pub fn definition(&self, id: u32) -> Result<&Instruction> {
        let at = self.definitions.get(&id).ok_or_else(|| damaged(format!("%{id} is not defined")))?;
        Ok(&self.instructions[*at])
    }

    pub fn name(&self, id: u32) -> Option<String> {
        let name = self.all(Op::Name).find(|name| name.operand(0) == id)?.string(1).0;
        Some(name).filter(|name| !name.is_empty())
    }

    /// A decoration's last operand, which is its value if it has one.
    pub fn decoration(&self, id: u32, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.instructions[*self.decorations.get(&(id, member, kind as u32))?].operands.last().copied()
    }

    /// Changes the value of a decoration, if the id has it.
    pub fn redecorate(&mut self, id: u32, kind: Decoration, value: u32) {
        if let Some(&at) = self.decorations.get(&(id, None, kind as u32)) {
            self.instructions[at].operands = vec![id, kind as u32, value];
        }
    }

    pub fn rename_file(&mut self, from: &str, to: &str) {
        for string in
            self.instructions.iter_mut().filter(|inst| inst.op() == Op::String && inst.string(1).0 == from)
        {
            string.operands = [vec![string.operand(0)], string_words(to)].concat();
        }
    }

    /// The name and the text of each source file that the module carries.
    pub fn source_files(&self) -> Vec<(String, String)> {
        // In NonSemantic.Shader.DebugInfo.100.
        const DEBUG_SOURCE: u32 = 35;
        const DEBUG_SOURCE_CONTINUED: u32 = 102;
        let imports = self.all(Op::ExtInstImport);
        let debug_sets =
            imports.filter(|import| import.string(1).0.starts_with("NonSemantic.Shader.DebugInfo"));
        let debug_sets: Vec<u32> = debug_sets.map(|import| import.operand(0)).collect();
        let string = |id| self.definition(id).map(|string| string.string(1).0).unwrap_or_default();
        let mut files: Vec<(String, String)> = Vec::new();
        for instruction in &self.instructions {
            let operand = |at| instruction.operand(at);
            let debug_op = debug_sets.contains(&operand(2)).then_some(operand(3));
            match (instruction.op(), debug_op, files.last_mut()) {
                (Op::Source, ..) => files.push((string(operand(2)), instruction.string(3).0)),
                (Op::SourceContinued, _, Some((_, text))) => *text += &instruction.string(0).0,
                (Op::ExtInst, Some(DEBUG_SOURCE), _) => files.push((string(operand(4)), string(operand(5)))),
                (Op::ExtInst, Some(DEBUG_SOURCE_CONTINUED), Some((_, text))) => *text += &string(operand(4)),
                _ => {}
            }
        }
        files.retain(|(name, text)| !name.is_empty() && !text.is_empty());
        for (_, text) in files.iter_mut().filter(|(_, text)| text.starts_with("// OpModuleProcessed")) {
            // For SPIR-V 1.0, glslang puts its options before the text.
            *text = text.split_once("#line 1\n").map_or(&**text, |(_, own)| own).to_owned();
        }
        files
    }

    /// The specialization constants, each as its id in the module and its id for an application.
    pub fn specialization_constants(&self) -> impl Iterator<Item = (u32, u32)> {
        let decorations = self.all(Op::Decorate).filter(|inst| inst.operand(1) == Decoration::SpecId as u32);
        decorations.map(|decoration| (decoration.operand(0), decoration.operand(2)))
    }

    /// Gives a specialization constant another default. That is all that the driver does with an application's
    /// value, and the lengths of arrays then follow it here too. The error says what the constant takes.
    pub fn specialize(&mut self, id: u32, text: &str) -> Result<(), &'static str> {
        const UNSUPPORTED: &str = "a type that the driver lacks";
        let at = *self.definitions.get(&id).ok_or(UNSUPPORTED)?;
        let type_id = self.instructions[at].operand(0);
        let scalar = self.definition(type_id).map_err(|_| UNSUPPORTED)?;
        let integer = || match text.trim_end_matches(['u', 'U']) {
            digits if digits.starts_with("0x") => i64::from_str_radix(&digits[2..], 16).ok(),
            digits => digits.parse().ok(),
        };
        let bits = match (scalar.op(), scalar.operands.get(1..).unwrap_or_default()) {
            (Op::TypeBool, _) => {
                let op = match text {
                    "true" | "1" => Op::SpecConstantTrue,
                    "false" | "0" => Op::SpecConstantFalse,
                    _ => return Err("true or false"),
                };
                self.instructions[at].opcode = op as u32;
                return Ok(());
            }
            (Op::TypeInt, [32, 0]) => {
                integer().and_then(|value| value.try_into().ok()).ok_or("an unsigned integer")?
            }
            (Op::TypeInt, [32, _]) => {
                integer().and_then(|value| i32::try_from(value).ok()).ok_or("an integer")?.cast_unsigned()
            }
            (Op::TypeFloat, [32]) => crate::read::float(text).ok_or("a float")?,
            _ => return Err(UNSUPPORTED),
        };
        self.instructions[at].operands = vec![type_id, id, bits];
        Ok(())
    }
}
