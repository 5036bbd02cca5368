//! A request from the patched driver: one shader's log, after a header with all that a log does not say.
//! docs/capturing.md has the format.

use sha2::{Digest, Sha256};

use super::entry::{Context, Entry, Options, Reference, file_name};
use super::log;
use super::origins::Origins;
use super::source::{Line, Section, digits, first_word, quoted};
use crate::error::{Error, Result};
use crate::ir::Stage;
use crate::isa::{self, Core};

const SIGNATURE: &str = "rogueopt-request";
const VERSION: u32 = 1;
const KEYS: [&str; 8] = [
    "core",
    "source",
    "temp-limit",
    "optimal-temps",
    "vertex-inputs",
    "free-shared",
    "shared-limit",
    "spill-info",
];

/// All of a request but its shader, which is the slow part to read.
#[derive(Clone, Debug)]
pub struct Request {
    /// The stage, the start of the source's hash, and a hash that tells the variants of that source apart.
    pub name: String,
    pub stage: Stage,
    pub context: Context,
    pub mesa: Option<Reference>,
}

fn is_signature(line: Line<'_>) -> bool {
    first_word(line.code()).0 == SIGNATURE
}

/// The shaders of one request or of several in a row, or `None` if the text has no request.
pub fn read(whole: Section<'_>, options: Options) -> Option<Result<Vec<Entry>>> {
    whole.contains(SIGNATURE).then_some(())?;
    let requests = whole.split(|line| is_signature(line).then_some(()));
    let (_, first) = *requests.first()?;
    if whole.lines().take_while(|line| line.number < first.first_line).any(log::is_heading) {
        return Some(Err(first.error("this request follows a log, and needs a file of its own")));
    }
    Some(requests.into_iter().map(|((), section)| entry(section, options)).collect())
}

fn entry(section: Section<'_>, options: Options) -> Result<Entry> {
    let Request { name, context, .. } = Request::parse(section)?;
    let entries = log::read(section, Options { core: context.core, ..options }).transpose()?;
    let Ok([mut entry]) = <[Entry; 1]>::try_from(entries.unwrap_or_default()) else {
        return Err(section.error("this request does not hold exactly one shader"));
    };
    if let Ok(shader) = &mut entry.shader
        && shader.stage == Stage::Vertex
    {
        shader.vertex_inputs = shader.vertex_inputs.max(context.vertex_inputs);
    }
    let source_hash = context.source.clone();
    Ok(Entry { name, source_hash, context: Some(context), origins: Origins::read(section)?, ..entry })
}

impl Request {
    pub fn read(text: &str) -> Result<Self> {
        Self::parse(Section { first_line: 1, text })
    }

    fn parse(section: Section<'_>) -> Result<Self> {
        let context = Header::parse(section)?.context()?;
        let parts = section.split(|line| log::is_heading(line).then_some(line.code()));
        let part = |heading: &str| parts.iter().find(|part| part.0.starts_with(heading)).map(|part| part.1);
        let (ir, result) = (part("shader ir"), part("shader binary"));
        let Some((own_name, Some(stage))) = ir.map(log::identity) else {
            return Err(section.error("this request is cut off: it has no IR"));
        };

        // Mesa's result is left out, so that a shader keeps its name when only PCO's passes change.
        let mut hasher = Sha256::new();
        let is_input = |line: &Line<'_>| result.is_none_or(|result| line.number < result.first_line);
        section.lines().take_while(is_input).for_each(|line| hasher.update(line.code()));
        let variant = format!("{:x}", hasher.finalize());
        let name = match &context.source {
            Some(source) => format!("{stage}-{}-{}", &source[..8], &variant[..6]),
            None => file_name(&format!("driver {own_name:.40} {}", &variant[..8])),
        };
        let mesa = result.and_then(log::reference);
        Ok(Self { name, stage, context, mesa })
    }
}

/// The lines `key: value` after the signature.
struct Header<'a> {
    signature: Line<'a>,
    fields: Vec<(&'a str, &'a str, Line<'a>)>,
}

impl<'a> Header<'a> {
    fn parse(section: Section<'a>) -> Result<Self> {
        let mut lines = section.lines().take_while(|&line| !log::is_heading(line));
        let signature = lines.next().filter(|&line| is_signature(line));
        let signature =
            signature.ok_or_else(|| section.error(format!("expected `{SIGNATURE} {VERSION}`")))?;
        let version = first_word(signature.code()).1;
        if digits(version) != Some(VERSION) {
            let message =
                format!("this rogueopt reads version {VERSION} of requests, not {}", quoted(version));
            return Err(signature.error(version, message));
        }
        let mut fields: Vec<(&str, &str, Line<'_>)> = Vec::new();
        for line in lines {
            let field = line.code().split_once(':').filter(|(key, _)| KEYS.contains(key));
            let (key, value) = field.ok_or_else(|| line.expected(line.code(), "a field of the request"))?;
            if fields.iter().any(|field| field.0 == key) {
                return Err(line.error(key, format!("the request has `{key}` twice")));
            }
            fields.push((key, value.trim(), line));
        }
        Ok(Self { signature, fields })
    }

    fn optional<T>(&self, key: &str, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let field = self.fields.iter().find(|field| field.0 == key);
        field.map(|&(_, value, line)| parse(value).ok_or_else(|| line.expected(value, what))).transpose()
    }

    fn required<T>(&self, key: &str, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let absent = || -> Error { self.signature.refuse(format!("this request has no `{key}`")) };
        self.optional(key, what, parse)?.ok_or_else(absent)
    }

    fn context(&self) -> Result<Context> {
        let shared = |name: &str| {
            digits(name.strip_prefix("sh")?).filter(|&number| number <= isa::Bank::Shared.size())
        };
        let is_hash = |text: &&str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let hash = |text: &str| Some(text).filter(is_hash).map(str::to_ascii_lowercase);
        let inputs = |text: &str| digits(text).filter(|&count| count <= isa::Bank::VertexIn.size());
        Ok(Context {
            core: self.required("core", "a core that rogueopt knows", Core::find)?,
            source: self.optional("source", "64 hexadecimal digits", hash)?,
            temp_limit: self.required("temp-limit", "a number", digits)?,
            optimal_temps: self.required("optimal-temps", "a number", digits)?,
            vertex_inputs: self.required("vertex-inputs", "a number of vertex inputs", inputs)?,
            free_shared: self.required("free-shared", "a shared register", shared)?,
            shared_limit: self.optional("shared-limit", "a shared register", shared)?,
            spill_info: self.optional("spill-info", "a shared register", shared)?,
        })
    }
}
