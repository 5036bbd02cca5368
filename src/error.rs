//! The one error type: what is wrong, where in the input, and what to do about it.

/// A place in a text. Lines and columns count from 1, columns in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Span {
    /// The line.
    pub line: u32,
    /// The first column.
    pub column: u32,
    /// How many characters are meant.
    pub length: u32,
}

/// Bad input, or a check that failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", span.map(|at| format!("line {}: ", at.line)).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// What is wrong.
    pub message: String,
    /// Where, if the input is text.
    pub span: Option<Span>,
    /// Which file, if the input is made of several.
    pub file: Option<String>,
    /// What would mend it.
    pub help: Option<String>,
}

/// The result of anything that reads input or checks output.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, file: None, help: None }
    }

    pub(crate) fn at(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
