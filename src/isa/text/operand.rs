//! The parts of one operand: its register, port, width and modifiers.

use super::parse::{Operand, Token, Value};
use super::signature::Width;
use crate::choice::Choice;
use crate::error::Result;
use crate::isa::{Field, Instr, Reg, constant_register};

/// The register that an operand names, if any. A number stands for the constant register that holds it.
pub fn register(operand: Operand<'_>) -> Result<Option<Reg>> {
    let token = operand.token;
    let limit = |register: Reg| if register.index.is_some() { Reg::OFFSET_LIMIT } else { Reg::DIRECT_LIMIT };
    match operand.value {
        Value::Null => Ok(None),
        Value::Registers(first, _) if first.exists() && first.number < limit(first) => Ok(Some(first)),
        Value::Registers(first, _) => Err(token.error(format!("no operand can name {first}"))),
        Value::Number(bits) => constant_register(bits).map(Some).ok_or_else(|| {
            let help = format!("load it in a group of its own, as in `r0 = #{}`", token.text);
            token.error(format!("no constant register holds {}", token.text)).help(help)
        }),
        Value::Immediate(_) => Err(token.error("only the bitwise ALU's mask input takes an immediate")),
        Value::Name(_) => Err(token.unexpected("a register")),
    }
}

/// The slot or output after an operand's `@`.
pub fn port<Port: Choice + Into<u32>>(operand: Operand<'_>) -> Result<Option<usize>> {
    let names: Vec<&str> = Port::ALL.iter().map(|port| port.name()).collect();
    let read = |token: Token<'_>| {
        let port = Port::from_name(token.text).ok_or_else(|| token.unexpected(&names.join(" or ")))?;
        Ok(port.into() as usize)
    };
    operand.port.map(read).transpose()
}

/// Checks a range against the width of its place, and sets the op's count from it where that is the width.
pub fn sized(instr: Instr, operand: Operand<'_>, width: Width) -> Result<Instr> {
    let length = match operand.value {
        Value::Null => return Ok(instr),
        Value::Registers(_, length) => length,
        _ => None,
    };
    match (width, length) {
        (Width::Counted, _) if instr.get(Field::Count) > 1 => {
            sized(instr, operand, Width::Fixed(instr.get(Field::Count) as usize))
        }
        (Width::Counted, Some(length)) => instr
            .try_with(Field::Count, length as u32)
            .ok_or_else(|| operand.token.unexpected("at most 16 registers")),
        (Width::Fixed(1), Some(2..)) => Err(operand.token.unexpected("one register")),
        (Width::Fixed(wanted), Some(length)) if length != wanted => {
            Err(operand.token.unexpected(&format!("{wanted} registers")))
        }
        _ => Ok(instr),
    }
}

pub fn with_modifiers(mut instr: Instr, operand: Operand<'_>, fields: [Option<Field>; 3]) -> Result<Instr> {
    let names = ["a negation", "an absolute value", "a floor"];
    for at in (0..3).filter(|&at| operand.modifiers[at]) {
        let name = instr.op.info().name;
        let refusal = || operand.token.error(format!("this operand of `{name}` cannot take {}", names[at]));
        instr = fields[at].and_then(|field| instr.try_with(field, true)).ok_or_else(refusal)?;
    }
    Ok(instr)
}

/// Reads a `-` before a number as its sign.
pub fn signed(operand: Operand<'_>) -> Operand<'_> {
    match (operand.value, operand.modifiers) {
        (Value::Number(number), [true, false, false]) => {
            Operand { value: Value::Number(number.wrapping_neg()), modifiers: [false; 3], ..operand }
        }
        _ => operand,
    }
}
