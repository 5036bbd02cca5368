//! Errors and warnings, shown with the line of input that they are about.

use std::fs;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstream::adapter::strip_str;

use super::output;
use crate::error::{Error, Span};
use crate::read::Entry;

#[derive(Clone, Debug)]
pub struct Diagnostic {
    error: Box<Error>,
    /// The line that the error's span lies in.
    line: Option<String>,
}

impl From<Error> for Diagnostic {
    /// An error that names its own file, as one in a rule does, is shown with its line from there.
    fn from(error: Error) -> Self {
        let file = error.file.as_ref().filter(|_| error.span.is_some());
        let bytes = file.and_then(|file| fs::read(file).ok()).unwrap_or_default();
        Self::new(error, |index| String::from_utf8_lossy(&bytes).lines().nth(index).map(str::to_owned))
    }
}

impl Diagnostic {
    /// `line` gives the lines of the text that the error is about, counted from 0.
    pub fn new(error: Error, line: impl FnOnce(usize) -> Option<String>) -> Self {
        let line = error.span.and_then(|span| line((span.line as usize).checked_sub(1)?));
        // Columns count neither a byte order mark nor colour codes.
        let line = line.map(|line| strip_str(line.trim_start_matches('\u{feff}')).to_string());
        Self { error: Box::new(error), line }
    }

    /// Names the shader, if its input has several.
    pub fn about(mut self, entry: &Entry, shaders: usize) -> Self {
        if shaders > 1 {
            self.error.message = format!("shader `{}`: {}", entry.name, self.error.message);
        }
        self
    }

    pub fn message(&self) -> String {
        self.error.to_string()
    }

    pub fn print_error(&self) {
        self.print(Level::ERROR);
    }

    pub fn print_warning(&self) {
        self.print(Level::WARNING);
    }

    fn print(&self, level: Level<'_>) {
        let Error { message, span, file, help, .. } = &*self.error;
        let shown = span.zip(self.line.as_deref());
        let place = match (file, span) {
            _ if shown.is_some() => String::new(),
            (Some(file), Some(span)) => format!("{file}:{}:{}: ", span.line, span.column),
            (Some(file), None) => format!("{file}: "),
            (None, Some(span)) => format!("line {}: ", span.line),
            (None, None) => String::new(),
        };
        let report = Group::with_title(level.primary_title(place + message))
            .elements(shown.map(|(span, line)| {
                let snippet = Snippet::source(line).line_start(span.line as usize).path(file.as_deref());
                snippet.annotation(AnnotationKind::Primary.span(byte_range(line, span)))
            }))
            .elements(help.as_deref().map(|help| Level::HELP.message(help)));
        output::note(&Renderer::styled().render(&[report]));
    }
}

fn byte_range(line: &str, span: Span) -> std::ops::Range<usize> {
    let byte = |characters: usize| line.char_indices().nth(characters).map_or(line.len(), |(at, _)| at);
    let before = (span.column as usize).saturating_sub(1);
    byte(before)..byte(before + span.length as usize)
}
