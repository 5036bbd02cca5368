//! Which shaders may get our code.

/// A pattern is a shader's name, or its start up to a hyphen, as `fragment` and `fragment-7576e1f2` are.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// If present, no other shader is replaced.
    pub only: Option<Vec<String>>,
    pub skip: Vec<String>,
    /// Whether the driver offers its own shaders too.
    pub internal: bool,
}

impl Selection {
    /// Why a shader is left out, if it is.
    pub fn excludes(&self, name: &str) -> Option<&'static str> {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        match self.only.as_deref() {
            Some([]) => Some("--mesa keeps Mesa's code"),
            Some(only) if !any(only) => Some("--only does not name it"),
            _ => any(&self.skip).then_some("--skip names it"),
        }
    }

    /// The patterns that match none of these names.
    pub fn unused<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a String> {
        let patterns = self.only.iter().flatten().chain(&self.skip);
        patterns.filter(|pattern| !names.iter().any(|name| matches(pattern, name)))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    name.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
