//! The words in braces: header bits, longer forms, and what no op reads.

use super::operand::register;
use super::parse::{Operand, Token, Value};
use super::signature::{Selector, choices, selector};
use crate::choice::Choice;
use crate::error::Result;
use crate::isa::{Alu, Bus, Group, Output, Phase, Slot};

/// Padding is counted in four bits, and no table has more forms.
const MAX_NUMBER: u32 = 15;

const KNOWN: &str = "the attributes are olchk, atom, end, long, nobits, pad=N, form.PART=N, \
                     s0=REG to s5=REG, w0=REG, w1=REG, is0=SLOT and is1=BUS to is5=BUS";

pub fn apply(group: &mut Group, name: Token<'_>, value: Option<Operand<'_>>) -> Result<()> {
    let unknown =
        || name.error(format!("this group has no attribute `{}` of this form", name.text)).help(KNOWN);
    let Some(value) = value else {
        match name.text {
            "olchk" => group.overlap_check = true,
            "atom" => group.atomic = true,
            "end" => group.end = true,
            "long" => group.encoding.long_header = true,
            "nobits" if group.alu == Alu::Bitwise => group.remove(Phase::Mask),
            _ => return Err(unknown()),
        }
        return Ok(());
    };
    if value.modifiers != [false; 3]
        || value.port.is_some()
        || matches!(value.value, Value::Registers(_, Some(_)))
    {
        return Err(value.token.error("an attribute's value is a plain register, name or number"));
    }
    let number = || match value.value {
        Value::Number(number @ ..=MAX_NUMBER) => Ok(number as u8),
        _ => Err(value.token.unexpected(&format!("a number up to {MAX_NUMBER}"))),
    };
    let text = value.token.text;
    match name.text {
        "pad" => group.encoding.padding = number()?,
        "form.lower" => group.encoding.sources[0] = Some(number()?),
        "form.upper" => group.encoding.sources[1] = Some(number()?),
        "form.dests" => group.encoding.dests = Some(number()?),
        "is0" if group.has_sources() => {
            group.route.free_slot =
                Slot::from_name(text).ok_or_else(|| value.token.unexpected("a slot"))? as u8;
        }
        "is1" | "is2" | "is3" | "is4" | "is5" if group.alu == Alu::Main => {
            let number = usize::from(name.text.as_bytes()[2] - b'0');
            let bus = Bus::from_name(text).filter(|bus| choices(Selector::Route(number)).contains(bus));
            *selector(group, number) =
                bus.ok_or_else(|| value.token.unexpected("a bus that it can select"))?;
        }
        other => {
            let phase = other.strip_prefix("form.").and_then(Phase::from_name);
            if let Some(phase) = phase.filter(|&phase| group.op(phase).is_some()) {
                group.encoding.ops[phase.index()] = Some(number()?);
            } else if let Some(slot) = Slot::from_name(other) {
                group.sources[slot as usize] = register(value)?;
            } else {
                group.dests[Output::from_name(other).ok_or_else(unknown)? as usize] = register(value)?;
            }
        }
    }
    Ok(())
}
