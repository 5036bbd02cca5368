//! Inputs that no reader takes: what each is, and what to do instead.

use super::damage::SETTING;
use super::source::{Line, Section, first_word};
use crate::error::{Error, Result};
use crate::ir::{SIGNATURE, VERSION};
use crate::isa::Reg;

pub const WHAT_IS_READ: &str = "expected a Mesa log, PCO IR, Rogue IR, or the output of `--emit ir`";

const THROUGH_MESA: &str = "`rogueopt compile`, `compare` and `explain` take SPIR-V, and GLSL whose name ends in \
    .vert, .frag or .comp or that has a --stage; `compile --emit log` makes a log of either";

pub fn refuse_binary(bytes: &[u8]) -> Result<()> {
    const SPIRV: u32 = 0x0723_0203;
    /// Only the start is looked at, since an application may print anything into a log.
    const START: usize = 256;
    if bytes.starts_with(&SPIRV.to_le_bytes()) || bytes.starts_with(&SPIRV.to_be_bytes()) {
        return Err(Error::new("this is a SPIR-V module, not Mesa's IR").help(THROUGH_MESA));
    }
    refuse_utf16(bytes)?;
    if bytes.iter().take(START).any(|&byte| byte == 0 || byte == 0xff) {
        let help = format!("{WHAT_IS_READ}, in UTF-8; `rogueopt disasm` lists a shader binary");
        return Err(Error::new("this is a binary file, not text").help(help));
    }
    Ok(())
}

/// Windows PowerShell saves what it redirects in this way.
pub fn refuse_utf16(bytes: &[u8]) -> Result<()> {
    let is_ascii_at = |first: usize| {
        let is_letter = |pair: &[u8]| matches!(pair[first], b'\t'..=b'~') && pair[1 - first] == 0;
        bytes.get(..16).is_some_and(|start| start.chunks(2).all(is_letter))
    };
    let has_mark = matches!(bytes, [0xff, 0xfe, 1..=0xff, ..] | [0xfe, 0xff, ..]);
    if has_mark || is_ascii_at(0) || is_ascii_at(1) {
        let help = "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`";
        return Err(Error::new("this text is in UTF-16, and rogueopt reads UTF-8").help(help));
    }
    Ok(())
}

pub fn refuse_bare_returns(whole: Section<'_>) -> Result<()> {
    match Some(whole.text.trim()).filter(|text| !text.contains('\n')).and_then(|text| text.split_once('\r')) {
        Some((first, _)) => {
            let error = whole.lines().next().unwrap_or_default().error(first, "the lines end in CR alone");
            Err(error.help("save the file with LF or CRLF line ends"))
        }
        None => Ok(()),
    }
}

pub fn refuse_source(whole: Section<'_>) -> Result<()> {
    let language = |line: Line<'_>| match first_word(line.code()) {
        ("#version", _) => Some("GLSL source"),
        ("void", rest) if rest.starts_with("main") => Some("GLSL source"),
        ("OpCapability" | "OpMemoryModel", _) => Some("SPIR-V assembly"),
        ("shader:", stage) if stage.starts_with("MESA_SHADER_") => Some("NIR"),
        _ => None,
    };
    match whole.lines().find_map(|line| Some((line, language(line)?))) {
        Some((line, name)) => Err(line.refuse(format!("this is {name}, not Mesa's IR")).help(THROUGH_MESA)),
        None => Ok(()),
    }
}

/// These two share the names of ops with Mesa's IRs, which have no `=`.
pub fn refuse_assignments(code: Section<'_>) -> Result<()> {
    for line in code.lines() {
        let Some((target, _)) = line.code().split_once('=') else { continue };
        if target.starts_with('%') {
            return Err(code
                .error(format!("expected `{SIGNATURE} {VERSION}` as the first line of rogueopt's own IR")));
        }
        if Reg::from_name(target.trim_end()).is_some() {
            return Err(line
                .refuse("this is assembly text, not IR")
                .help("`rogueopt asm` makes a binary of it"));
        }
    }
    Ok(())
}

/// The error for a text in which no reader finds its language.
pub fn unknown(code: Section<'_>) -> Error {
    code.error("there is no shader IR in this text").help(format!("{WHAT_IS_READ}; {SETTING}"))
}
