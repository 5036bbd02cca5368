//! Our changes to Mesa, which the executable carries: files of our own, and patches that call them.

use super::digest_of;

pub struct File {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! carried {
    ($name:literal) => {
        File { name: $name, text: include_str!(concat!("mesa/", $name)) }
    };
}

/// Where [`SOURCES`] go in Mesa's tree.
pub const FOLDER: &str = "src/imagination/rogueopt";

pub const SOURCES: &[File] = &[
    carried!("meson.build"),
    carried!("rogueopt.c"),
    carried!("rogueopt.h"),
    carried!("rogueopt_hoisted.h"),
    carried!("rogueopt_internal.h"),
    carried!("rogueopt_marks.h"),
    carried!("rogueopt_origins.c"),
    carried!("rogueopt_request.c"),
    carried!("rogueopt_shim.c"),
    carried!("rogueopt_shim.h"),
    carried!("rogueopt_socket.c"),
    carried!("rogueopt_uploads.c"),
    carried!("rogueopt_uploads.h"),
    carried!("rogueopt_virtual.c"),
    carried!("rogueopt_virtual.h"),
];

/// Applied in order, with no fuzz. They only change files that Mesa has.
pub const PATCHES: &[File] =
    &[carried!("hook.patch"), carried!("hoist.patch"), carried!("origins.patch"), carried!("virtual.patch")];

/// Applied only where SPIRV-Tools is older than Mesa asks for.
pub const OLD_SPIRV_TOOLS: &File = &carried!("old-spirv-tools.patch");

impl File {
    /// The paths in Mesa's tree that this patch changes.
    pub fn targets(&self) -> impl Iterator<Item = &'static str> {
        self.text.lines().filter_map(|line| line.strip_prefix("+++ b/")?.split_whitespace().next())
    }
}

pub fn digest() -> String {
    let files = SOURCES.iter().chain(PATCHES).chain([OLD_SPIRV_TOOLS]);
    digest_of(files.flat_map(|file| [file.name, file.text]))
}

/// All of it as one patch, for `patch -p1` or `git apply`.
pub fn whole() -> String {
    let new_file = |File { name, text }: &File| {
        let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
        format!("--- /dev/null\n+++ b/{FOLDER}/{name}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count())
    };
    PATCHES.iter().map(|patch| patch.text.to_owned()).chain(SOURCES.iter().map(new_file)).collect()
}
