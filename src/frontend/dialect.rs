//! Rewrites OpenGL's and OpenGL ES's GLSL into a version that glslang compiles for Vulkan. Every line keeps its number.

use crate::ir::Stage;

/// Words of GLSL ES 1.00 and of GLSL before 3.30, and what they have become.
const OLD_WORDS: [(&str, &str); 21] = [
    ("attribute", "in"),
    ("gl_FragColor", "rogueopt_FragColor"),
    ("gl_FragData", "rogueopt_FragData"),
    ("gl_FragDepthEXT", "gl_FragDepth"),
    ("shadow2DEXT", "texture"),
    ("shadow2DProjEXT", "textureProj"),
    ("texture2D", "texture"),
    ("texture2DGradEXT", "textureGrad"),
    ("texture2DLod", "textureLod"),
    ("texture2DLodEXT", "textureLod"),
    ("texture2DProj", "textureProj"),
    ("texture2DProjGradEXT", "textureProjGrad"),
    ("texture2DProjLod", "textureProjLod"),
    ("texture2DProjLodEXT", "textureProjLod"),
    ("texture2DRect", "texture"),
    ("texture3D", "texture"),
    ("texture3DLod", "textureLod"),
    ("textureCube", "texture"),
    ("textureCubeGradEXT", "textureGrad"),
    ("textureCubeLod", "textureLod"),
    ("textureCubeLodEXT", "textureLod"),
];

/// Names that an old shader may use, and that a later version has taken: after 3.00, after 1.20, and after ES 1.00.
const TAKEN_AFTER_300: &str =
    "buffer coherent fma frexp ldexp patch precise readonly restrict sample shared writeonly";
const TAKEN_AFTER_120: &str = "active common filter flat noperspective partition resource smooth";
const TAKEN_AFTER_100: &str = "acosh asinh atanh centroid cosh determinant inverse isinf isnan modf outerProduct round sinh tanh transpose trunc";

#[derive(Clone, Copy)]
struct Version {
    number: u32,
    is_es: bool,
}

/// The texts of a shader and of what it includes, with `entry` as their `main`. The first gets a header for Vulkan in
/// place of its `#version`.
pub fn for_vulkan(texts: &[&str], stage: Stage, entry: &str) -> Vec<String> {
    let Some((text, included)) = texts.split_first() else { return Vec::new() };
    let start = text.len() - skip_comments(text).len();
    let directive = text[start..].split(['\n', '/']).next().unwrap_or_default();
    let (version, text) = match Version::parse(directive) {
        Some(version) => (version, [&text[..start], &text[start + directive.len()..]].concat()),
        // Such a shader is written for both GLSL 1.10 and GLSL ES 1.00, and the first allows more.
        None => (Version { number: 110, is_es: false }, (*text).to_owned()),
    };
    let texts = || [&*text].into_iter().chain(included.iter().copied());
    // Old shaders define these for themselves, and others leave out their version but rely on a newer one.
    let is_defined = |name: &&str| version.number <= 120 && texts().any(|text| declares(text, name));
    let own_names: Vec<&str> = TAKEN_AFTER_100.split(' ').filter(is_defined).collect();
    let new_word = |word: &str, rest: &str| match word {
        _ if word == entry => Some("main".to_owned()),
        _ if word == "main" || own_names.contains(&word) => Some(format!("{word}_")),
        _ => version.new_word(word, rest, stage),
    };
    let names_file = |line: &str| line.trim_start_matches(['#', ' ', '\t']).starts_with("include ");
    let new_line =
        |line: &str| if names_file(line) { line.to_owned() } else { replace_words(line, new_word) };
    let mut bodies: Vec<String> =
        texts().map(|text| text.split_inclusive('\n').map(new_line).collect()).collect();
    bodies[0] = format!("{}#line 1\n{}", version.header(&bodies.concat(), stage), bodies[0]);
    bodies
}

/// Whether the name follows a type somewhere.
fn declares(text: &str, name: &str) -> bool {
    const TYPES: [&str; 7] = ["float", "int", "bool", "vec", "ivec", "bvec", "mat"];
    places_of_word(text, name).any(|at| {
        let previous = text[..at].trim_end().rsplit(|c| !is_in_word(c)).next().unwrap_or_default();
        TYPES.contains(&previous.trim_end_matches(['2', '3', '4']))
    })
}

/// Where a word stands by itself, and not as part of a longer one.
pub fn places_of_word(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let is_whole =
        |&at: &usize| !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word);
    text.match_indices(word).map(|(at, _)| at).filter(is_whole)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

/// `new` gets each word of a line, and the text after it.
fn replace_words(mut line: &str, new: impl Fn(&str, &str) -> Option<String>) -> String {
    let mut replaced = String::new();
    while let Some(start) = line.find(is_in_word) {
        let (before, from) = line.split_at(start);
        let (word, rest) = from.split_at(from.find(|c| !is_in_word(c)).unwrap_or(from.len()));
        replaced += before;
        replaced += new(word, rest).as_deref().unwrap_or(word);
        line = rest;
    }
    replaced + line
}

impl Version {
    fn parse(directive: &str) -> Option<Self> {
        let mut words = directive.strip_prefix('#')?.split_whitespace();
        let number = words.next().filter(|&word| word == "version").and(words.next())?.parse().ok()?;
        Some(Self { number, is_es: number == 100 || words.next() == Some("es") })
    }

    /// Whether the version is older than any that glslang compiles for Vulkan, or than the meaning of `#line` here.
    fn is_old(self) -> bool {
        matches!(self.number, 100 | 110 | 120 | 130 | 140 | 150 | 300)
    }

    fn header(self, body: &str, stage: Stage) -> String {
        let mut header = match (self.is_old(), self.is_es) {
            (true, true) => "#version 310 es\n".to_owned(),
            (true, false) => "#version 450\n".to_owned(),
            (false, true) => format!("#version {} es\n", self.number),
            (false, false) => format!("#version {}\n", self.number),
        };
        header += "#extension GL_GOOGLE_include_directive : enable\n";
        if self.is_es {
            header += "#extension GL_EXT_shader_non_constant_global_initializers : enable\n";
        }
        if stage == Stage::Fragment {
            let targets = (1..=8).rfind(|count| body.contains(&format!("rogueopt_FragData[{}]", count - 1)));
            if body.contains("rogueopt_FragColor") {
                header += "out highp vec4 rogueopt_FragColor;\n";
            } else if body.contains("rogueopt_FragData") {
                header += &format!(
                    "layout(location = 0) out highp vec4 rogueopt_FragData[{}];\n",
                    targets.unwrap_or(1)
                );
            }
        }
        header
    }

    fn new_word(self, word: &str, rest: &str, stage: Stage) -> Option<String> {
        let is_among = |words: &str| words.split(' ').any(|taken| taken == word);
        let is_variable = || rest.trim_start().starts_with([';', ',', ')', '[']);
        let is_taken = match word {
            // Vulkan's GLSL has a type of the first name, and the second would hide what `texture2D` becomes.
            "sampler" => is_variable(),
            "texture" => self.is_old() && is_variable(),
            _ => {
                self.is_old() && is_among(TAKEN_AFTER_300)
                    || self.number <= 120 && is_among(TAKEN_AFTER_120)
                    || self.number == 100 && is_among(TAKEN_AFTER_100)
            }
        };
        match word {
            _ if is_taken => Some(format!("{word}_")),
            "samplerExternalOES" => Some("sampler2D".to_owned()),
            _ if !self.is_old() => None,
            "__VERSION__" => Some(self.number.to_string()),
            _ if self.number == 300 => None,
            "varying" => Some(if stage == Stage::Vertex { "out" } else { "in" }.to_owned()),
            _ => OLD_WORDS.iter().find(|(old, _)| *old == word).map(|(_, new)| (*new).to_owned()),
        }
    }
}
